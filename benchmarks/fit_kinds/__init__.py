"""Fits the two networks of `discover kinds` from zero."""

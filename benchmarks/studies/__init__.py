"""Synthetic studies with known events, for fitting the choice among readings."""

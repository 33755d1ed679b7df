"""Stored models that label a recording from its features."""

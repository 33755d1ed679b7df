"""Cleaning, scaling and projecting features, for words, kinds, states and detectors."""

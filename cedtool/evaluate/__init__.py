"""Metrics that compare results with true labels."""

"""Temporal motifs: recurring patterns of words over time, several of them at once.

The model is that of Emonet, Varadarajan and Odobez (CVPR 2011); docs/motifs.md states it.
"""

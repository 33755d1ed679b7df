"""The `motifs` commands: recurring patterns of words over time, several of them at once."""

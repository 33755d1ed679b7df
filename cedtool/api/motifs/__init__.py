"""The `motifs` commands: their inputs, models and results."""

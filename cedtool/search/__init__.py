"""The exact search over segments, with its measures and constraints."""

"""`suggest` and `teach`: coding a study from a few answers."""

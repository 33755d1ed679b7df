"""`discover unusual`: the stretches that a saved model does not explain."""

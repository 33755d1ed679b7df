"""The `discover` commands, and the run that they share."""

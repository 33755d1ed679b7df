"""`train` and `discover ed`."""

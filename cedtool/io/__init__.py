"""Reading and writing files: recordings, labels and results."""

"""`discover ced`, `discover vs` and `quantize`, and the run that all searches share."""

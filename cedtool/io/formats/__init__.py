"""One module for each format that is read or written. `io.registry` lists them."""

"""One module per subcommand; each has a `register` that adds it to the program."""

"""The experiments of the papers that cedtool follows. Run `python -m reproduce --help`."""

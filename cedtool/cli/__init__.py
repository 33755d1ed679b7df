"""Options, messages and exit codes. A command calls one function of `cedtool.api`."""

"""Find recurring behaviour in recordings, without labels. The functions are in `cedtool.api`."""

__version__ = "0.2.0"

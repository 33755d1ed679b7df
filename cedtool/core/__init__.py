"""Data types, time, errors and compilation: what every other folder builds on."""

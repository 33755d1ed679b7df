"""Studies with known events: synthetic ones to fit `discover kinds`, public ones to judge it."""

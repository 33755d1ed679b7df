"""Studies with known events, on which the networks of `discover kinds` are fitted."""

"""Studies with known events, synthetic and real, on which the networks of `discover kinds` are fitted."""

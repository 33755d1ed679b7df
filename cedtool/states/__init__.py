"""States: an ethogram that gives every measured frame a kind."""

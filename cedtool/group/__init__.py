"""`group`: from matches to kinds of event, and their counts."""

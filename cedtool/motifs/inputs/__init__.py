"""Count tables, event lists, recordings and videos as `documents`. `reading` is the way in."""

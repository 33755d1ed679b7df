"""From features to words: scaling, context and codebooks."""

"""Pictures, pages and clips, built from results."""

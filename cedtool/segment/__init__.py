"""Ways to cut a recording into segments."""

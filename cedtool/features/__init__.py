"""From frames, keypoints and samples to per-frame features."""

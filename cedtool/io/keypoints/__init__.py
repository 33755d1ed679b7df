"""What motion capture, poses and faces share: tracked points, and their features."""

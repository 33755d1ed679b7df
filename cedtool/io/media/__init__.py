"""Decoding video, and what players know of a video or sound file."""

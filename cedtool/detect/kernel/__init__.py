"""The default detector: kernel regression on the textures around each frame."""

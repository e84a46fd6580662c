"""Following people through a batch of frames, and linking them through a shot."""

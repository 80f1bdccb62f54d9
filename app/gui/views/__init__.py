"""What the window shows of each frame."""

"""Live poses and markers for other programs."""

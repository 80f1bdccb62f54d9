"""Finds people in a whole frame: the fusion network, PAF grouping and the head merge."""

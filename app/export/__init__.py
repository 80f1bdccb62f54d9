"""Poses of a whole take: gathered, completed, trimmed, resampled and written."""

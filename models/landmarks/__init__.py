"""Pretrained per-person landmarkers, fetched on first use."""

"""Frames in: calibration, registration and every kind of source. Needs no torch."""

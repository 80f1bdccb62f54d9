"""Estimates each person's keypoints from a crop about their coarse pose."""

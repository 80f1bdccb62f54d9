"""Turns keypoints into metric 3D positions: lifting, the depth fit and bone constraints."""

"""Labelled RGB-D scenes: bodies, motion, rooms, light and sensor noise.

World axes are x right, y up, z towards the viewer, in metres, with the floor at y = 0.
"""

"""Adds faces and hands to 3D bodies."""

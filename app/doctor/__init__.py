"""Checks the sensor and the computer, and gives the fix for each failure."""

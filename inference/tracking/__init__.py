"""Keeps identities over time, and schedules the detector."""

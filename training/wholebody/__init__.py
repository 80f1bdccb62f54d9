"""Samples and trainers of the whole-body networks."""

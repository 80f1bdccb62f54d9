"""Samples, targets and the trainer of the fusion network."""

"""Samples and the trainer of the depth fitter."""

"""Samples and the trainer of the lifter."""

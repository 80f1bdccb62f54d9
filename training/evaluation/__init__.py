"""Scores the pipeline against labels."""

"""Trains the top-down refiner on photographs and simulated RGB-D."""

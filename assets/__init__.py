"""Package data: the weights that we trained, and the simulated demo."""

"""Labelled images for the fusion network and the refiner: their sources, and pools of them."""

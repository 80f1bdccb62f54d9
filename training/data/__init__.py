"""Labelled people, from photographs, data sets, recordings and the simulator."""

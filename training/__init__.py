"""The simulator, data sets and trainers. Needs the `train` extra."""

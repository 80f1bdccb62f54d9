"""The top-down RGB-D refiner: one person's crop in, 26 joints with depth and confidence out."""

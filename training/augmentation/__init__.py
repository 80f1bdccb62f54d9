"""Augmentation of whole batches on the training device.

Shapes never depend on the data, so that torch.compile can fuse a batch into a few kernels.
"""

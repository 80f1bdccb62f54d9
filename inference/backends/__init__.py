"""Runs networks on the available hardware, behind one protocol."""

"""MöbiusGCN with PerturbPE, which lifts a 2D skeleton to 3D."""

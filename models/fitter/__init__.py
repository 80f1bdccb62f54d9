"""The graph network that moves a lifted pose onto what depth shows."""

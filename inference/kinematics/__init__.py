"""The floor, the walking direction and joint angles."""

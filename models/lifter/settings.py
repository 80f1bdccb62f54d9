"""Names for the lifter's variants. Light enough for the command line to import at once."""

from enum import StrEnum


class Encoding(StrEnum):
    PERTURBED = "perturbed"  # PerturbPE
    PLAIN = "plain"  # the observed graph's Laplacian eigenvectors
    NONE = "none"

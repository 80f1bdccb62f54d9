"""Names for SSGCN's variants. Light enough for the command line to import at once."""

from enum import StrEnum


class Ablation(StrEnum):
    """The rows of the paper's Table 1, each adding to the one before."""

    BASELINE = "baseline"  # 2D heatmaps alone
    GCN = "gcn"
    SUPERVISED = "supervised"  # the 2D heatmaps have a loss of their own
    FULL = "full"  # the middle block runs on groups of points


class Trunk(StrEnum):
    HRNET = "hrnet"  # the paper's
    MOBILENET = "mobilenet"  # needs no timm

"""The refiner's input conventions, shared by training and inference. Imports no torch."""

from typing import Any

from kinpose.models.skeleton import HEAD, TORSO

CROP_SIZE = 160, 224  # width, height
CROP_MARGIN = 1.35  # crop extent divided by the keypoints' extent; training varies about it
PROMPT_JOINTS = [HEAD, *TORSO]
PADDING_BGR = 104, 116, 124  # ImageNet's mean, which the network reads as "no colour"
DEPTH_RANGE_M = 1.5  # on each side of the reference depth
NO_DEPTH = 2.0  # outside that range; marks a pixel without a reading


def centre_depth(depth: Any, reference: Any) -> Any:
    """Express depth crops relative to each person, for NumPy arrays or torch tensors.

    The subtraction precedes the network because 16-bit inference would round absolute depth.

    Args:
        depth: (N, H, W) float32 metres; 0 where there is no reading.
        reference: (N,) float32 metres to the surface of each person's torso.

    Returns:
        (N, H, W) metres behind `reference`, clipped to DEPTH_RANGE_M, or NO_DEPTH.
    """
    offsets = (depth - reference[:, None, None]).clip(-DEPTH_RANGE_M, DEPTH_RANGE_M)
    offsets[depth <= 0] = NO_DEPTH
    return offsets

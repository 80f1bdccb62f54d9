"""What is the same for every Kinect v2."""

import numpy as np

COLOUR_SIZE = 1920, 1080
DEPTH_SIZE = 512, 424
RATE_HZ = 30
TYPICAL_DEPTH_LENS = 365.5, 365.5, 254.9, 205.4  # fx, fy, cx and cy, of the mirrored image
TICK_S = 0.000125  # of the sensor's clock, which is 32 bits wide

# The factory's calibration, under libfreenect2's names.
POWERS = [(i, j) for i in range(4) for j in range(4 - i)]  # of the two cubics
DEPTH_SCALE, COLOUR_SCALE = 0.01, 0.002199  # of the cubics' inputs and outputs
IR_NAMES = "fx", "fy", "cx", "cy", "k1", "k2", "k3", "p1", "p2"
COLOUR_NAMES = (
    *("fx", "fy", "cx", "cy", "shift_d", "shift_m"),
    *(f"m{axis}_x{i}y{j}" for axis in "xy" for i, j in POWERS),
)
SHARED_COLOUR = {"fx": 1081.37, "fy": 1081.37, "cx": 959.5, "cy": 539.5, "shift_d": 863.0}

# The SDK's skeleton. Where a name is also one of ours, the two are the same joint.
BODY_JOINTS = (
    "spine_base", "spine_mid", "throat", "head",
    "left_shoulder", "left_elbow", "left_wrist", "left_hand",
    "right_shoulder", "right_elbow", "right_wrist", "right_hand",
    "left_hip", "left_knee", "left_ankle", "left_foot",
    "right_hip", "right_knee", "right_ankle", "right_foot",
    "neck", "left_hand_tip", "left_thumb", "right_hand_tip", "right_thumb",
)  # fmt: skip
TRACKED = 2  # a joint's state when the SDK saw it, rather than guessed it


def cubic_terms(ir: dict[str, float], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(powers, n) colour pixels per unit of each coefficient, along the depth camera's rays."""
    s, t = DEPTH_SCALE * ir["fx"] * a, DEPTH_SCALE * ir["fy"] * b
    return np.array([s**i * t**j for i, j in POWERS]) / COLOUR_SCALE

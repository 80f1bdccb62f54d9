"""What each output channel of a fusion network means."""

from dataclasses import dataclass

import numpy as np

from kinpose.models.skeleton import HEAD, JOINTS, PELVIS, pairs

STRIDE = 8  # input pixels per output cell

# Metres that no person's limb exceeds.
_LONGEST = {
    ("neck", "head"): 0.45,
    ("neck", "*_shoulder"): 0.35,
    ("*_shoulder", "*_elbow"): 0.5,
    ("*_elbow", "*_wrist"): 0.45,
    ("neck", "*_hip"): 0.8,
    ("*_hip", "*_knee"): 0.65,
    ("*_knee", "*_ankle"): 0.65,
    # These three close loops, so that a body holds together when its neck is hidden.
    ("head", "*_shoulder"): 0.5,
    ("*_shoulder", "*_hip"): 0.8,
    ("left_hip", "right_hip"): 0.45,
}
_LONGEST_OTHER_M = 0.45  # among the face, neck and shoulders


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    joint_count: int  # the first of JOINTS, each with a heatmap
    has_background: bool  # one more heatmap, of where no joint is
    limbs: np.ndarray  # (n, 2) joints; each has a part affinity field of two channels
    satellites: np.ndarray  # (n, 2) anchor and joint of links that are joined by distance

    @property
    def heatmap_count(self) -> int:
        return self.joint_count + self.has_background

    @property
    def field_count(self) -> int:
        return 2 * len(self.limbs)

    @property
    def longest_limbs_m(self) -> np.ndarray:
        return _LONGEST_BETWEEN[*self.limbs.T]


_LONGEST_BETWEEN = np.full((len(JOINTS), len(JOINTS)), _LONGEST_OTHER_M)
for _link, _metres in _LONGEST.items():
    _LONGEST_BETWEEN[*pairs(_link).T] = _metres

LIVE = Layout(
    joint_count=PELVIS,  # every joint but the last, which is the hips' midpoint
    has_background=False,
    limbs=pairs(*_LONGEST),
    # Too short to have a direction at this stride.
    satellites=pairs(
        ("head", "nose"), ("head", "*_eye"), ("head", "*_ear"),
        ("*_ankle", "*_heel"), ("*_ankle", "*_big_toe"), ("*_ankle", "*_small_toe"),
    ),
)  # fmt: skip

OPENPOSE = Layout(
    joint_count=HEAD,
    has_background=True,
    limbs=pairs(
        ("neck", "right_hip"), ("right_hip", "right_knee"), ("right_knee", "right_ankle"),
        ("neck", "left_hip"), ("left_hip", "left_knee"), ("left_knee", "left_ankle"),
        ("neck", "right_shoulder"), ("right_shoulder", "right_elbow"),
        ("right_elbow", "right_wrist"), ("right_shoulder", "right_ear"),
        ("neck", "left_shoulder"), ("left_shoulder", "left_elbow"),
        ("left_elbow", "left_wrist"), ("left_shoulder", "left_ear"),
        ("neck", "nose"), ("nose", "right_eye"), ("nose", "left_eye"),
        ("right_eye", "right_ear"), ("left_eye", "left_ear"),
    ),
    satellites=np.empty((0, 2), int),
)  # fmt: skip


def to_cells(pixels: np.ndarray) -> np.ndarray:
    return (pixels + 0.5) / STRIDE - 0.5


def to_pixels(cells: np.ndarray) -> np.ndarray:
    return (cells + 0.5) * STRIDE - 0.5

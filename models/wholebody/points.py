"""COCO-WholeBody's points, in its order, and how they connect."""

from itertools import pairwise

import numpy as np

from kinpose.models.skeleton import JOINTS, MIRROR, SIDES, indices

# The first 23 points are these of JOINTS. The others are the details.
BODY = indices(
    "nose", "*_eye", "*_ear", "*_shoulder", "*_elbow", "*_wrist", "*_hip", "*_knee", "*_ankle",
    *(f"{side}_{part}" for side in SIDES for part in ("big_toe", "small_toe", "heel")),
)  # fmt: skip
DETAILS = (
    *(f"face_{number}" for number in range(68)),
    *(f"{side}_hand_{number}" for side in SIDES for number in range(21)),
)
POINTS = (*(JOINTS[joint] for joint in BODY), *DETAILS)
FACE_POINTS, LEFT_HAND, RIGHT_HAND = np.s_[23:91], np.s_[91:112], np.s_[112:133]
HANDS = LEFT_HAND, RIGHT_HAND
SMALL_TOES = [BODY.index(joint) for joint in indices("*_small_toe")]
PARTS = {"body": np.s_[:17], "foot": np.s_[17:23], "face": FACE_POINTS, "hand": np.s_[91:133]}

# A whole person's rows are JOINTS and then DETAILS. These of them are the POINTS.
ROW_NAMES = (*JOINTS, *DETAILS)
ROWS = np.array([ROW_NAMES.index(name) for name in POINTS])


def _run(first: int, last: int, closed: bool = False) -> list[int]:
    return [*range(first, last + 1), *[first] * closed]


# As lines to draw: the jaw, brows, nose, eyes and lips; and each finger from its hand's root.
_FACE_RUNS = (
    _run(0, 16), _run(17, 21), _run(22, 26), _run(27, 30), _run(31, 35),
    _run(36, 41, True), _run(42, 47, True), _run(48, 59, True), _run(60, 67, True),
)  # fmt: skip
FACE_LINES = [np.add(run, FACE_POINTS.start) for run in _FACE_RUNS]
FINGER_LINES = [
    np.add([0, *_run(first, first + 3)], hand.start) for hand in HANDS for first in range(1, 21, 4)
]


def _links(*links: tuple[str, str]) -> list[tuple[int, int]]:
    return [
        (POINTS.index(first.replace("*", side)), POINTS.index(second.replace("*", side)))
        for first, second in links
        for side in SIDES
    ]


# COCO's skeleton leaves the face and hands apart; these edges make one symmetric graph.
EDGES = np.array([
    *(edge for line in FACE_LINES + FINGER_LINES for edge in pairwise(line)),
    *_links(
        ("nose", "*_eye"), ("*_eye", "*_ear"), ("*_ear", "*_shoulder"), ("left_eye", "right_eye"),
        ("*_shoulder", "*_elbow"), ("*_elbow", "*_wrist"), ("*_shoulder", "*_hip"),
        ("left_shoulder", "right_shoulder"), ("left_hip", "right_hip"),
        ("*_hip", "*_knee"), ("*_knee", "*_ankle"),
        ("*_ankle", "*_big_toe"), ("*_ankle", "*_small_toe"), ("*_ankle", "*_heel"),
        ("*_wrist", "*_hand_0"), ("nose", "face_30"), ("face_30", "face_33"),
        ("right_ear", "face_0"), ("left_ear", "face_16"),
        ("right_eye", "face_36"), ("right_eye", "face_39"),
        ("left_eye", "face_42"), ("left_eye", "face_45"),
        ("face_21", "face_27"), ("face_22", "face_27"),
        ("face_33", "face_51"), ("face_48", "face_60"), ("face_54", "face_64"),
    ),
])  # fmt: skip

# Each point's group: the body's joints alone; each foot, region of the face, palm and finger.
GROUPS = np.repeat(np.arange(38), [*[1] * 17, 3, 3, 17, 5, 5, 9, 6, 6, 20, *[1, 4, 4, 4, 4, 4] * 2])

_FACE_MIRROR = [
    *range(16, -1, -1), *range(26, 16, -1), *range(27, 31), *range(35, 30, -1),
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
    *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65,
]  # fmt: skip
# Indexing POINTS with this swaps left and right.
POINT_MIRROR = np.r_[
    [BODY.index(joint) for joint in MIRROR[BODY]],
    np.add(_FACE_MIRROR, FACE_POINTS.start),
    RIGHT_HAND,
    LEFT_HAND,
]

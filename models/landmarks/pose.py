"""Google's pose landmarker."""

from kinpose.models.skeleton import indices

CROP_SIZE = 256

# Our joints, and the landmarks that they are.
JOINT_INDICES = indices(
    "nose", "*_eye", "*_ear", "*_shoulder", "*_elbow", "*_wrist",
    "*_hip", "*_knee", "*_ankle", "*_heel", "*_big_toe",
)  # fmt: skip
LANDMARK_INDICES = [0, 2, 5, 7, 8, *range(11, 17), *range(23, 33)]

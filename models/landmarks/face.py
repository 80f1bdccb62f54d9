"""Google's face landmarker."""

import numpy as np

CROP_SIZE = 192

# Which of its 468 landmarks lie at each of the usual 68 points, or on either side of it.
# The correspondence is Peizhi Yan's (MIT licence), with the jaw made symmetric.
_NEAREST = (
    127, 234, 93, (132, 58), (58, 172), 136, 150, 176, 152,
    400, 379, 365, (397, 288), (361, 288), 323, 454, 356,
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,
    (168, 6), (197, 195), 5, 4, 75, 97, 2, 326, 305,
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    61, 39, 37, 0, 267, 269, 291, 321, 314, 17, 84, 91, 78, 82, 13, 312, 308, 317, 14, 87,
)  # fmt: skip
LANDMARK_PAIRS = np.array([np.broadcast_to(each, 2) for each in _NEAREST])

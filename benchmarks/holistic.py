"""Prints MediaPipe Holistic's landmarks for each image, as JSON. whole_body.py runs it.

It needs an environment of its own, with mediapipe==0.10.21.
"""

import json
import sys

import cv2
from mediapipe.python.solutions.holistic import Holistic

PARTS = "pose", "face", "left_hand", "right_hand"

with Holistic(static_image_mode=True) as holistic:
    for path in sys.argv[1:]:
        image = cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)
        found, (height, width) = holistic.process(image), image.shape[:2]
        parts = {part: getattr(found, f"{part}_landmarks") for part in PARTS}
        print(json.dumps({
            part: [(point.x * width, point.y * height) for point in points.landmark]
            for part, points in parts.items() if points
        }))  # fmt: skip

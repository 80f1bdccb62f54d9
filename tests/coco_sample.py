"""A miniature data set in COCO's official layout, in which the left wrist is a red disc."""

import json

import cv2
import numpy as np

# x, y and COCO's visibility flag, in a 640×480 image.
KEYPOINTS = {
    "nose": (300, 90, 2),
    "left_eye": (308, 82, 2),
    "right_eye": (292, 82, 2),
    "left_ear": (318, 88, 2),
    "right_ear": (0, 0, 0),
    "left_shoulder": (340, 140, 2),
    "right_shoulder": (260, 140, 2),
    "left_elbow": (365, 195, 2),
    "right_elbow": (240, 195, 1),
    "left_wrist": (380, 245, 2),
    "right_wrist": (225, 245, 2),
    "left_hip": (325, 260, 2),
    "right_hip": (275, 260, 2),
    "left_knee": (328, 335, 2),
    "right_knee": (272, 335, 2),
    "left_ankle": (330, 410, 2),
    "right_ankle": (0, 0, 0),
}
LEFT_BIG_TOE = 335, 430


def write_coco(root):
    """Write one labelled person and one bystander for each split, and CMU's foot labels."""
    image = np.full((480, 640, 3), 70, np.uint8)
    cv2.circle(image, KEYPOINTS["left_wrist"][:2], 9, (0, 0, 255), -1)
    keypoints = np.ravel(list(KEYPOINTS.values())).tolist()
    common = {"image_id": 1, "category_id": 1}
    annotations = [
        common | {"id": 7, "bbox": [210, 60, 185, 380], "keypoints": keypoints},
        common | {"id": 8, "bbox": [470, 100, 30, 70], "keypoints": [0] * len(keypoints)},
    ]
    (root / "annotations").mkdir(parents=True)
    for split in ("train2017", "val2017"):
        (root / split).mkdir()
        cv2.imwrite(root / split / f"{split}.png", image)
        labels = {
            "images": [{"id": 1, "file_name": f"{split}.png"}],
            "annotations": annotations,
            "categories": [{"id": 1, "keypoints": list(KEYPOINTS)}],
        }
        (root / "annotations" / f"person_keypoints_{split}.json").write_text(json.dumps(labels))
    feet = [{"id": 7, "keypoints": [*keypoints, *LEFT_BIG_TOE, 2, *[0] * 15]}]
    foot_path = root / "annotations" / "person_keypoints_train2017_foot_v1.json"
    foot_path.write_text(json.dumps({"annotations": feet}))
    return root

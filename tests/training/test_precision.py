import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from kinpose.models.errors import TrainingError
from kinpose.models.skeleton import JOINTS, indices
from kinpose.training.data.coco import read_photos
from kinpose.training.data.labels import Labels
from kinpose.training.evaluation.precision import Outcome, per_joint_ap, summarise, usual_sigmas

COCO_JOINTS = indices(
    "nose", "*_eye", "*_ear", "*_shoulder", "*_elbow", "*_wrist", "*_hip", "*_knee", "*_ankle"
)


def random_annotation(rng, image):
    corner, side = rng.uniform(0, 200, 2), rng.uniform(20, 200)
    is_known = rng.random(17) < rng.choice([0, 0.4, 1, 1])
    points = np.column_stack([corner + side * rng.random((17, 2)), np.full(17, 2)])
    return {
        "image_id": image, "category_id": 1, "bbox": [*corner, side, side], "area": 0.5 * side**2,
        "keypoints": (points * is_known[:, None]).ravel().tolist(),
        "num_keypoints": int(is_known.sum()),
        "iscrowd": int(not is_known.any() and rng.random() < 0.5),
    }  # fmt: skip


def write_data_set(folder, rng):
    annotations = [random_annotation(rng, rng.integers(5).item()) for _ in range(24)]
    stored = {
        "info": {},
        "images": [{"id": number, "file_name": "a.jpg"} for number in range(6)],
        "annotations": [each | {"id": number} for number, each in enumerate(annotations, 1)],
        "categories": [{"id": 1, "keypoints": [JOINTS[joint] for joint in COCO_JOINTS]}],
    }
    for name in ("annotations", "val2017"):
        (folder / name).mkdir(exist_ok=True)
    cv2.imwrite(folder / "val2017" / "a.jpg", np.zeros((8, 8, 3), np.uint8))
    path = folder / "annotations" / "person_keypoints_val2017.json"
    path.write_text(json.dumps(stored))
    return path


def guess(labels, rng):
    """Most people, some twice, more or less well."""
    chosen = np.repeat(
        np.arange(len(labels.pixels)), rng.choice(3, len(labels.pixels), p=(0.2, 0.6, 0.2))
    )
    boxes = labels.boxes[chosen]
    anywhere = rng.uniform(boxes[:, :1], boxes[:, 1:], (len(chosen), len(JOINTS), 2))
    pixels = np.where(np.isnan(labels.pixels[chosen]), anywhere, labels.pixels[chosen])
    pixels += rng.normal(0, rng.uniform(0, 8, (len(chosen), 1, 1)), pixels.shape)
    return Outcome(labels, pixels, rng.random(len(chosen)))


def by_pycocotools(path, outcomes):
    truth = COCO(path)
    results = [
        {
            "image_id": image,
            "category_id": 1,
            "keypoints": np.column_stack([pixels[COCO_JOINTS], np.ones(17)]).ravel().tolist(),
            "score": score,
        }
        for image, outcome in enumerate(outcomes)
        for pixels, score in zip(outcome.pixels, outcome.scores, strict=True)
    ]
    evaluation = COCOeval(truth, truth.loadRes(results), "keypoints")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return np.where(evaluation.stats[:6] < 0, np.nan, evaluation.stats[:6])


@given(seed=st.integers(0, 10_000))
def test_ap_and_ar_agree_with_pycocotools(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    path = write_data_set(tmp_path_factory.getbasetemp(), rng)
    outcomes = [guess(photo.labels, rng) for photo in read_photos(path)]
    ours = list(summarise(outcomes, usual_sigmas(COCO_JOINTS)).values())
    assert ours == pytest.approx(by_pycocotools(path, outcomes), abs=1e-6, nan_ok=True)


def people_in(*boxes, labelled=True):
    pixels = np.full((len(boxes), len(JOINTS), 2), 5.0)
    pixels[-1] = 50 if labelled else np.nan
    return Labels(
        pixels, np.array(boxes, float), np.full(len(boxes), 900.0), np.zeros(len(boxes), bool)
    )


def test_a_joint_that_is_wrong_lowers_only_its_own_ap():
    labels, (wrist, knee) = people_in([(0, 0), (9, 9)]), indices("left_wrist", "left_knee")
    pixels = labels.pixels.copy()
    pixels[0, wrist] += 40
    figures = per_joint_ap([Outcome(labels, pixels, np.ones(1))], usual_sigmas([wrist, knee]))
    assert figures == {"left_wrist": 0, "left_knee": 1}


@pytest.mark.parametrize(
    ("other", "labelled", "expected"),
    [
        ([(9, 9), (20, 20)], True, True),
        ([(9, 9), (20, 20)], False, False),
        ([(10, 0), (20, 10)], True, False),
        ([(20, 20), (30, 30)], True, False),  # both sides negative, so their product is not
        (
            [(5, 20), (8, 30)],
            True,
            False,
        ),  # which the paper's equation 13, as printed, lets through
    ],
)
def test_occlusion_means_overlapping_boxes(other, labelled, expected):
    assert people_in(other, [(0, 0), (10, 10)], labelled=labelled).has_occlusion == expected


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("[]"), "not COCO keypoint JSON"),
        (lambda path: (path.parents[1] / "val2017" / "a.jpg").unlink(), "lists a.jpg"),
    ],
)
def test_a_data_set_that_cannot_be_used_is_explained(tmp_path, spoil, message):
    spoil(path := write_data_set(tmp_path, np.random.default_rng(0)))
    with pytest.raises(TrainingError, match=message):
        read_photos(path)

"""SSGCN on drawn figures in COCO-WholeBody's format, and the shipped graph head's trainer."""

import json

import cv2
import numpy as np
import pytest
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from kinpose.models.wholebody.joiner import Joiner
from kinpose.models.wholebody.points import (
    FACE_POINTS,
    LEFT_HAND,
    POINTS,
    RIGHT_HAND,
    ROW_NAMES,
    ROWS,
)
from kinpose.models.wholebody.settings import Ablation
from kinpose.models.wholebody.ssgcn import Ssgcn
from kinpose.training.data.coco import read_photos
from kinpose.training.data.corpus import Corpus
from kinpose.training.evaluation.precision import WHOLE_BODY_SIGMAS, Outcome
from kinpose.training.evaluation.report import whole_body_report
from kinpose.training.trainer import TrainingConfig
from kinpose.training.wholebody.joiner import JoinerTask
from kinpose.training.wholebody.people import sample_people
from kinpose.training.wholebody.ssgcn import SsgcnTask

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")
PARTS = {"foot": np.s_[17:23], "face": FACE_POINTS, "lefthand": LEFT_HAND, "righthand": RIGHT_HAND}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder, annotations = tmp_path_factory.mktemp("coco"), []
    for name in ("annotations", "val2017"):
        (folder / name).mkdir()
    for number, person in enumerate(
        sample_people(Corpus(held_out=True), 8, np.random.default_rng(0))
    ):
        pixels, image = (
            (person[ROWS, :2] * (150, -150) + 200).astype(float),
            np.zeros((400, 400, 3), np.uint8),
        )
        for point, pixel in enumerate(pixels.astype(int).tolist()):
            cv2.circle(
                image, pixel, 4, (255 - point, 37 * point % 256, 2 * point % 256), cv2.FILLED
            )
        cv2.imwrite(folder / "val2017" / f"{number}.png", image)
        rows, size = np.column_stack([pixels, np.ones(133)]), np.ptp(pixels, axis=0)
        annotations.append({
            "id": number + 1, "image_id": number, "category_id": 1, "iscrowd": 0,
            "bbox": [*pixels.min(axis=0), *size], "area": size.prod(),
            "num_keypoints": 17, "keypoints": rows[:17].ravel().tolist(),
            **{f"{part}_kpts": rows[points].ravel().tolist() for part, points in PARTS.items()},
            **{f"{part}_valid": True for part in PARTS},
        })  # fmt: skip
    path = folder / "annotations" / "coco_wholebody_val_v1.0.json"
    path.write_text(json.dumps({
        "info": {}, "annotations": annotations, "categories": [{"id": 1, "keypoints": POINTS[:17]}],
        "images": [{"id": number, "file_name": f"{number}.png"} for number in range(8)],
    }))  # fmt: skip
    return path


def losses_on_one_batch(task, steps):
    batch, optimiser, history = (
        next(task.iter_batches(np.random.default_rng(0))),
        task.create_optimiser(),
        [],
    )
    for _ in range(steps):
        optimiser.zero_grad()
        losses = task.compute_losses(batch)
        sum(losses.values()).backward()
        optimiser.step()
        history.append({name: loss.item() for name, loss in losses.items()})
    return history[0], history[-1]


@pytest.mark.parametrize(
    ("ablation", "terms"),
    [("baseline", ["2D"]), ("gcn", ["1D"]), ("supervised", ["2D", "1D"]), ("full", ["2D", "1D"])],
)
def test_ssgcn_learns(labels, tmp_path, ablation, terms):
    torch.manual_seed(0)
    network, photos = Ssgcn("mobilenet", 32, Ablation(ablation)), read_photos(labels, details=True)
    first, last = losses_on_one_batch(
        SsgcnTask(network, TrainingConfig(tmp_path, 1, 5e-3), photos, 2), 25
    )
    assert list(first) == terms
    assert all(last[name] < 0.75 * first[name] for name in terms)


def test_the_graph_head_learns(tmp_path):
    torch.manual_seed(0)
    first, last = losses_on_one_batch(
        JoinerTask(Joiner(16), TrainingConfig(tmp_path, 1), Corpus(held_out=True)), 30
    )
    assert last["metres"] < 0.7 * first["metres"]


def test_whole_body_ap_agrees_with_pycocotools(labels):
    rng, photos = np.random.default_rng(0), read_photos(labels, details=True)
    outcomes = [
        Outcome(
            each.labels,
            each.labels.pixels + rng.normal(0, 1 + n / 2, (1, len(ROW_NAMES), 2)),
            rng.random(1),
        )
        for n, each in enumerate(photos)
    ]
    truth = COCO(labels)
    for person in truth.anns.values():
        person["keypoints"] += [value for part in PARTS for value in person[f"{part}_kpts"]]
    results = [
        {"image_id": number, "category_id": 1, "score": outcome.scores[0],
         "keypoints": np.column_stack([outcome.pixels[0, ROWS], np.ones(133)]).ravel().tolist()}
        for number, outcome in enumerate(outcomes)
    ]  # fmt: skip
    evaluation = COCOeval(truth, truth.loadRes(results), "keypoints")
    evaluation.params.kpt_oks_sigmas = np.array([*WHOLE_BODY_SIGMAS.values()])
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    figures = whole_body_report(outcomes)
    assert figures["whole body"]["ap"] == pytest.approx(evaluation.stats[0], abs=1e-3)
    assert figures["face"]["ap"] < figures["hand"]["ap"] < figures["body"]["ap"]


def test_trained_weights_are_a_refiner_that_eval_scores_by_part(
    labels, kinpose, tmp_path, monkeypatch
):
    monkeypatch.setattr("kinpose.training.wholebody.ssgcn.start_from_imagenet", lambda _: None)
    shape = "--trunk", "mobilenet", "--width", 16, "--batch", 2, "--steps", 2
    assert kinpose("train", "ssgcn", labels, "-o", tmp_path, *shape)[0] == 0
    refiner = "--refiner", tmp_path / "weights.safetensors"
    status, figures, _ = kinpose("eval", labels, "--whole-body", "--limit", 2, "--json", *refiner)
    assert status == 0
    assert list(json.loads(figures)["modes"]["rgb"]["parts"]) == [
        "body",
        "foot",
        "face",
        "hand",
        "whole body",
    ]
    assert "labels no faces" in kinpose("train", "ssgcn", "simulator", "-o", tmp_path / "other")[2]

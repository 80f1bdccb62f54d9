"""What the graph head makes of its input: on simulated people, and on labelled photographs.

    python benchmarks/whole_body.py DATA [KEYPOINTS.json [PYTHON_WITH_MEDIAPIPE]]

A point that the input lacks is counted as lying at the joint that carries it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from kinpose.inference.config import ModelConfig, PipelineOptions
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.ops.crops import compute_box_transforms, transform_points
from kinpose.inference.pipeline import Pipeline
from kinpose.inference.refinement.top_down import BOX_MARGIN
from kinpose.models.landmarks.face import LANDMARK_PAIRS
from kinpose.models.landmarks.pose import JOINT_INDICES, LANDMARK_INDICES
from kinpose.models.skeleton import HEAD, MAIN_JOINTS, PELVIS, indices
from kinpose.models.wholebody.points import (
    BODY,
    FACE_POINTS,
    LEFT_HAND,
    PARTS,
    RIGHT_HAND,
    ROW_NAMES,
    ROWS,
)
from kinpose.models.wholebody.windows import CARRIERS, IS_BODY
from kinpose.training.data.coco import Photo, photo_set, read_photos
from kinpose.training.data.corpus import Corpus
from kinpose.training.evaluation.precision import PART_SIGMAS
from kinpose.training.wholebody.people import sample_people
from kinpose.training.wholebody.sightings import sight_whole

PEOPLE = 3000
SAME_PERSON = 0.2  # of the square root of their area
CROP_SIZE = 512, 512


def carried(
    bodies: np.ndarray, plane: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In place of the graph head."""
    lacks = (scores == 0) & ~IS_BODY
    return np.where(
        lacks[..., None], (bodies[..., :2] / bodies[..., 2:])[:, CARRIERS], plane
    ), scores


def simulated(networks: ModelBundle, corpus: Corpus) -> None:
    rng = np.random.default_rng(0)
    seen = sight_whole(sample_people(corpus, PEOPLE, rng), rng)
    inputs = seen.bodies, seen.plane, seen.scores
    before, after = (
        1000 * np.linalg.norm(join(*inputs)[0] - seen.truth, axis=-1) * seen.bodies[:, [PELVIS], 2]
        for join in (carried, networks.joiner.join_parts)
    )
    kinds = {
        "Visible": seen.is_sound,
        "Hidden": seen.scores == 0,
        "Corrupted": seen.is_corrupt,
        "Either": ~seen.is_sound,
    }
    print("| Simulated, mm in, out |", *(f"{kind} |" for kind in kinds))
    for part, points in (PARTS | {"all": np.s_[:]}).items():
        chosen = [kind[:, points] for kind in kinds.values()]
        cells = (
            f"{before[:, points][each].mean():.2f}, {after[:, points][each].mean():.2f} |"
            if each.any()
            else "- |"
            for each in chosen
        )
        print(f"| {part} |", *cells)


def ours(networks: ModelBundle, photos: list[Photo]) -> list[np.ndarray]:
    """(people, rows, 2) for each photograph."""
    frames = (next(take())[0] for take in photo_set(photos).takes)
    results = (
        Pipeline(networks, PipelineOptions(whole_body=True)).process_frame(frame).people
        for frame in frames
    )
    return [
        np.reshape([each.pixels for each in people], (-1, len(ROW_NAMES), 2)) for people in results
    ]


def holistic(python: str, photos: list[Photo], in_boxes: bool) -> list[np.ndarray]:
    """It finds one person to an image, so it can also be given a crop of each labelled box."""
    results = []
    for photo in photos:
        image, people = photo.decode(), []
        crops = (
            compute_box_transforms(photo.labels.boxes, CROP_SIZE, BOX_MARGIN)
            if in_boxes
            else [np.eye(2, 3)]
        )
        size = CROP_SIZE if in_boxes else image.shape[1::-1]
        with tempfile.TemporaryDirectory() as folder:
            paths = [f"{folder}/{number}.png" for number in range(len(crops))]
            for path, crop in zip(paths, crops, strict=True):
                cv2.imwrite(
                    path,
                    cv2.warpAffine(
                        image, crop, size, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
                    ),
                )
            command = [python, Path(__file__).with_name("holistic.py"), *paths]
            lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
        for crop, parts in zip(crops, map(json.loads, lines), strict=True):
            if "pose" in parts:
                people.append(
                    transform_points(
                        _rows({name: np.array(each) for name, each in parts.items()}), crop
                    )
                )
        results.append(np.reshape(people, (-1, len(ROW_NAMES), 2)))
    return results


def _rows(parts: dict[str, np.ndarray]) -> np.ndarray:
    rows = np.full((len(ROW_NAMES), 2), np.nan)
    rows[JOINT_INDICES] = parts["pose"][LANDMARK_INDICES]
    rows[HEAD], rows[indices("*_small_toe")] = (
        rows[indices("*_ear")].mean(0),
        rows[indices("*_big_toe")],
    )
    rows[ROWS[len(BODY) :]] = rows[CARRIERS[len(BODY) :]]
    for name, points in (
        ("face", FACE_POINTS),
        ("left_hand", LEFT_HAND),
        ("right_hand", RIGHT_HAND),
    ):
        if name in parts:
            rows[ROWS[points]] = (
                parts[name][LANDMARK_PAIRS].mean(1) if name == "face" else parts[name]
            )
    return rows


def similarities(photos: list[Photo], found: list[np.ndarray]) -> dict[str, float]:
    """Each part's mean OKS over the people who have its labels. Someone not found scores 0."""
    scores: dict[str, list[float]] = {part: [] for part in PARTS}
    for photo, people in zip(photos, found, strict=True):
        for true, area in zip(photo.labels.pixels, photo.labels.areas, strict=True):
            gaps = np.linalg.norm(np.concatenate([people, [true + np.inf]]) - true, axis=-1)
            apart = np.fmin(gaps / area**0.5, 2 * SAME_PERSON)[:, MAIN_JOINTS]
            apart = apart[:, np.isfinite(true[MAIN_JOINTS, 0])].sum(axis=1)
            nearest = np.nan_to_num(gaps[apart.argmin()], nan=np.inf)
            for part, sigmas in PART_SIGMAS.items():
                if rows := [row for row in sigmas if np.isfinite(true[row, 0])]:
                    spread = 8 * area * np.square([sigmas[row] for row in rows])
                    scores[part].append(
                        np.exp(-(np.minimum(nearest[rows], 1e6) ** 2) / spread).mean()
                    )
    return {f"{part} ({len(each)})": np.mean(each) for part, each in scores.items()}


if __name__ == "__main__":
    loaded = ModelBundle(ModelConfig(stills=True))
    simulated(loaded, Corpus(Path(sys.argv[1]), held_out=True))
    for labels in sys.argv[2:3]:
        labelled = read_photos(Path(labels), details=True)
        rows = {"With the graph head": ours(loaded, labelled)}
        loaded.joiner.join_parts = carried
        rows["Its input"] = ours(loaded, labelled)
        for other in sys.argv[3:4]:
            rows["Holistic"] = holistic(other, labelled, in_boxes=False)
            rows["Holistic, given the true boxes"] = holistic(other, labelled, in_boxes=True)
        for name, results in rows.items():
            figures = similarities(labelled, results).items()
            print(f"| {name} |", *(f"{part} {value:.3f} |" for part, value in figures))

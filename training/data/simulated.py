"""Simulated Kinect frames, with their true joints."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kinpose.device.camera import Camera
from kinpose.device.frame import Frame
from kinpose.inference.config import Mode
from kinpose.models.skeleton import MAIN_JOINTS
from kinpose.training.data.corpus import Corpus
from kinpose.training.data.labels import PAPER_JOINTS, DataSet, Labels
from kinpose.training.simulator.studio import Studio

_LEAST_SHOWN = 0.4  # of someone's main joints in the image


def true_pixels(joints: np.ndarray, camera: Camera) -> np.ndarray:
    """NaN for joints that are at or behind the camera."""
    return np.where(joints[..., 2:] > 0.2, camera.project(joints), np.nan)


def is_placeable(pixels: np.ndarray, visible: np.ndarray, camera: Camera) -> np.ndarray:
    """(people,) whether enough of each shows to place their hidden joints."""
    inside = camera.contains(pixels)[:, MAIN_JOINTS].sum(axis=1)
    return visible[:, MAIN_JOINTS].sum(axis=1) > _LEAST_SHOWN * inside


def true_labels(positions: np.ndarray, visible: np.ndarray, camera: Camera) -> Labels:
    pixels = true_pixels(positions, camera)
    is_findable = is_placeable(pixels, visible, camera)
    is_findable &= visible[:, MAIN_JOINTS].sum(axis=1) >= 3
    return Labels.around(np.where(is_findable[:, None, None], pixels, np.nan), pixels, camera)


def simulated_set(corpus: Corpus, scenes: int, seed: int, people: int | None = None) -> DataSet:
    """One frame of each of that many unrelated scenes."""
    studio = Studio(corpus, seed)

    def take(number: int) -> Iterator[tuple[Frame, Labels]]:
        frame, truth = studio.still(number, people)
        yield frame, true_labels(truth.positions, truth.visible, frame.calibration.camera)

    takes = [partial(take, number) for number in range(scenes)]
    return DataSet("simulated, with true joints", list(Mode), PAPER_JOINTS, takes)

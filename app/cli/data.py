"""Opens what the user names as DATA, for training or for evaluation."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from kinpose.app.batch.estimating import estimate_all
from kinpose.app.errors import AppError
from kinpose.app.session.reader import Session
from kinpose.app.session.truth import read_truth
from kinpose.app.sources import modes_of
from kinpose.device.frame import Frame
from kinpose.inference.config import Device, Mode, ModelConfig
from kinpose.inference.model_bundle import ModelBundle
from kinpose.models.skeleton import JOINTS
from kinpose.training.data.coco import Photo, find_labels, read_photos
from kinpose.training.data.confident import confident_frames
from kinpose.training.data.corpus import Corpus
from kinpose.training.data.labels import PAPER_JOINTS, DataSet, Labels
from kinpose.training.data.ntu import find_samples, ntu_set
from kinpose.training.data.simulated import true_labels

_TRUE_FRAME_STEP = 5

Data = Corpus | list[Photo] | DataSet


def open_data(name: str, held_out: bool = False, details: bool = False) -> Data:
    path = Path(name)
    if name == "simulator":
        return Corpus(None, held_out)
    if not path.exists():
        raise AppError(f"{path} does not exist. Name a file or folder, or simulator.")
    if (path / "mocap.zip").is_file():
        return Corpus(path, held_out)
    if labels := find_labels(path, "val" if held_out else "train", whole_body=details):
        return read_photos(labels, details)
    if samples := find_samples(path):
        return ntu_set(samples)
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    if recordings := [file for file in files if file.suffix.lower() == ".mcap"]:
        return _recording_set(list(map(Session, recordings)))
    raise AppError(
        f"{path} is none of: COCO or its keypoint JSON, NTU RGB+D with its skeletons, recordings, "
        "or a folder with mocap.zip. docs/training.md describes each."
    )


def open_corpus(name: str, held_out: bool = False) -> Corpus:
    corpus = open_data(name, held_out)
    if not isinstance(corpus, Corpus):
        raise AppError(f"{name} lacks mocap.zip. Name a folder that has one, or simulator.")
    return corpus


def open_whole_bodies(name: str, held_out: bool = False) -> list[Photo]:
    photos = open_data(name, held_out, details=True)
    if not (isinstance(photos, list) and photos[0].labels.pixels.shape[1] > len(JOINTS)):
        raise AppError(f"{name} labels no faces and hands. Name COCO-WholeBody's JSON.")
    return photos


def _recording_set(sessions: list[Session]) -> DataSet:
    truths = list(map(read_truth, sessions))
    description = "recordings, model-labelled by the default pipeline where it is confident"
    if all(truths):
        description = "simulated recordings, with true joints"
    modes = [mode for mode in Mode if all(mode in modes_of(each.info) for each in sessions)]
    if not modes:
        raise AppError("Some recordings have only colour and some only depth. Name them apart.")
    takes = [
        partial(_true_frames, session, truth) if truth else partial(_labelled_frames, session)
        for session, truth in zip(sessions, truths, strict=True)
    ]
    return DataSet(description, modes, PAPER_JOINTS, takes)


def _true_frames(
    session: Session, truth: dict[int, tuple[np.ndarray, np.ndarray]]
) -> Iterator[tuple[Frame, Labels]]:
    for frame in session.frames():
        if frame.index in truth and frame.index % _TRUE_FRAME_STEP == 0:
            yield frame, true_labels(*truth[frame.index], frame.calibration.camera)


def _labelled_frames(session: Session) -> Iterator[tuple[Frame, Labels]]:
    return confident_frames(estimate_all(session, _teacher(), modes_of(session.info)[0]))


@cache
def _teacher() -> ModelBundle:
    return ModelBundle(ModelConfig(device=Device.CPU))  # the GPU is the student's

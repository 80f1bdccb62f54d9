"""The pipeline's time on a GPU, for six simulated people in RGB-D.

    python benchmarks/gpu.py FRAMES.npz [--paper WEIGHTS] [--device cpu]

If FRAMES.npz does not exist, it is rendered, which needs the train extra; timing does not.
`--paper` also times that network at 640×640. The exit status is 1 if a target is missed.
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from kinpose.app.timing import time_pipeline
from kinpose.device.calibration import calibration_from_json, calibration_to_json
from kinpose.device.frame import Frame
from kinpose.inference.backends.base import InferenceBackend
from kinpose.inference.backends.factory import create_backend
from kinpose.inference.backends.torch_backend import TorchBackend
from kinpose.inference.config import (
    DetectorParameters,
    Device,
    Mode,
    ModelConfig,
    PipelineOptions,
    RefinerName,
)
from kinpose.inference.detection.detector import decode_poses
from kinpose.inference.detection.fusion_runner import FusionRunner
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.pipeline import Pipeline

PERSON_COUNT = 6
FRAME_COUNT = 45
TARGET_LIVE_MS = 5
TARGET_PAPER_RATE_HZ = 200
TARGET_PAPER_SPEEDUP = 2  # over float32
PAPER_SIZE = 640, 640


def save_frames(path: Path) -> None:
    from peers import simulated

    frames = simulated(PERSON_COUNT, FRAME_COUNT)
    np.savez_compressed(
        path,
        *(cv2.imencode(".jpg", frame.colour)[1] for frame in frames),
        depth=[frame.depth for frame in frames],
        calibration=json.dumps(calibration_to_json(frames[0].calibration)),
    )


def load_frames(path: Path) -> list[Frame]:
    arrays = np.load(path)
    calibration = calibration_from_json(json.loads(arrays["calibration"].item()))
    return [
        Frame(index, index / 30, calibration, cv2.imdecode(arrays[f"arr_{index}"], 1), depth)
        for index, depth in enumerate(arrays["depth"])
    ]


def time_live(frames: list[Frame], config: ModelConfig) -> float:
    """Print the time of each stage, and return the mean milliseconds per frame."""
    models = ModelBundle(config)
    pipeline = Pipeline(models)
    for frame in frames:  # captures the graphs of every batch size that occurs
        pipeline.process_frame(frame)
    timing = time_pipeline(models, frames, Mode.RGBD, PipelineOptions())
    print(f"live, {models.description}: {timing.pipeline.mean_ms:.1f} ms, {timing.people} people")
    for stage, times in timing.stages.items():
        print(f"  {stage}: {times.mean_ms:.2f} ms; median {times.median_ms:.2f} in {times.runs}")
    return timing.pipeline.mean_ms


def time_paper(frames: list[Frame], weights: Path, backend: InferenceBackend) -> float:
    """Return frames per second of the fusion network with decoding."""
    fusion = FusionRunner(weights, backend)
    camera = frames[0].calibration.camera.resized(*PAPER_SIZE)
    seconds = []
    for frame in frames:
        inputs = FrameInputs.from_frame(frame, Mode.RGBD, camera)
        inputs = replace(inputs, camera=camera, colour=cv2.resize(frame.colour, PAPER_SIZE))
        start = time.perf_counter()
        decode_poses(fusion.predict_maps(inputs), inputs, DetectorParameters())
        seconds.append(time.perf_counter() - start)
    return 1 / np.mean(seconds[1:])  # the first compiles


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("frames", type=Path)
    parser.add_argument("--paper", type=Path)
    parser.add_argument("--device", type=Device, default=Device.CUDA)
    parser.add_argument("--refiner", type=RefinerName, default=RefinerName.SMALL)
    arguments = parser.parse_args()
    if not arguments.frames.exists():
        save_frames(arguments.frames)
    sequence = load_frames(arguments.frames)
    live_config = ModelConfig(refiner=arguments.refiner, device=arguments.device)
    is_met = time_live(sequence, live_config) <= TARGET_LIVE_MS
    if arguments.paper:
        rate_hz = time_paper(sequence, arguments.paper, create_backend(arguments.device))
        float32_hz = time_paper(
            sequence, arguments.paper, TorchBackend(arguments.device, "float32")
        )
        print(f"paper at 640×640: {rate_hz:.1f} frames/s, {rate_hz / float32_hz:.2f}× float32")
        is_met &= rate_hz >= max(TARGET_PAPER_SPEEDUP * float32_hz, TARGET_PAPER_RATE_HZ)
    sys.exit(0 if is_met else "A target was missed.")

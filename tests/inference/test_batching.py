"""The number of network calls in a frame does not grow with the number of people."""

from collections import Counter

import numpy as np
import pytest

from kinpose.device.calibration import PinholeCalibration
from kinpose.device.camera import Camera
from kinpose.device.frame import Frame
from kinpose.inference.backends.factory import create_backend
from kinpose.inference.config import Device, Mode, ModelConfig, PipelineOptions, RefinerName
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.pipeline import Pipeline
from kinpose.models.skeleton import PELVIS

STRIP_WIDTH = 480
CAMERA = Camera(1920, 1080, 1060, 1060, 959.5, 539.5)


class CountingBackend:
    def __init__(self):
        self._backend = create_backend(Device.CPU)
        self.description = self._backend.description
        self.calls = Counter()

    def compile_module(self, spec, examples):
        return self._count_calls(spec.weights.stem, self._backend.compile_module(spec, examples))

    def load_tflite(self, path, output_indices):
        return self._count_calls(path.stem, self._backend.load_tflite(path, output_indices))

    def _count_calls(self, name, network):
        def run(*inputs):
            self.calls[name] += 1
            return network(*inputs)

        return run


@pytest.fixture(scope="module")
def backend():
    return CountingBackend()


@pytest.fixture(scope="module")
def models(backend):
    return ModelBundle(ModelConfig(refiner=RefinerName.SMALL), backend)


@pytest.fixture(scope="module")
def count_calls(networks, demo_frames, backend):
    """Count the calls of a keyframe and of the next frame, with copies of one demo person."""
    frame = demo_frames[29]
    people = Pipeline(networks).process_frame(frame).people
    left = int(max(person.pixels[PELVIS, 0] for person in people)) - STRIP_WIDTH // 2
    images = frame.colour, frame.calibration.align(frame.depth, CAMERA.size)

    def count_calls(models, person_count, mode, options=None):
        colour, depth = (np.zeros_like(image) for image in images)
        for image, source in zip((colour, depth), images, strict=True):
            strips = [source[:, left : left + STRIP_WIDTH]] * person_count
            image[:, : STRIP_WIDTH * person_count] = np.hstack(strips)
        pipeline = Pipeline(models, options)
        calls = []
        for index in range(2):
            backend.calls.clear()
            tiled = Frame(index, index / 30, PinholeCalibration(CAMERA, 1), colour, depth)
            assert len(pipeline.process_frame(tiled, mode).people) == person_count
            calls.append(dict(backend.calls))
        return calls

    return count_calls


@pytest.mark.parametrize("person_count", [1, 4])
@pytest.mark.parametrize("mode", Mode)
def test_bodies(count_calls, models, mode, person_count):
    calls_in_3d = {"lifter": 1, "fitter": 2} if mode.uses_depth else {"lifter": 1}
    keyframe, next_frame = count_calls(models, person_count, mode)
    fusion_count = 1 if mode.uses_depth else 2  # only depth can show that nobody is very near
    assert keyframe == {"fusion-live": fusion_count, "refiner-small": 2, **calls_in_3d}
    assert next_frame == {"refiner-small": 1, **calls_in_3d}


@pytest.mark.network
def test_whole_bodies(count_calls, models):
    keyframe, _ = count_calls(models, 4, Mode.RGBD, PipelineOptions(whole_body=True))
    assert keyframe["joiner"] == 1
    assert keyframe["face_landmark"] == 2
    assert 1 <= keyframe["hand_landmark_full"] <= 3  # for eight wrists


@pytest.mark.network
def test_mediapipe_refiner(count_calls, backend):
    models = ModelBundle(ModelConfig(refiner=RefinerName.MEDIAPIPE), backend)
    keyframe, next_frame = count_calls(models, 4, Mode.RGB)
    assert keyframe == {"fusion-live": 2, "refiner-small": 2, "pose_landmark_full": 1, "lifter": 1}
    assert next_frame == {"lifter": 1}  # by optical flow

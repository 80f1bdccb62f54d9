import subprocess
import sys

import numpy as np
import pytest
from synthetic_poses import CAMERA

from kinpose.inference.backends.openvino_backend import OpenVinoBackend
from kinpose.inference.backends.torch_backend import TorchBackend
from kinpose.inference.config import DetectorParameters, Mode
from kinpose.inference.detection.detector import decode_poses
from kinpose.inference.detection.fusion_runner import FusionRunner
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.pipeline import Pipeline
from kinpose.inference.refinement.refiner import refine_poses
from kinpose.inference.refinement.rgbd_refiner import RgbdRefiner
from kinpose.models.skeleton import MAIN_JOINTS
from kinpose.models.store import FUSION_WEIGHTS, REFINER_WEIGHTS

RUN_DEMO_FRAME = """
from kinpose.device.files.demo import DemoSource
from kinpose.inference.config import Device, ModelConfig
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.pipeline import Pipeline
models = ModelBundle(ModelConfig(device=Device.CPU))
print(len(Pipeline(models).process_frame(next(DemoSource().frames())).people))
"""


def run_python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()


@pytest.mark.parametrize("size", [CAMERA.size, (224, 160)])  # one conversion serves every size
def test_openvino_fusion_maps_match_float32_torch(networks, demo_frames, size):
    frame = demo_frames[0]
    inputs = FrameInputs.from_frame(frame, Mode.RGBD, frame.calibration.camera.resized(*size))
    expected = FusionRunner(FUSION_WEIGHTS, TorchBackend("cpu", "float32")).predict_maps(inputs)
    actual = networks.fusion.predict_maps(inputs)
    assert expected.heatmaps.max() > 0.5
    assert np.abs(actual.heatmaps - expected.heatmaps).max() < 0.05
    assert np.abs(actual.fields - expected.fields).max() < 0.08


@pytest.mark.parametrize(
    "create_backend",
    [OpenVinoBackend, lambda: TorchBackend("cpu", "bfloat16")],
    ids=["openvino", "autocast"],
)
def test_16_bit_keypoints_are_not_quantised(networks, demo_frames, create_backend):
    inputs = networks.fusion.create_inputs(demo_frames[0], Mode.RGBD)
    poses = decode_poses(networks.fusion.predict_maps(inputs), inputs, DetectorParameters())
    actual, expected = (
        refine_poses(RgbdRefiner(REFINER_WEIGHTS, backend), inputs, poses)
        for backend in (create_backend(), TorchBackend("cpu", "float32"))
    )
    distances = np.linalg.norm(actual.keypoints - expected.keypoints, axis=-1)[:, MAIN_JOINTS]
    assert len(distances) >= 2
    assert np.nanmedian(distances) < 0.5  # decoding in bfloat16 would round by up to 2 pixels
    assert actual.presence == pytest.approx(expected.presence, abs=0.05)


def test_openvino_does_not_report_usage():
    code = (
        "from kinpose.inference.backends.openvino_backend import OpenVinoBackend; import sys;"
        "OpenVinoBackend(); print(sys.modules['openvino.tools.ovc'].telemetry.__module__)"
    )
    assert run_python(code)[0].endswith("telemetry_stub")


def test_inference_runs_without_openvino_or_qt():
    code = f"import sys; sys.modules.update(openvino=None, PySide6=None){RUN_DEMO_FRAME}"
    assert run_python(f"{code}print(models.description)") == ["2", "CPU, torch, float32"]


def test_a_warm_start_does_not_import_torch(networks, demo_frames):
    Pipeline(networks).process_frame(demo_frames[0])
    assert run_python(f"import sys{RUN_DEMO_FRAME}print('torch' in sys.modules)") == ["2", "False"]

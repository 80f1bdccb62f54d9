"""The CUDA backend against float32 torch on the CPU. Needs no OpenVINO, PyAV or fixtures."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from synthetic_poses import (
    CAMERA,
    draw_stick_figures,
    make_detections,
    make_inputs,
    make_standing_pose,
)

from kinpose.inference.config import Mode, ModelConfig, RefinerName
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.refinement.refiner import refine_poses
from kinpose.models.skeleton import MAIN_JOINTS
from kinpose.models.wholebody.points import BODY, POINTS

pytestmark = pytest.mark.gpu

BODIES = np.array([make_standing_pose(x, 3 + x / 4) for x in (-1.8, -0.6, 0.6, 1.8)])
COLOUR, DEPTH = draw_stick_figures(*BODIES)
INPUTS = {
    Mode.RGBD: make_inputs(COLOUR, DEPTH),
    Mode.RGB: make_inputs(COLOUR),
    Mode.DEPTH: make_inputs(depth=DEPTH),
}


@pytest.fixture(scope="module")
def bundles():
    """The models on CUDA, and on the CPU."""
    from kinpose.inference.backends.torch_backend import TorchBackend

    backends = TorchBackend("cuda", "float16"), TorchBackend("cpu", "float32")
    return [ModelBundle(ModelConfig(refiner=RefinerName.SMALL), backend) for backend in backends]


@pytest.mark.parametrize("mode", Mode)
def test_fusion_maps_match(bundles, mode):
    actual, expected = (models.fusion.predict_maps(INPUTS[mode]) for models in bundles)
    # As a ratio, because stick figures give low peaks.
    assert np.abs(np.log((actual.heatmaps + 1e-4) / (expected.heatmaps + 1e-4))).max() < 0.2
    assert np.abs(actual.fields - expected.fields).max() < 0.05


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize("person_count", [4, 3, 1])  # 3 is padded with a stale fourth crop
def test_refined_poses_match(bundles, mode, person_count):
    poses = make_detections(*BODIES[-person_count:])
    actual, expected = (refine_poses(models.refiner, INPUTS[mode], poses) for models in bundles)
    distances = np.linalg.norm(actual.keypoints - expected.keypoints, axis=-1)[:, MAIN_JOINTS]
    assert np.nanmedian(distances, axis=1).max() < 0.1
    assert actual.presence == pytest.approx(expected.presence, abs=0.03)


@pytest.mark.parametrize("person_count", [4, 3, 1])
def test_lifted_and_fitted_poses_match(bundles, person_count):
    poses = make_detections(*BODIES[-person_count:])
    unknown = np.full_like(BODIES[-person_count:], np.nan)
    positions = []
    for models in bundles:
        lifted = models.lifter.lift_poses(CAMERA.rays(poses.keypoints), poses.scores)
        fitted, has_depth = models.fitter.fit_poses(
            lifted, CAMERA, DEPTH, unknown[:, 0, 0], unknown
        )
        assert has_depth.all()
        positions.append(np.array([lifted.positions, fitted.positions]))
    assert np.abs(positions[0] - positions[1]).mean() < 0.001


def test_joined_points_match(bundles):
    plane = np.full((3, len(POINTS), 2), np.nan)
    plane[:, : len(BODY)] = BODIES[:3, BODY, :2] / BODIES[:3, BODY, 2:]
    scores = np.where(np.isnan(plane[..., 0]), 0, 0.8)
    actual, expected = (models.joiner.join_parts(BODIES[:3], plane, scores) for models in bundles)
    assert actual[0] == pytest.approx(expected[0], abs=1e-3)


def test_results_survive_later_calls_and_a_capture_on_another_thread(bundles):
    fusion = bundles[0].fusion
    first = fusion.predict_maps(INPUTS[Mode.RGB])
    expected = first.heatmaps.copy()
    fusion.predict_maps(replace(INPUTS[Mode.RGB], colour=np.zeros_like(COLOUR)))
    assert np.array_equal(first.heatmaps, expected)
    with ThreadPoolExecutor(1) as executor:
        capture = executor.submit(fusion.prepare_mode, Mode.RGBD, (288, 384))
        while not capture.done():
            assert np.allclose(fusion.predict_maps(INPUTS[Mode.RGB]).heatmaps, expected, atol=1e-3)
        capture.result()

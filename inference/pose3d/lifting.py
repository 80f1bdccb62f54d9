"""Lifts keypoints to 3D, and positions each pose where a person of standard height would be."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinpose.inference.backends.base import InferenceBackend, create_module_spec
from kinpose.models.lifter.encoding import Encoder
from kinpose.models.lifter.settings import Encoding
from kinpose.models.lifter.view import FEATURE_COUNT, View
from kinpose.models.skeleton import JOINTS
from kinpose.models.store import expecting, read_settings, read_tensor

MIN_DISTANCE_M = 0.3
MAX_KEYPOINT_SCORE = 0.97  # as in training; a score of 1 stands for an exact label


@dataclass(frozen=True, slots=True)
class LiftedPoses:
    """N people of standard height."""

    positions: np.ndarray  # (N, J, 3) metres in the camera's axes, with every joint filled in
    scores: np.ndarray  # (N, J); a joint with a score lies on its keypoint's ray


class PoseLifter:
    """Runs MöbiusGCN with PerturbPE."""

    def __init__(self, weights: Path, backend: InferenceBackend) -> None:
        with expecting("Lifter", weights):
            encoding = Encoding(read_settings(weights)["encoding"])
            self._encode_edges = Encoder(read_tensor(weights, "stack.vectors"), encoding)
        examples = [
            np.zeros((1, len(JOINTS), width), np.float32) for width in (FEATURE_COUNT, len(JOINTS))
        ]
        spec = create_module_spec(weights, "lifter.network.Lifter")
        self._network = backend.compile_module(spec, examples)

    def lift_poses(
        self, rays: np.ndarray, scores: np.ndarray, has_edge: np.ndarray | bool = True
    ) -> LiftedPoses:
        """Lift N people in one network call.

        Args:
            rays: (N, J, 3) points at z = 1; NaN for missing keypoints, which lose their edges.
            scores: (N, J) keypoint scores.
            has_edge: (N, bones) removes further edges from the positional encoding.
        """
        view = View.of(rays, scores)
        (poses,) = self._network(view.features, self._encode_edges(view.edges & has_edge))
        return LiftedPoses(solve_root_translation(view.to_camera(poses), rays, scores), scores)


def solve_root_translation(poses: np.ndarray, rays: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Translate (N, J, 3) poses to fit their `rays`, then move each scored joint onto its ray."""
    plane = np.where(np.isnan(rays), 0, rays)[..., :2]
    weights = scores[:, None] / scores.sum(axis=1)[:, None, None]
    # At pelvis position t, joint p fits its ray r when p.xy - r·p.z + t.xy = r·t.z.
    flattened = poses[..., :2] - plane * poses[..., 2:]
    ray_variance, pose_variance = (
        weights @ np.square(points - weights @ points).sum(axis=-1, keepdims=True)
        for points in (plane, flattened)
    )
    z = np.sqrt(pose_variance / (ray_variance + 1e-12))
    positions = poses + np.concatenate([weights @ (plane * z - flattened), z], axis=-1)
    positions[..., 2] = np.maximum(positions[..., 2], MIN_DISTANCE_M)
    return np.where(scores[..., None] > 0, rays * positions[..., 2:], positions)

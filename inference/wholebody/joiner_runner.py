"""Runs the graph head, which joins the body, hands and face into one skeleton."""

from pathlib import Path

import numpy as np

from kinpose.inference.backends.base import InferenceBackend, create_module_spec
from kinpose.models.skeleton import JOINTS
from kinpose.models.wholebody.points import FACE_POINTS, HANDS, POINTS, SMALL_TOES
from kinpose.models.wholebody.windows import IS_BODY, Windows

# Of the median point of a hand or face. Smaller corrections harm as many points as they improve.
_MIN_CORRECTION_M = 0.04


class JoinerRunner:
    def __init__(self, weights: Path, backend: InferenceBackend) -> None:
        bodies = np.random.default_rng(0).normal((0, 0, 3), 0.3, (1, len(JOINTS), 3))
        examples = Windows(bodies).inputs(np.zeros((1, len(POINTS), 2)), np.zeros((1, len(POINTS))))
        spec = create_module_spec(weights, "wholebody.joiner.Joiner")
        self._network = backend.compile_module(spec, examples)

    def join_parts(
        self, bodies: np.ndarray, plane: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fill in missing points, and replace implausible hands and faces.

        Args:
            bodies: (N, J, 3) metres.
            plane: (N, POINTS, 2) x/z and y/z of the landmarks.
            scores: (N, POINTS); 0 for missing landmarks.

        Returns:
            The new `plane` and `scores`, which are 0 for points that the graph head supplied.
        """
        windows = Windows(bodies)
        coordinates, features = windows.inputs(plane, scores)
        (joined,) = self._network(coordinates, features)
        corrections_m = np.linalg.norm((joined - coordinates) * windows.metres, axis=-1)
        scores = scores.copy()
        for part in (FACE_POINTS, *HANDS):
            scores[np.median(corrections_m[:, part], axis=1) > _MIN_CORRECTION_M, part] = 0
        is_kept = (scores > 0) | IS_BODY  # the lifter and the fitter infer the body better
        is_kept[:, SMALL_TOES] = scores[:, SMALL_TOES] > 0
        return np.where(is_kept[..., None], plane, windows.plane(joined)), scores

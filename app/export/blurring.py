"""Makes the heads of the people who were found unrecognisable."""

import cv2
import numpy as np

from kinpose.app.export.motion import Motion
from kinpose.models.skeleton import FACE, HEAD, NECK, PELVIS

_HOLD_S = 0.7  # before and after each sighting: newcomers are reported late, and some frames miss
_RADIUS_M, _RADIUS_IN_NECKS = 0.2, 1.1
_GROWTH_PER_S = 2.0  # of the radius, since they may have moved
_CELLS = 5  # of the blur, across a head


class FaceBlur:
    def __init__(self, everyone: Motion) -> None:
        rows, pixels = everyone.rows, everyone.rows["pixels"]
        neck, spine = pixels[:, NECK], pixels[:, NECK] - pixels[:, PELVIS]
        # The face and the head, and where the trunk says that the head is, in case they are wrong.
        head = np.concatenate([pixels[:, [HEAD, *FACE]], (neck + 0.4 * spine)[:, None]], axis=1)
        head[:, 0] = np.where(np.isnan(head).all(axis=1), neck, head[:, 0])
        distances = np.fmin.reduce(rows["positions"][..., 2], axis=1)
        by_neck = _RADIUS_IN_NECKS * np.linalg.norm(pixels[:, HEAD] - neck, axis=1)
        self._radii = np.fmax(_RADIUS_M * everyone.about.camera.fx / distances, by_neck)
        self._corners = np.stack([np.fmin.reduce(head, axis=1), np.fmax.reduce(head, axis=1)], 1)
        is_usable = np.isfinite(self._corners).all(axis=(1, 2))
        self._radii, self._corners = self._radii[is_usable], self._corners[is_usable]
        self._times, self._ids = everyone.times[rows["moment"]][is_usable], rows["id"][is_usable]

    def __call__(self, image: np.ndarray, time: float) -> None:
        """In place. Someone missing from this frame is blurred where they were last and next."""
        nearby = np.arange(*np.searchsorted(self._times, (time - _HOLD_S, time + _HOLD_S)))
        for person in np.unique(self._ids[nearby]):
            own = nearby[self._ids[nearby] == person]
            before, after = own[self._times[own] <= time], own[self._times[own] >= time]
            for row in {*before[-1:], *after[:1]}:
                radius = self._radii[row] * (1 + _GROWTH_PER_S * abs(self._times[row] - time))
                corners = self._corners[row] + [[-0.75 * radius], [0.75 * radius]]
                (left, top), (right, bottom) = corners.clip(0).astype(int)
                _blur(image[top:bottom, left:right], 2 * self._radii[row] / _CELLS)


def _blur(patch: np.ndarray, cell: float) -> None:
    """Through so few samples that it cannot be undone."""
    if patch.size:
        size = patch.shape[1::-1]
        few = cv2.resize(
            patch, [max(round(side / cell), 1) for side in size], None, 0, 0, cv2.INTER_AREA
        )
        patch[:] = cv2.resize(few, size, interpolation=cv2.INTER_CUBIC)

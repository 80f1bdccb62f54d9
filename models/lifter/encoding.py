"""PerturbPE: the part of a skeleton's Laplacian eigenvectors that survives losing further edges."""

from functools import lru_cache

import numpy as np

from kinpose.models.lifter.settings import Encoding
from kinpose.models.skeleton import BONES, JOINTS

_SAME_EIGENVALUE = 1e-8
_DRAWS = 8  # κ
_EDGES_CUT = 2
_IDENTITY = np.eye(len(JOINTS))


def laplacian(edges: np.ndarray) -> np.ndarray:
    """The normalised Laplacian of (n, 2) edges between JOINTS. An isolated joint has a zero row."""
    adjacency = np.zeros((len(JOINTS), len(JOINTS)))
    adjacency[edges[:, 0], edges[:, 1]] = adjacency[edges[:, 1], edges[:, 0]] = 1
    degree = adjacency.sum(axis=1)
    scale = 1 / np.sqrt(np.maximum(degree, 1))
    return np.diag(degree > 0) - scale[:, None] * adjacency * scale


def _groups(values: np.ndarray) -> np.ndarray:
    """Numbers sorted eigenvalues so that equal ones share a number."""
    return np.cumsum(np.diff(values, prepend=values[0]) > _SAME_EIGENVALUE)


def perturbed(values: np.ndarray, vectors: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Unit eigenvectors after each change is added, to first order (Rayleigh-Schrödinger)."""
    groups = _groups(values)
    is_same = groups == groups[:, None]
    # Any basis spans a repeated eigenvalue; only the one that diagonalises the change varies
    # smoothly with it. Offsets keep the groups apart, so that one call solves them all.
    within = vectors.T @ changes @ vectors * is_same
    offsets = np.diag(groups) * (2 * np.linalg.norm(within) + 1e-12)
    vectors = vectors @ np.linalg.eigh(within + offsets).eigenvectors
    gaps = np.where(is_same, np.inf, values - values[:, None])
    vectors += vectors @ (vectors.mT @ changes @ vectors / gaps)
    return vectors / np.linalg.norm(vectors, axis=-2, keepdims=True)


class Encoder:
    """Encodings aligned to `reference`, the intact skeleton's eigenvectors."""

    def __init__(self, reference: np.ndarray, kind: Encoding = Encoding.PERTURBED) -> None:
        self._reference, self._kind = reference.astype(np.float64), kind
        self._cached = lru_cache(maxsize=8192)(self._compute)

    def __call__(self, present: np.ndarray) -> np.ndarray:
        """(n, bones) flags of the edges that were observed, to (n, joints, joints) encodings."""
        return np.stack([self._cached(flags.tobytes()) for flags in present])

    def _compute(self, flags: bytes) -> np.ndarray:
        if self._kind is Encoding.NONE:
            return np.zeros_like(self._reference, np.float32)
        edges = BONES[np.frombuffer(flags, bool)]
        observed = laplacian(edges)
        values, vectors = np.linalg.eigh(observed)
        draws = vectors[None]
        if self._kind is Encoding.PERTURBED:
            rng = np.random.default_rng(list(flags))  # the same graph always gets the same draws
            cut = [laplacian(rng.permutation(edges)[_EDGES_CUT:]) for _ in range(_DRAWS)]
            draws = perturbed(values, vectors, cut - observed)
        # Orthogonal Procrustes within each group; for a single vector it chooses the sign.
        groups = _groups(values)
        overlap = draws.mT @ self._reference * (groups == groups[:, None])
        left, _, right = np.linalg.svd(overlap + 1e-6 * _IDENTITY)
        return (draws @ left @ right).mean(axis=0).astype(np.float32)

"""Human bodies baked from the anny model, and their skinning."""

from dataclasses import dataclass

import numba
import numpy as np

from kinpose.models.skeleton import HEAD, JOINTS, indices, with_midpoints
from kinpose.training.simulator.rig import BONE_NAMES, PARENTS, to_neutral

_BONES_PER_POINT = 4
Z_UP_TO_Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32)


@dataclass(frozen=True, slots=True)
class Skin:
    """Points at rest, and the bones that carry them."""

    points: np.ndarray  # (n, 3)
    bones: np.ndarray  # (n, 4) indices
    weights: np.ndarray  # (n, 4), summing to 1

    @classmethod
    def from_dense(cls, points: np.ndarray, weights: np.ndarray) -> Skin:
        """Keeps the strongest of (n, all bones) weights."""
        strongest = np.argsort(-weights, axis=1)[:, :_BONES_PER_POINT]
        kept = np.take_along_axis(weights, strongest, 1)
        kept /= kept.sum(1, keepdims=True)
        return cls(points.astype(np.float32), strongest.astype(np.uint8), kept.astype(np.float32))

    def posed(self, transforms: np.ndarray) -> np.ndarray:
        return blend(self.points, self.bones, self.weights, transforms, 1.0)


@dataclass(frozen=True, slots=True)
class Body:
    surface: Skin
    joints: Skin
    faces: np.ndarray  # (n, 3), anticlockwise from outside
    heads: np.ndarray  # (bones, 3) where each bone starts, at rest
    neutral: np.ndarray  # (bones, 3, 3) from rest to the neutral stance

    @property
    def height(self) -> float:
        return float(np.ptp(self.surface.points[:, 1]))

    def joints_at(self, transforms: np.ndarray) -> np.ndarray:
        # Skinned like the rest, neck and pelvis would swing with the limbs and leave their middles.
        return with_midpoints(self.joints.posed(transforms))

    def transforms(self, pose: np.ndarray) -> np.ndarray:
        """(bones, 3, 4) from rest to `pose`, with the hips at the origin."""
        return _chain(pose @ self.neutral, self.heads, PARENTS)


@numba.njit(cache=True)
def _chain(rotations: np.ndarray, heads: np.ndarray, parents: np.ndarray) -> np.ndarray:
    transforms = np.zeros((len(heads), 3, 4), np.float32)
    for bone, parent in enumerate(parents):
        for axis in range(3):
            head = (transforms[parent, axis, :3] * heads[bone]).sum() + transforms[parent, axis, 3]
            transforms[bone, axis, :3] = rotations[bone, axis]
            transforms[bone, axis, 3] = head - (rotations[bone, axis] * heads[bone]).sum()
    return transforms


@numba.njit(cache=True, fastmath=True)
def blend(
    vectors: np.ndarray, bones: np.ndarray, weights: np.ndarray, transforms: np.ndarray, w: float
) -> np.ndarray:
    """Linear blend skinning. `w` is 1 for points and 0 for directions."""
    moved = np.zeros_like(vectors)
    for point in range(len(vectors)):
        x, y, z = vectors[point, 0], vectors[point, 1], vectors[point, 2]
        for slot in range(_BONES_PER_POINT):
            weight, bone = weights[point, slot], bones[point, slot]
            if weight < 1e-3:
                break
            for axis in range(3):
                moved[point, axis] += weight * (
                    transforms[bone, axis, 0] * x
                    + transforms[bone, axis, 1] * y
                    + transforms[bone, axis, 2] * z
                    + transforms[bone, axis, 3] * np.float32(w)
                )
    return moved


def bake_bodies(count: int, seed: int = 0) -> dict[str, np.ndarray]:
    """Arrays for `bodies_from`: children to large adults. Loading anny takes about a minute."""
    import anny
    import torch

    model = anny.Anny(rig="cmu_mb")
    rng = np.random.default_rng(seed)
    shapes = {name: rng.beta(2, 2, count) for name in model.phenotype_labels}
    shapes["gender"] = rng.beta(0.5, 0.5, count)
    shapes["height"] = rng.uniform(0.15, 0.6, count)
    shapes["weight"] = rng.uniform(0.1, 1, count)
    is_child = rng.random(count) < 0.1
    shapes["age"] = np.where(is_child, rng.uniform(0.25, 0.5, count), rng.uniform(0.6, 1, count))
    rest = model(phenotype_kwargs={name: torch.tensor(value) for name, value in shapes.items()})

    # Fingers and other bones outside our rig move with their nearest ancestor in it.
    owners: list[int] = []
    for name, parent in zip(model.bone_labels, model.bone_parents, strict=True):
        owners.append(BONE_NAMES.index(name) if name in BONE_NAMES else owners[parent])
    weights = np.zeros((len(model.template_vertices), len(BONE_NAMES)))
    carriers = np.take(owners, model.vertex_bone_indices.numpy())
    np.add.at(
        weights, (np.arange(len(weights))[:, None], carriers), model.vertex_bone_weights.numpy()
    )

    names = [name for name in JOINTS if name not in ("head", "neck", "pelvis")]
    regressor = np.zeros((len(JOINTS), len(weights)))
    regressor[indices(*names)] = anny.KeypointsRegressor.coco(model, names).regression_weights
    regressor[HEAD] = np.average(regressor[indices("*_ear", "*_eye")], 0, (3, 3, 1, 1))

    ours = [model.bone_labels.index(name) for name in BONE_NAMES]
    return {
        "vertices": rest["rest_vertices"].float().numpy() @ Z_UP_TO_Y_UP,
        "heads": rest["rest_bone_heads"][:, ours].float().numpy() @ Z_UP_TO_Y_UP,
        "faces": model.faces.numpy().astype(np.int32),
        "weights": weights,
        "regressor": with_midpoints(regressor),
    }


def bodies_from(bank: dict[str, np.ndarray]) -> list[Body]:
    surface = Skin.from_dense(bank["vertices"][0], bank["weights"])
    joint_weights = bank["regressor"] @ bank["weights"]
    return [
        Body(
            Skin(vertices, surface.bones, surface.weights),
            Skin.from_dense(bank["regressor"] @ vertices, joint_weights),
            bank["faces"],
            heads,
            to_neutral(heads),
        )
        for vertices, heads in zip(bank["vertices"], bank["heads"], strict=True)
    ]

"""The paper's equations, written out cell by cell."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kinpose.models.fusion.layout import LIVE, OPENPOSE
from kinpose.models.fusion.network import Stages
from kinpose.models.skeleton import indices
from kinpose.training.fusion.losses import compute_paper_losses
from kinpose.training.fusion.targets import LIVE_TARGETS, PAPER_TARGETS

ROWS, COLUMNS = 6, 8


def on_limb(p, start, end):
    """Equations 7 to 10, with the Euclidean norm."""
    length = np.linalg.norm(end - start)
    v = (end - start) / length
    is_on = 0 <= v @ (p - start) <= length and abs(np.array([-v[1], v[0]]) @ (p - end)) <= 1
    return v if is_on else None


@given(st.integers(0, 1000))
def test_targets_follow_equations_5_to_11(seed):
    cells = np.random.default_rng(seed).uniform(-1, 8, (3, 26, 2))
    arguments = torch.from_numpy(cells[None]), torch.ones(1, 3, 26, dtype=bool), (ROWS, COLUMNS)
    fields = PAPER_TARGETS.render_fields(*arguments)[0].numpy()
    heatmaps = PAPER_TARGETS.render_heatmaps(*arguments)[0].numpy()
    joint, limb = seed % 18, seed % 19
    for y, x in product(range(ROWS), range(COLUMNS)):
        p = np.array([x, y])
        peak = max(np.exp(-np.sum((p - person[joint]) ** 2) / 3**2) for person in cells)
        vectors = [on_limb(p, *person[OPENPOSE.limbs[limb]]) for person in cells]
        vectors = [v for v in vectors if v is not None] or [np.zeros(2)]
        assert heatmaps[joint, y, x] == pytest.approx(peak, abs=1e-6)
        assert fields[2 * limb : 2 * limb + 2, y, x] == pytest.approx(np.mean(vectors, 0), abs=1e-6)
    assert heatmaps[18] == pytest.approx(1 - heatmaps[:18].max(axis=0))


def test_the_loss_follows_equations_3_and_4():
    torch.manual_seed(0)
    shapes = {"field": (1, 38, 2, 2), "heatmap": (1, 19, 2, 2)}
    batch = {f"{kind}s": torch.rand(shape) for kind, shape in shapes.items()}
    batch |= {f"{kind}_masks": torch.rand(shape).round() for kind, shape in shapes.items()}
    batch["depth_masks"] = batch["heatmap_masks"]
    kinds = [("field", 6), ("heatmap", 6), ("heatmap", 3)]
    stages = Stages(*([torch.rand(shapes[kind]) for _ in range(count)] for kind, count in kinds))
    expected = sum(
        (output[cell] - batch[f"{kind}s"][cell]) ** 2
        for (kind, _), outputs in zip(kinds, stages, strict=True)
        for output in outputs
        for cell in np.ndindex(shapes[kind])
        if batch[f"{kind}_masks"][cell]
    )
    assert sum(compute_paper_losses(stages, batch).values()).item() == pytest.approx(
        expected.item(), rel=1e-5
    )


def test_an_unknown_joint_is_masked_only_inside_its_box():
    wrist, knee = indices("left_wrist", "left_knee")
    is_unknown = torch.zeros(1, 1, 26, dtype=bool)
    is_unknown[..., wrist] = True
    boxes = torch.tensor([[[(2.0, 1), (4, 3)]]])
    field_masks, heatmap_masks = LIVE_TARGETS.render_masks(boxes, is_unknown, (ROWS, COLUMNS))
    expected = torch.ones(ROWS, COLUMNS, dtype=bool)
    expected[1:4, 2:5] = False
    assert torch.equal(heatmap_masks[0, wrist], expected)
    assert heatmap_masks[0, knee].all()
    is_limb_masked = ~field_masks[0, ::2, 2, 3]
    assert is_limb_masked.tolist() == (LIVE.limbs == wrist).any(axis=1).tolist()

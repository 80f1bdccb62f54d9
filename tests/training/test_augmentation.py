"""Augmented images must still agree with their labels."""

import cv2
import numpy as np
import pytest
import torch
from coco_sample import write_coco
from hypothesis import given
from hypothesis import strategies as st

from kinpose.app.cli.data import open_data
from kinpose.inference.config import Mode
from kinpose.models.fusion.inputs import MobileNetInputs, VggInputs
from kinpose.models.refiner.preprocessing import NO_DEPTH, PADDING_BGR
from kinpose.models.skeleton import TRUNK, indices
from kinpose.training.augmentation.geometry import CropTransform, sample_bilinear
from kinpose.training.data.corpus import Corpus
from kinpose.training.fusion.augmentation import create_scene_batch
from kinpose.training.fusion.targets import LIVE_TARGETS
from kinpose.training.refiner.augmentation import create_person_batch
from kinpose.training.refiner.task import REFINER_CANVAS
from kinpose.training.samples.batch_plan import RowGroup
from kinpose.training.samples.sample_stream import SampleStream
from kinpose.training.samples.sources import create_sources

WRISTS = indices("*_wrist")


def draw_samples(data, mode, row_count):
    torch.manual_seed(0)
    (source,) = create_sources([data], REFINER_CANVAS, seed=0)
    stream = SampleStream([RowGroup(source, mode, row_count)], REFINER_CANVAS, torch.device("cpu"))
    return next(stream.iter_batches([0], worker_count=0))


@pytest.fixture
def photos(tmp_path):
    return open_data(str(write_coco(tmp_path / "coco")))


def locate_red_discs(colour):
    """Return the centre of each image's red pixels, or NaN if it has none."""
    red = colour[..., 2]
    is_red = (red > 1.6 * colour[..., :2].amax(-1)) & (red > 100)
    return torch.stack(
        [
            mask.nonzero().flip(1).float().median(0).values
            if mask.sum() > 20
            else torch.full((2,), torch.nan)
            for mask in is_red
        ]
    )


@given(st.integers(0, 1000))
def test_warp_equals_opencv(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(5, 30, 2).tolist()
    image = rng.random((height, width, 3), np.float32)
    stored = torch.zeros(1, 900, 3)
    stored[0, : width * height] = torch.from_numpy(image).reshape(-1, 3)
    rotation = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2]
    rotation[0] *= rng.choice([-1, 1])
    transform = CropTransform(
        torch.tensor(rotation[None]).float(),
        torch.tensor([rng.uniform(0.5, 3)]),
        torch.tensor(rng.uniform(0, 10, (1, 2))).float(),
        (16, 12),
    )
    points = torch.tensor([[(0.0, 0), (9, 0), (0, 9)]])
    warp = cv2.getAffineTransform(points[0].numpy(), transform.transform_points(points)[0].numpy())
    expected = cv2.warpAffine(image, warp, (16, 12), borderMode=cv2.BORDER_REPLICATE)
    sizes = torch.tensor([[width, height]])
    actual = sample_bilinear(stored, sizes, transform.compute_source_pixels())[0]
    assert actual.numpy() == pytest.approx(expected, abs=0.03)


def test_person_crops_keep_the_wrist_on_its_marker_and_swap_sides_when_flipped(photos):
    batch = create_person_batch(draw_samples(photos, Mode.RGB, 48))
    discs = locate_red_discs(batch["colour"])
    errors, sides = (batch["keypoints"][:, WRISTS] - discs[:, None]).norm(dim=-1).min(1)
    is_scored = discs[:, 0].isfinite() & batch["is_visible"][:, WRISTS].all(1)
    assert is_scored.sum() > 15
    assert errors[is_scored].median() < 1
    assert set(sides[is_scored].tolist()) == {0, 1}

    # The person faces the camera, so their left is clockwise from their head, flipped or not.
    left, right, neck, pelvis = batch["keypoints"][:, indices("*_hip", "neck", "pelvis")].unbind(1)
    assert (torch.stack([neck - pelvis, left - right], 1).det() > 0).all()


def test_scene_heatmaps_peak_on_the_marker(photos):
    batch = create_scene_batch(draw_samples(photos, Mode.RGB, 24), (128, 160), LIVE_TARGETS)
    discs = locate_red_discs(batch["colour"])
    is_scored = discs[:, 0].isfinite()
    columns, rows = (discs[is_scored] // 8).long().T
    assert is_scored.sum() > 8
    assert batch["heatmaps"][:, WRISTS].amax(1)[is_scored, rows, columns].median() > 0.7


def test_a_picture_on_a_plane_is_a_person_only_without_depth():
    corpus = Corpus(held_out=True)
    samples = draw_samples(corpus, Mode.RGBD, 8)
    samples["is_flat"][:] = True
    batch = create_person_batch(samples)
    assert not batch["is_inside"].any()
    assert batch["has_score"].all()
    samples["uses_depth"][:] = False
    batch = create_person_batch(samples)
    assert batch["is_inside"].any()
    assert (batch["depth"] == NO_DEPTH).all()


def test_visible_joints_lie_just_behind_the_depth_crop():
    batch = create_person_batch(draw_samples(Corpus(held_out=True), Mode.DEPTH, 32))
    rows, joints = batch["is_visible"][:, TRUNK].nonzero().T
    x, y = batch["keypoints"][:, TRUNK][rows, joints].round().long().T
    surfaces = batch["depth"][rows, y, x]
    covers = (batch["depth_offsets"][:, TRUNK][rows, joints] - surfaces)[surfaces < NO_DEPTH]
    assert len(covers) > 50
    assert ((covers > 0) & (covers < 0.25)).float().mean() > 0.9
    assert (batch["colour"] == torch.tensor(PADDING_BGR)).all()


@pytest.mark.parametrize("family", [MobileNetInputs(), VggInputs()])
def test_training_and_inference_encode_images_alike(family):
    rng = np.random.default_rng(0)
    colour = rng.integers(0, 256, (6, 7, 3), np.uint8)
    depth = rng.uniform(-2, 9, (6, 7)).clip(0).astype(np.float32)
    for encode, image in ((family.encode_colour, colour), (family.encode_depth, depth)):
        assert encode(image).dtype == np.float32
        batched = encode(torch.from_numpy(image)[None], torch)
        assert batched[0].numpy() == pytest.approx(encode(image), abs=1e-5)

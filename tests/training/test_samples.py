"""From COCO's files to pools and batch plans."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from coco_sample import LEFT_BIG_TOE, write_coco

from kinpose.app.cli.data import open_data
from kinpose.inference.config import Mode
from kinpose.models.errors import TrainingError
from kinpose.models.skeleton import JOINTS
from kinpose.training.data.labels import JointState
from kinpose.training.samples.batch_plan import plan_batch
from kinpose.training.samples.photo_source import PhotoSource
from kinpose.training.samples.pool import MAX_PEOPLE, SamplePool, create_record_dtype, pack_samples
from kinpose.training.samples.sample import Canvas, Framing, Sample
from kinpose.training.samples.sample_stream import SampleStream

CANVAS = Canvas(Framing.SCENE, (64, 64))
CPU = torch.device("cpu")


class DepthSource(SimpleNamespace):
    __hash__ = object.__hash__
    is_photographic = False


@pytest.fixture
def coco(tmp_path):
    return str(write_coco(tmp_path / "coco"))


def make_sample(level, weights):
    person_count = len(weights)
    return Sample(
        colour=np.full((2, 3, 3), level, np.uint8),
        keypoints=np.zeros((person_count, len(JOINTS), 2)),
        states=np.full((person_count, len(JOINTS)), JointState.VISIBLE),
        boxes=np.arange(person_count)[:, None, None] + np.array([(0, 0), (1, 1)]),
        weights=np.array(weights, float),
    )


def make_pool(samples, capacity):
    pool = SamplePool(create_record_dtype(6, has_depth=False), capacity, CPU)
    for sample in samples:
        pool.add_records(pack_samples([sample], pool.dtype))
    return pool


def test_coco_root_gives_train2017_for_training_and_val2017_for_evaluation(coco):
    assert [photo.name for photo in open_data(coco)] == ["train2017.png"]
    assert [photo.name for photo in open_data(coco, held_out=True)] == ["val2017.png"]


def test_coco_flags_and_foot_labels_become_joint_states(coco):
    (photo,) = open_data(coco)
    person, bystander = photo.labels.get_states()
    expected = {
        "left_wrist": JointState.VISIBLE,
        "right_elbow": JointState.OCCLUDED,
        "right_ear": JointState.ABSENT,
        "neck": JointState.LOCATED,
        "left_big_toe": JointState.VISIBLE,
        "left_heel": JointState.UNKNOWN,
        "right_heel": JointState.ABSENT,
    }
    assert {name: person[JOINTS.index(name)] for name in expected} == expected
    assert tuple(photo.labels.pixels[0, JOINTS.index("left_big_toe")]) == LEFT_BIG_TOE
    assert (bystander == JointState.UNKNOWN).all()


def test_pool_draws_people_by_weight():
    torch.manual_seed(0)
    pool = make_pool([make_sample(1, [0.2, 0, 0.6]), make_sample(2, [0.2])], capacity=2)
    batch = pool.draw_samples(4000)
    left_edges = batch["boxes"][torch.arange(4000), batch["subject"], 0, 0]
    identities = 10 * batch["colour"][:, 0, 0] + left_edges
    values, counts = identities.unique(return_counts=True)
    assert values.tolist() == [10, 12, 20]
    assert (counts / 4000).tolist() == pytest.approx([0.2, 0.6, 0.2], abs=0.03)


def test_pool_keeps_the_newest_samples():
    torch.manual_seed(0)
    pool = make_pool([make_sample(level, [1]) for level in range(5)], capacity=3)
    assert pool.draw_samples(100)["colour"].unique().tolist() == [2, 3, 4]


def test_people_beyond_the_last_slot_are_masked_as_one_crowd():
    batch = make_pool([make_sample(0, [1] * 20)], capacity=1).draw_samples(1)
    assert batch["boxes"][0, -1].tolist() == [[MAX_PEOPLE - 1] * 2, [20, 20]]
    assert (batch["states"][0, -1] == JointState.UNKNOWN).all()


def test_batch_rows_are_ordered_from_colour_to_depth(coco):
    photos = PhotoSource(open_data(coco), CANVAS)
    sensor = DepthSource(mode_weights={Mode.DEPTH: 6, Mode.RGBD: 2})
    plan = plan_batch([photos, sensor], list(Mode), 40)
    assert [(group.source is photos, group.mode, group.row_count) for group in plan] == [
        (True, Mode.RGB, 20),
        (True, Mode.RGBD, 4),
        (False, Mode.RGBD, 4),
        (False, Mode.DEPTH, 12),
    ]


def test_photographs_alone_never_train_depth(coco):
    photos = PhotoSource(open_data(coco), CANVAS)
    assert [group.mode for group in plan_batch([photos], list(Mode), 20)] == [Mode.RGB]
    with pytest.raises(TrainingError, match="mode rgbd"):
        plan_batch([photos], [Mode.RGBD], 20)


def test_a_corrupt_image_is_reported(coco, tmp_path):
    plan = plan_batch([PhotoSource(open_data(coco), CANVAS)], [Mode.RGB], 2)
    (tmp_path / "coco" / "train2017" / "train2017.png").write_bytes(b"truncated")
    with pytest.raises(TrainingError, match=r"train2017\.png is damaged"):
        next(SampleStream(plan, CANVAS, CPU).iter_batches([0], worker_count=0))


def test_a_corrupt_image_is_reported_from_a_worker(coco, tmp_path):
    (tmp_path / "coco" / "train2017" / "train2017.png").write_bytes(b"truncated")
    # Forking the test process is unsafe, because other tests leave native threads in it.
    command = sys.executable, "-m", "kinpose", "train", "fusion", coco, "-o", tmp_path / "run"
    result = subprocess.run(
        [*command, "--from", "live", "--workers", "2"], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "train2017.png is damaged" in " ".join(result.stderr.split())

import json
import subprocess
import sys
from copy import copy

import cv2
import numpy as np
import pytest
import torch
from coco_sample import write_coco
from ntu_sample import write_sample

from kinpose.app.cli.data import open_data
from kinpose.app.session.reader import Session
from kinpose.app.session.truth import read_truth
from kinpose.inference.config import Mode
from kinpose.models.fitter.network import Fitter
from kinpose.models.fusion.loading import read_facts
from kinpose.models.fusion.network import FusionNetwork
from kinpose.models.lifter.network import Lifter
from kinpose.models.refiner.network import PoseRefiner
from kinpose.models.skeleton import LIMB_JOINTS, PELVIS
from kinpose.models.store import FUSION_WEIGHTS, load_weights, save_weights
from kinpose.training.data.corpus import Corpus
from kinpose.training.fitter.task import FitterTask
from kinpose.training.fusion.task import FusionModule
from kinpose.training.lifter.task import LifterTask
from kinpose.training.refiner.task import REFINER_CANVAS, RefinerModule
from kinpose.training.samples.batch_plan import plan_batch
from kinpose.training.samples.frame_source import FrameSource
from kinpose.training.samples.sample import Canvas, Framing
from kinpose.training.samples.sources import create_sources
from kinpose.training.trainer import TrainingConfig

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")
QUICK = "--crop", 64, 64, "--batch", 7


@pytest.fixture(autouse=True)
def in_a_folder_with_compiled_networks(monkeypatch, networks, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("kinpose.app.cli.data._teacher", lambda: networks)
    monkeypatch.setattr("kinpose.training.evaluation.run.ModelBundle", lambda _: networks)


def in_processes(*arguments):
    command = [sys.executable, "-m", "kinpose", *map(str, arguments), "--processes", "2"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def create_module(kind, config):
    corpus = Corpus(held_out=True)
    if kind == "lifter":
        return LifterTask(Lifter(32, 4), config, corpus)
    if kind == "fitter":
        return FitterTask(Fitter(32, 2, 32), config, corpus)
    canvas = REFINER_CANVAS if kind == "refiner" else Canvas(Framing.SCENE, (64, 64))
    plan = plan_batch(create_sources([corpus], canvas, seed=0), list(Mode), 3)
    if kind == "refiner":
        return RefinerModule(PoseRefiner(), config, plan)
    return FusionModule(FusionNetwork(16, backbone=kind), config, plan, canvas)


@pytest.mark.parametrize("kind", ["mobilenet", "vgg", "refiner", "lifter", "fitter"])
def test_a_new_network_learns_a_batch(tmp_path, kind):
    torch.manual_seed(0)
    module = create_module(kind, TrainingConfig(tmp_path, 1, 1e-3 if kind == "vgg" else 5e-3))
    batch = next(module.iter_batches(np.random.default_rng(0)))
    optimiser = module.create_optimiser()
    losses = []
    while len(losses) < 60 and not (losses and losses[-1] < 0.6 * losses[0]):
        optimiser.zero_grad()
        terms = module.compute_losses({name: copy(part) for name, part in batch.items()})
        sum(terms.values()).backward()
        optimiser.step()
        losses.append(sum(terms.values()).item())
    assert losses[-1] < 0.6 * losses[0]


def test_a_batch_that_overflows_is_skipped(tmp_path):
    task = LifterTask(Lifter(16, 3), TrainingConfig(tmp_path, 1), Corpus(held_out=True))
    batch, optimiser = next(task.iter_batches(np.random.default_rng(0))), task.create_optimiser()
    before = torch.nn.utils.parameters_to_vector(task.parameters())
    task.compute_losses(batch | {"features": batch["features"] / 0})["metres"].backward()
    optimiser.step()
    assert torch.equal(torch.nn.utils.parameters_to_vector(task.parameters()), before)


def test_training_goes_on_from_the_shipped_weights_and_resumes(small_corpus, kinpose, tmp_path):
    command = "train", "fusion", small_corpus, "-o", "run", *QUICK
    assert kinpose(*command, "--from", "live", "--steps", 2)[0] == 0
    assert kinpose(*command, "--from", "live", "--steps", 3)[0] == 0
    shipped, trained = (
        load_weights(FusionNetwork, path).branches[1][1]
        for path in (FUSION_WEIGHTS, tmp_path / "run" / "weights.safetensors")
    )
    assert trained[1].num_batches_tracked - shipped[1].num_batches_tracked == 3
    assert 0 < (trained[0].weight - shipped[0].weight).abs().max() < 0.01
    assert cv2.imread("run/samples.jpg").shape == (2 * 64, 5 * 64, 3)
    assert "cannot resume" in kinpose(*command, "--fusion", "depth")[2]


def test_refiner_trains_on_coco_with_a_teacher_and_a_worker(tmp_path):
    write_coco(tmp_path / "coco")
    initial = PoseRefiner()
    save_weights(initial, tmp_path / "initial.safetensors")
    weights = "--from", "initial.safetensors", "--teacher", "initial.safetensors"
    # A new process, because forking this one is unsafe once other tests have started threads.
    command = sys.executable, "-m", "kinpose", "train", "refiner", "coco", "-o", "run", *weights
    subprocess.run([*command, "--batch", "2", "--steps", "10", "--workers", "1"], check=True)
    trained = load_weights(PoseRefiner, tmp_path / "run" / "weights.safetensors")
    assert 1e-4 < (trained.output.weight - initial.output.weight).abs().max() < 0.01
    (log,) = tmp_path.glob("run/log/*/metrics.csv")
    assert {"teacher", "photo_oks"} <= set(log.read_text().splitlines()[0].split(","))
    assert cv2.imread("run/samples.jpg").shape == (224, 5 * 160, 3)


def test_minutes_end_a_run_that_has_no_step_limit(kinpose, tmp_path):
    write_coco(tmp_path / "coco")
    command = "train", "fusion", "coco", "-o", "run", "--from", "live", *QUICK
    assert kinpose(*command, "--minutes", 0.01)[0] == 0
    checkpoint = torch.load("run/resume.ckpt")
    assert checkpoint["callbacks"]["Timer"]["time_elapsed"]["train"] >= 0.6

    # Earlier releases grouped the optimiser's parameters differently.
    checkpoint["optimizer_states"][0]["param_groups"].pop()
    checkpoint["lr_schedulers"][0]["base_lrs"] = [1.0]
    torch.save(checkpoint, "run/resume.ckpt")
    step_count = checkpoint["global_step"] + 1
    assert kinpose(*command, "--steps", step_count)[0] == 0
    assert torch.load("run/resume.ckpt")["global_step"] == step_count


@pytest.mark.parametrize(
    ("step", "elapsed_s", "expected"),
    [(29, 0, 0.5), (300, 0, 1), (750, 0, 0.5), (300, 45, 0.5), (300, 70, 0)],
)
def test_learning_rate_follows_the_earlier_limit(tmp_path, step, elapsed_s, expected):
    config = TrainingConfig(tmp_path, steps=1000, minutes=1, decay_fraction=0.5)
    assert config.get_rate_factor(step, elapsed_s) == pytest.approx(expected)


def test_two_processes_train_on_ntu_and_leave_unused_inputs_marked(demo_frames, tmp_path):
    write_sample(tmp_path / "ntu", demo_frames[:1])
    shape = "--backbone", "vgg", "--width", 8, "--mode", "rgb"
    in_processes("train", "fusion", "ntu", "-o", "run", "--steps", 3, *shape, *QUICK)
    facts = read_facts(tmp_path / "run" / "weights.safetensors")
    assert (facts.reads_colour, facts.reads_depth) == (True, False)
    assert torch.load("run/resume.ckpt")["global_step"] == 3


def test_a_labs_recording_is_labelled_where_the_pipeline_is_sure(kinpose):
    assert kinpose("record", "demo", "-o", "lab/take.mcap", "--seconds", 1)[0] == 0
    data = open_data("lab")
    frame, labels = next(data.takes[0]())
    assert ("model-labelled" in data.description, frame.index) == (True, 5)
    assert np.isfinite(labels.pixels[:, LIMB_JOINTS, 0]).sum(axis=1).min() >= 8

    source = FrameSource(data, REFINER_CANVAS)
    for index in range(8):
        sample = source.create_sample(index, np.random.default_rng(index))
        column, row = sample.keypoints[sample.weights.argmax(), PELVIS].round().astype(int)
        assert 2 < sample.depth[row, column] < 3.8  # on the subject, and not on the wall
    assert (
        kinpose("train", "fusion", "lab", "-o", "run", "--from", "live", "--steps", 1, *QUICK)[0]
        == 0
    )


def test_simulate_writes_a_session_whose_true_joints_lie_in_its_people(kinpose, tmp_path):
    assert (
        kinpose("simulate", "-o", "s.mcap", "--seconds", 0.4, "--people", 2, "--held-out")[0] == 0
    )
    session = Session(tmp_path / "s.mcap")
    frames, truth = list(session.frames()), read_truth(session)
    assert (len(frames), list(truth), session.info.simulated) == (12, list(range(12)), True)
    (positions, visible), frame = truth[11], frames[11]
    points = positions[:, LIMB_JOINTS][visible[:, LIMB_JOINTS]]
    columns, rows = frame.calibration.camera.project(points).round().astype(int).T
    surface = frame.calibration.align(frame.depth, (1920, 1080))[rows, columns]
    assert 0 < np.median((points[:, 2] - surface)[surface > 0]) < 0.15
    assert 0.02 < np.abs(positions - truth[0][0]).max() < 1.5
    assert frame.depth.max() < 4700

    figures = json.loads(kinpose("eval", "s.mcap", "--json", "--mode", "rgbd")[1])
    assert (figures["data"], figures["modes"]["rgbd"]["all"]["frames"]) == (
        "simulated recordings, with true joints", 3,
    )  # fmt: skip


def test_eval_gives_the_same_figures_resumed_and_in_two_processes(kinpose, tmp_path, monkeypatch):
    command = "eval", "simulator", "--limit", 5, "--people", 2, "--mode", "rgbd", "--json"
    whole = json.loads(kinpose(*command, "-o", "run")[1])
    assert whole["modes"]["rgbd"]["all"]["ap50"] > 0.5
    assert len(list(tmp_path.glob("run/pictures/*.jpg"))) == 5
    shared = json.loads(in_processes(*command))
    assert shared["modes"]["rgbd"]["all"]["ap"] == pytest.approx(
        whole["modes"]["rgbd"]["all"]["ap"], abs=0.03
    )

    (tmp_path / "run/takes/3.json").unlink()
    for picture in tmp_path.glob("run/pictures/*"):
        picture.unlink()
    assert json.loads(kinpose(*command, "-o", "run")[1]) == whole
    assert [path.name for path in tmp_path.glob("run/pictures/*")] == ["3-rgbd.jpg"]
    assert "other data" in kinpose(*command, "-o", "run", "--seed", 1)[2]


def test_eval_on_ntu_keeps_the_labels_from_the_pipeline(kinpose, demo_frames, tmp_path):
    write_sample(tmp_path / "ntu", demo_frames[:1])
    frame, labels = next(open_data("ntu").takes[0]())
    assert (frame.bodies, labels.is_labelled.tolist()) == ((), [True])
    status, tables, _ = kinpose("eval", "ntu", "--layout", "head-merge")
    assert status == 0
    assert all(words in tables for words in ("Kinect SDK", "depth, all", "left_wrist", "head"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval gone", "does not exist"),
        ("eval simulator --machines 2", "set MASTER_ADDR"),
        ("train lifter simulator -o run --stages 3", "has no --stages"),
        ("train fusion simulator -o run --teacher live", "has no --teacher"),
        ("train refiner simulator -o run --width 8", "has no --width"),
        ("eval .", "is none of"),
        ("train fusion simulator -o run --from live --width 8", "fixes the network's shape"),
        ("train fusion simulator -o run --stages 1", "fewer than stages"),
        ("train fusion simulator -o run --fusion depth --mode rgb", "change --mode"),
    ],
)
def test_mistakes_get_a_remedy(kinpose, tmp_path, arguments, message):
    status, _, said = kinpose(*arguments.split())
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert message in said

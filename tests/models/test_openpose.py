"""OpenPose's checkpoint is stood in for by random tensors of the same names and shapes."""

import json
import os
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from torch.nn import functional

from kinpose.device.camera import Camera
from kinpose.inference.backends.torch_backend import TorchBackend
from kinpose.inference.config import Mode
from kinpose.inference.detection.fusion_runner import FusionRunner
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.models.downloads import sha256
from kinpose.models.errors import ModelError
from kinpose.models.fusion import openpose
from kinpose.models.fusion.layout import OPENPOSE

BACKBONE = {
    "conv1_1": 64, "conv1_2": 64, "conv2_1": 128, "conv2_2": 128,
    "conv3_1": 256, "conv3_2": 256, "conv3_3": 256, "conv3_4": 256,
    "conv4_1": 512, "conv4_2": 512, "conv4_3_CPM": 256, "conv4_4_CPM": 128,
}  # fmt: skip


def branch(stage, number):
    """Each layer's name, inputs, outputs and kernel."""
    outputs = {1: 38, 2: 19}[number]
    if stage == 1:
        name, sizes, kernels = "conv5_{}_CPM", [128] * 4 + [512, outputs], [3, 3, 3, 1, 1]
    else:
        name, sizes, kernels = (
            f"Mconv{{}}_stage{stage}",
            [185, *[128] * 6, outputs],
            [7] * 5 + [1, 1],
        )
    layers = enumerate(zip(pairwise(sizes), kernels, strict=True), start=1)
    return [(f"{name.format(n)}_L{number}", *pair, kernel) for n, (pair, kernel) in layers]


@pytest.fixture(scope="module")
def tensors():
    sizes = pairwise([3, *BACKBONE.values()])
    layers = [(name, *pair, 3) for name, pair in zip(BACKBONE, sizes, strict=True)]
    layers += [layer for stage in range(1, 7) for n in (1, 2) for layer in branch(stage, n)]
    torch.manual_seed(0)
    stored = {}
    for name, inputs, outputs, kernel in layers:
        gain = (2 / inputs) ** 0.5 / kernel
        stored[f"{name}.weight"] = gain * torch.randn(outputs, inputs, kernel, kernel)
        stored[f"{name}.bias"] = 0.01 * torch.randn(outputs)
    return stored


@pytest.fixture(scope="module")
def checkpoint(tensors, tmp_path_factory):
    path = tmp_path_factory.mktemp("openpose") / "body_pose_model.pth"
    torch.save(tensors, path, _use_new_zipfile_serialization=False)  # as old as the real one
    with pytest.MonkeyPatch.context() as patch:
        pinned = SimpleNamespace(files={path.name: sha256(path)})
        patch.setattr("kinpose.models.fusion.openpose.OPENPOSE", pinned)
        yield path


def plain_openpose(tensors, image):
    def convolve(name, maps):
        return functional.conv2d(
            maps, tensors[f"{name}.weight"], tensors[f"{name}.bias"], padding="same"
        )

    def infer(layers, maps):
        for name, *_ in layers[:-1]:
            maps = convolve(name, maps).relu()
        return convolve(layers[-1][0], maps)

    for name in BACKBONE:
        image = convolve(name, image).relu()
        if name in ("conv1_2", "conv2_2", "conv3_4"):
            image = functional.max_pool2d(image, 2)
    evidence = image
    for stage in range(1, 7):
        fields, heatmaps = (infer(branch(stage, number), evidence) for number in (1, 2))
        evidence = torch.cat([fields, heatmaps, image], 1)
    return fields, heatmaps


def test_our_tables_are_the_published_ones(data, tensors):
    table = json.loads((data.parent / "reference" / "tables" / "openpose18.json").read_text())
    assert {name: list(tensor.shape) for name, tensor in tensors.items()} == table["tensors"]
    by_channel = sorted(zip(table["paf_channels_xy"], table["limbs_from_to"], strict=True))
    assert OPENPOSE.limbs.tolist() == [limb for _, limb in by_channel]


@torch.no_grad()
def test_until_it_is_trained_it_computes_exactly_openpose(tensors, checkpoint):
    network = openpose.from_openpose(checkpoint)
    bgr = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
    colour = torch.from_numpy(bgr).permute(2, 0, 1)[None].contiguous() / 256 - 0.5
    fields, heatmaps = plain_openpose(tensors, colour)
    stages = network(colour, torch.rand(1, 1, 48, 64))
    assert heatmaps.std() > 0.05
    assert torch.allclose(stages.fields[-1], fields, rtol=0, atol=1e-5)
    assert torch.allclose(stages.heatmaps[-1], heatmaps, rtol=0, atol=1e-5)

    fusion = FusionRunner(checkpoint, TorchBackend("cpu", "float32"))
    camera = Camera.assumed(64, 48)
    inputs = FrameInputs(
        time=0, mode=Mode.RGB, camera=camera, colour=bgr, detector_camera=camera, depth=None
    )
    maps = fusion.predict_maps(replace(inputs, mode=Mode.RGBD, depth=np.ones((48, 64), np.float32)))
    assert maps.heatmaps == pytest.approx(heatmaps[0, :18].clamp(0, 1).numpy(), abs=1e-5)
    assert fusion.modes == [Mode.RGBD, Mode.RGB]

    grey = torch.rand(1, 1, 48, 64)  # the depth branch starts as a twin that sees depth as grey
    twin = network(grey.expand(1, 3, 48, 64), grey)
    assert torch.allclose(twin.depth_heatmaps[0], twin.heatmaps[0], atol=1e-4)


def test_without_the_hub_the_way_round_it_is_given(kinpose, monkeypatch, tmp_path):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setenv("KINPOSE_MODELS", str(tmp_path))
    status, _, said = kinpose("process", "demo", "-o", tmp_path / "p.jsonl", "--model", "paper")
    assert (status, "kinpose models import" in said) == (1, True)


@pytest.mark.parametrize("is_zip", [True, False])
def test_pickled_code_is_not_run(tmp_path, is_zip):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    content = {"conv1_1.weight": Trap()}
    torch.save(content, tmp_path / "model.pth", _use_new_zipfile_serialization=is_zip)
    with pytest.raises(ModelError, match="plain tensors"):
        openpose.from_openpose(tmp_path / "model.pth")
    assert not (tmp_path / "ran").exists()


def test_users_are_told_its_licence_and_that_depth_is_untrained(
    kinpose, checkpoint, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "kinpose.models.fusion.loading.OPENPOSE", SimpleNamespace(path=lambda: checkpoint)
    )
    monkeypatch.setattr("kinpose.models.fusion.vgg.Vgg.input_pixels", 96 * 64)
    cv2.imwrite(tmp_path / "a.png", np.zeros((64, 96, 3), np.uint8))
    options = "-o", tmp_path / "p.jsonl", "--model", "paper", "--refiner", "none"
    status, _, said = kinpose("process", "demo", *options, "--mode", "depth")
    assert (status, "finds nobody in Depth only" in said) == (1, True)
    status, _, said = kinpose("process", tmp_path / "a.png", *options)
    assert status == 0
    assert "non-commercial" in said
    assert "depth branch untrained" in said

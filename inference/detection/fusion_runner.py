"""Runs the fusion network on a frame."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kinpose.device.camera import Camera
from kinpose.device.frame import Frame
from kinpose.inference.backends.base import InferenceBackend, ModuleSpec, Network
from kinpose.inference.config import Mode
from kinpose.inference.detection.stage_maps import StageMaps
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.ops.crops import resize_image
from kinpose.models.fusion.layout import Layout
from kinpose.models.fusion.loading import load_fusion, read_facts

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, slots=True)
class FusionOutputs:
    """The last stage's maps, with one cell for every 8×8 input pixels."""

    layout: Layout
    fields: np.ndarray  # (limbs, 2, rows, columns) part affinity fields
    heatmaps: np.ndarray  # (joints, rows, columns) from 0 to 1
    depth_heads: np.ndarray | None = None  # (1, rows, columns) from the depth branch


class FusionRunner:
    """Compiles the network for each mode and image size on first use."""

    def __init__(self, weights: Path, backend: InferenceBackend) -> None:
        self.metadata = read_facts(weights)
        self._weights = weights
        self._backend = backend
        self._networks: dict[tuple[Mode, tuple[int, int], bool], Network] = {}
        self._input_modes: dict[Mode, Mode] = {}  # the part of each mode that the network reads
        for mode in Mode:
            has_colour = mode.uses_colour and self.metadata.reads_colour
            has_depth = mode.uses_depth and self.metadata.reads_depth
            if readable := Mode.list_available(has_colour, has_depth):
                self._input_modes[mode] = readable[0]

    @property
    def modes(self) -> list[Mode]:
        """The modes in which the network can find people."""
        return list(self._input_modes)

    def create_inputs(self, frame: Frame, mode: Mode) -> FrameInputs:
        """Return the frame's images, with a `detector_camera` that suits this network."""
        return FrameInputs.from_frame(frame, mode, self.resize_camera(frame.calibration.camera))

    def prepare_mode(self, mode: Mode, size: tuple[int, int]) -> None:
        """Compile for an input size now. Another thread may run the network meanwhile."""
        self._get_network(mode, size, every_stage=False)

    def predict_maps(self, inputs: FrameInputs) -> FusionOutputs:
        """Run the network; `inputs.mode` must be one of `modes`."""
        fields, heatmaps, *heads = (output[0] for output in self._run(inputs, every_stage=False))
        fields = fields.reshape(-1, 2, *fields.shape[1:])
        return FusionOutputs(self.metadata.inputs.layout, fields, heatmaps, *heads)

    def predict_stage_maps(self, frame: Frame, mode: Mode) -> StageMaps | None:
        """Return the maps of every stage, or None if `mode` is not one of `modes`."""
        if mode not in self.modes:
            return None
        outputs = self._run(self.create_inputs(frame, mode), every_stage=True)
        return StageMaps.from_outputs(self.metadata, *outputs)

    def resize_camera(self, camera: Camera, scale: float = 1) -> Camera:
        """Return `camera` at the network's preferred input size, times `scale`."""
        spec = self.metadata.inputs
        scale *= np.sqrt(spec.input_pixels / (camera.width * camera.height))
        cell_counts = (max(round(side * scale / spec.size_multiple), 1) for side in camera.size)
        return camera.resized(*(count * spec.size_multiple for count in cell_counts))

    def _run(self, inputs: FrameInputs, *, every_stage: bool) -> list[np.ndarray]:
        size = inputs.detector_camera.size
        network = self._get_network(inputs.mode, size, every_stage=every_stage)
        colour = None if inputs.colour is None else resize_image(inputs.colour, size)
        return list(network(*self._encode_images(inputs.mode, colour, inputs.depth)))

    def _encode_images(
        self, mode: Mode, colour: np.ndarray | None, depth: np.ndarray | None
    ) -> list[np.ndarray]:
        images = []
        if self._input_modes[mode].uses_colour and colour is not None:
            images.append(self.metadata.inputs.encode_colour(colour)[None])
        if self._input_modes[mode].uses_depth and depth is not None:
            images.append(self.metadata.inputs.encode_depth(depth)[None])
        return images

    def _get_network(self, mode: Mode, size: tuple[int, int], *, every_stage: bool) -> Network:
        input_mode = self._input_modes[mode]
        key = input_mode, size, every_stage
        if key not in self._networks:
            spec = ModuleSpec(
                weights=self._weights,
                variant=f"{input_mode}, {every_stage=}",
                build=partial(_build_module, self._weights, input_mode, every_stage=every_stage),
                allows_16_bit=True,
                dynamic_axes=(2, 3),
            )
            colour = np.zeros((*size[::-1], 3), np.uint8)
            examples = self._encode_images(mode, colour, np.zeros(size[::-1], np.float32))
            self._networks[key] = self._backend.compile_module(spec, examples)
        return self._networks[key]


def _build_module(weights: Path, mode: Mode, *, every_stage: bool) -> nn.Module:
    from kinpose.models.fusion.outputs import EveryStage, LastStage

    wrapper = EveryStage if every_stage else LastStage
    return wrapper(load_fusion(weights), mode.uses_colour, mode.uses_depth)

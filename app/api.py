"""kinpose from Python. `import kinpose` gives these names; docs/python.md shows them in use."""

import math
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np

from kinpose.app.batch.completing import Completion
from kinpose.app.batch.workshop import Workshop
from kinpose.app.errors import AppError
from kinpose.app.export.arrays import PoseArrays
from kinpose.app.export.formats import Axes, Choices, Format
from kinpose.app.export.shaping import shaped
from kinpose.app.refiners import make_settings
from kinpose.device.calibration import PinholeCalibration
from kinpose.device.camera import Camera
from kinpose.device.frame import Frame
from kinpose.inference.config import Device, Mode, PipelineOptions
from kinpose.inference.results import Poses


def read(
    recording: str | PathLike[str],
    *,
    start: float = 0,
    end: float = math.inf,
    people: Iterable[int | str] | str = (),
    axes: str = "camera",
    rate: float | None = None,
    fill: float | None = None,
    low_pass: float | None = None,
    stored_only: bool = False,
) -> PoseArrays:
    """A recording's poses, with its edits. The options are those of `kinpose export`."""
    chosen = (people,) if isinstance(people, str) else tuple(map(str, people))
    choices = Choices(start, end, chosen, Axes(axes), rate, fill, low_pass)
    name, recipe, workshop = str(Path(recording)), Completion(stored_only), Workshop()
    motion = recipe.motion(name, recipe.open(name, choices), choices, workshop)
    return PoseArrays.of(shaped(motion, choices, Format.NPZ, workshop.observer))


class Estimator:
    """Follows people through your own frames. Give it them in order, from one thread."""

    def __init__(
        self,
        camera: Camera | None = None,
        *,
        model: str = "live",
        refiner: str | None = None,
        device: str = "auto",
        whole_body: bool = False,
        height: float = PipelineOptions().height,
        stills: bool = False,
    ) -> None:
        """Without a `camera`, it assumes a webcam's lens. The rest are the command line's."""
        from kinpose.inference.model_bundle import ModelBundle
        from kinpose.inference.pipeline import Pipeline

        networks = ModelBundle(make_settings(model, refiner, Device(device), stills))
        self._pipeline = Pipeline(networks, PipelineOptions(height, whole_body=whole_body))
        self._camera, self._frames, self._time = camera, 0, -math.inf

    def __call__(
        self,
        colour: np.ndarray | None = None,
        depth: np.ndarray | None = None,
        *,
        time: float | None = None,
    ) -> Poses:
        """`colour` is uint8 BGR, as OpenCV reads it. `depth` is registered to it: uint16
        millimetres or float metres. `time` is in seconds; without it, frames are 1/30 s apart.
        """
        camera = self._camera_of(colour, depth)
        if time is None:
            time = self._time + 1 / 30 if self._frames else 0.0
        if not time > self._time:
            raise AppError(f"Frames must come in order, and {time} s is not after {self._time} s.")
        if depth is not None and depth.dtype.kind == "f":
            depth = _millimetres(depth)
        # Views, because a frame makes its arrays read-only.
        colour, depth = (None if each is None else each.view() for each in (colour, depth))
        frame = Frame(self._frames, time, PinholeCalibration(camera), colour, depth)
        mode = Mode.list_available(colour is not None, depth is not None)[0]
        self._pipeline.models.check_mode(mode)
        self._frames, self._time = self._frames + 1, time
        return self._pipeline.process_frame(frame, mode)

    def _camera_of(self, colour: np.ndarray | None, depth: np.ndarray | None) -> Camera:
        if colour is not None and (colour.dtype != np.uint8 or colour.shape[2:] != (3,)):
            raise AppError(
                f"Colour must be (height, width, 3) uint8, not {colour.shape} {colour.dtype}."
            )
        if depth is not None and (depth.ndim != 2 or depth.dtype.char not in "Hefd"):
            raise AppError("Depth must be (height, width): uint16 millimetres, or float metres.")
        sizes = {each.shape[1::-1] for each in (colour, depth) if each is not None}
        if not sizes:
            raise AppError("Give a colour image, a depth image or both.")
        if self._camera is None and depth is not None:
            raise AppError(
                "Depth needs the lens: Estimator(Camera(width, height, fx, fy, cx, cy))."
            )
        camera = self._camera or Camera.assumed(*min(sizes))
        if sizes != {camera.size}:
            raise AppError(
                f"The images must have the camera's size, {camera.width}×{camera.height}."
            )
        return camera


def _millimetres(metres: np.ndarray) -> np.ndarray:
    metres = np.nan_to_num(metres.astype(np.float32), posinf=0).clip(0)
    if (metres > 60).sum() > (metres > 0).sum() / 2:
        raise AppError("Float depth is in metres, and this looks like millimetres. Divide by 1000.")
    return np.where(metres > 60, 0, 1000 * metres + 0.5).astype(np.uint16)

"""camera.json: what the user knows of the camera that took their images."""

import json
import math
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from kinpose.device.calibration import PinholeCalibration
from kinpose.device.camera import Camera
from kinpose.device.errors import SourceError
from kinpose.device.frame import Frame

_INTRINSICS = "fx", "fy", "cx", "cy"
_FARTHEST_OFF_CENTRE = 0.1  # of the image, unless its size is given
_FOCAL_RANGE = 0.15, 20  # times the image's longer side


@dataclass(frozen=True, slots=True)
class CameraFile:
    """Pixels are those of the stored images. With no intrinsics, a usual lens is assumed."""

    fx: float | None = None
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None
    depth_units_per_metre: float | None = None
    mirrored: bool = False
    width: float | None = None
    height: float | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
        except OSError as error:
            raise SourceError(f"Cannot read {path}: {error.strerror}.") from error
        except ValueError as error:
            raise SourceError(
                f"{path} is not valid JSON: {error}. It must hold one object and nothing else: no "
                "comments, and no comma after the last value."
            ) from error
        if not isinstance(stored, dict):
            raise SourceError(f'{path} must hold one object, such as {{"fx": 365.5, "fy": …}}.')
        names = [field.name for field in fields(cls)]
        absent = [name for name in names if name not in stored]
        for name, value in stored.items():
            if name in names:
                _check(path, name, value)
            elif meant := get_close_matches(name.strip().lower(), absent, n=1, cutoff=0.8):
                raise SourceError(f'{path}: write "{name}" as "{meant[0]}".')
        if missing := [name for name in _INTRINSICS if name in absent]:
            raise SourceError(f"{path} lacks {', '.join(missing)}. Add them, in pixels.")
        return cls(**{name: stored[name] for name in names if name in stored})

    def require_depth_calibration(self, source: Path) -> None:
        if self.fx is None or self.depth_units_per_metre is None:
            raise SourceError(
                f"{source} has depth images, which need a camera.json with fx, fy, cx, cy and "
                "depth_units_per_metre (1000 for millimetres, 5000 in TUM's data sets). "
                "Put it there, or name it with --camera."
            )

    def frame(
        self,
        index: int,
        time: float,
        colour: np.ndarray | None,
        depth: np.ndarray | None = None,
        **details: Any,
    ) -> Frame:
        """A frame of images from this camera, un-mirrored if need be."""
        image = colour if colour is not None else depth
        assert image is not None
        camera = self._camera(image.shape[1], image.shape[0])
        if self.mirrored:
            camera, colour = camera.mirrored(), None if colour is None else cv2.flip(colour, 1)
        calibration = PinholeCalibration(camera, self.depth_units_per_metre or 1000, self.mirrored)
        return Frame(index, time, calibration, colour, depth, **details)

    def _camera(self, width: int, height: int) -> Camera:
        if self.fx is None or self.fy is None or self.cx is None or self.cy is None:
            return Camera.assumed(width, height)
        camera = Camera(width, height, self.fx, self.fy, self.cx, self.cy)
        if misfit := self._misfit(camera):
            raise SourceError(
                f"The calibration does not fit images of {width}×{height}: {misfit}. "
                "Give fx, fy, cx and cy in the stored images' pixels."
            )
        return camera

    def _misfit(self, camera: Camera) -> str | None:
        stated = self.width or camera.width, self.height or camera.height
        if stated != camera.size:
            return "it is for {:g}×{:g}".format(*stated)
        shortest, longest = np.multiply(_FOCAL_RANGE, max(camera.size))
        if not all(shortest < focal < longest for focal in (camera.fx, camera.fy)):
            return f"no lens has focal lengths of {camera.fx:g} and {camera.fy:g} pixels"
        off_centre = max(abs(camera.cx / camera.width - 0.5), abs(camera.cy / camera.height - 0.5))
        if off_centre > _FARTHEST_OFF_CENTRE and not (self.width and self.height):
            return (
                f"its centre is at ({camera.cx:g}, {camera.cy:g}). If they were cropped, "
                'confirm their size with "width" and "height"'
            )
        return None


def _check(path: Path, name: str, value: object) -> None:
    if name == "mirrored":
        is_valid, wanted = isinstance(value, bool), "true or false"
    else:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        is_valid, wanted = is_number and 0 < value < math.inf, "a positive number"  # type: ignore[operator]
    if not is_valid:
        raise SourceError(
            f'{path}: "{name}" is {json.dumps(value)}. It must be {wanted}, without quotes.'
        )

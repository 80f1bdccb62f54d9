"""A frame's images, as the stages read them."""

from dataclasses import dataclass

import numpy as np

from kinpose.device.camera import Camera
from kinpose.device.frame import Frame
from kinpose.inference.config import Mode
from kinpose.inference.ops.depth_sampling import sample_foreground_depth


@dataclass(frozen=True, slots=True, kw_only=True)
class FrameInputs:
    """An image that `mode` does not use is None. Keypoints are in the pixels of `camera`."""

    time: float  # seconds
    mode: Mode
    camera: Camera
    colour: np.ndarray | None  # (H, W, 3) uint8 BGR, as `camera` sees it
    detector_camera: Camera  # `camera` at the fusion network's input size
    depth: np.ndarray | None  # float32 metres, as `detector_camera` sees it; 0 where unknown

    @classmethod
    def from_frame(cls, frame: Frame, mode: Mode, detector_camera: Camera) -> FrameInputs:
        """Select the images of `mode`, and register depth to `detector_camera`."""
        depth = None
        if mode.uses_depth and frame.depth is not None:
            depth = frame.calibration.align(frame.depth, detector_camera.size)
        return cls(
            time=frame.time,
            mode=mode,
            camera=frame.calibration.camera,
            colour=frame.colour if mode.uses_colour else None,
            detector_camera=detector_camera,
            depth=depth,
        )

    def sample_depth(self, keypoints: np.ndarray) -> np.ndarray:
        """Return (...) metres to the surface at (..., 2) keypoints; NaN where unknown."""
        if self.depth is None:
            return np.full(keypoints.shape[:-1], np.nan)
        scale = np.divide(self.detector_camera.size, self.camera.size)
        return sample_foreground_depth(self.depth, (keypoints + 0.5) * scale - 0.5)

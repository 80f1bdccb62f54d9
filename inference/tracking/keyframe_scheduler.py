"""Decides on which frames the detector runs."""

import math
from enum import StrEnum

import cv2
import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.config import KeyframeParameters, Mode
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.ops.crops import resize_image
from kinpose.inference.pose_batch import Poses2D

_CELL_PX = 4  # of the detector's input, so that noise averages out
_MIN_CHANGE_LEVELS = 14  # of 255, in any channel
_DEPTH_LEVELS_PER_M = 40
_OUTLINE_TORSOS = 0.5


class KeyframeReason(StrEnum):
    NO_TRACKS = "no tracks"  # or no refiner to follow them
    VIEW_CHANGED = "view changed"  # the mode or the camera
    INTERVAL = "interval"
    UNFOLLOWED_TRACK = "unfollowed track"
    LOW_PRESENCE = "low presence"
    SCENE_CHANGED = "scene changed"


class KeyframeScheduler:
    """Notices a new person as a change in the image where no track has been since the keyframe."""

    def __init__(self, parameters: KeyframeParameters) -> None:
        self._parameters = parameters
        self._time = -math.inf
        self._view: tuple[Mode, Camera] | None = None
        self._thumbnail = np.empty((0, 0), np.uint8)
        self._is_vacant = np.empty((0, 0), bool)

    def get_reason(
        self, inputs: FrameInputs, predictions: Poses2D, *, has_unfollowed_track: bool
    ) -> KeyframeReason | None:
        """Return why the detector must run on this frame, or None if it need not.

        Args:
            inputs: The frame.
            predictions: The poses that the refiner will follow.
            has_unfollowed_track: Whether another track needs the detector.
        """
        if not len(predictions):
            return KeyframeReason.NO_TRACKS
        if self._view != (inputs.mode, inputs.camera):
            return KeyframeReason.VIEW_CHANGED
        if not 0 < inputs.time - self._time < self._parameters.interval_s:
            return KeyframeReason.INTERVAL
        if has_unfollowed_track:
            return KeyframeReason.UNFOLLOWED_TRACK
        if predictions.presence.min() < self._parameters.min_presence:
            return KeyframeReason.LOW_PRESENCE
        self._mark_occupied(inputs.camera, predictions)
        changes = cv2.absdiff(_create_thumbnail(inputs), self._thumbnail)
        if inputs.colour is None:
            changes = cv2.erode(changes, np.ones((3, 3), np.uint8))  # edges of depth flicker
        has_changed = np.maximum.reduce(cv2.split(changes)) > _MIN_CHANGE_LEVELS
        if np.count_nonzero(has_changed & self._is_vacant) >= self._parameters.min_changed_cells:
            return KeyframeReason.SCENE_CHANGED
        return None

    def record_keyframe(self, inputs: FrameInputs, poses: Poses2D) -> None:
        """Make this frame, whose people are `poses`, the reference for later changes."""
        self._time = inputs.time
        self._view = inputs.mode, inputs.camera
        self._thumbnail = _create_thumbnail(inputs)
        self._is_vacant = np.ones(self._thumbnail.shape[:2], bool)
        self._mark_occupied(inputs.camera, poses)

    def _mark_occupied(self, camera: Camera, poses: Poses2D) -> None:
        boxes = poses.pad_boxes(_OUTLINE_TORSOS) * self._is_vacant.shape[::-1] / camera.size
        for (left, top), (right, bottom) in boxes.clip(0).astype(int):
            self._is_vacant[top : bottom + 1, left : right + 1] = False


def _create_thumbnail(inputs: FrameInputs) -> np.ndarray:
    """Return 8-bit colour, or without it depth, with one pixel per cell."""
    width, height = (side // _CELL_PX for side in inputs.detector_camera.size)
    if inputs.colour is not None:
        return resize_image(inputs.colour, (width, height))
    assert inputs.depth is not None
    levels = cv2.convertScaleAbs(inputs.depth, alpha=_DEPTH_LEVELS_PER_M)
    levels[levels == 0] = 255
    levels = cv2.erode(levels, np.ones((9, 9), np.uint8))  # fills holes, which flicker
    return cv2.resize(levels, (width, height), interpolation=cv2.INTER_NEAREST)

"""The source's pictures with skeletons drawn on, as MP4."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from kinpose.app.drawing import Rgb, depth_picture, fine_lines, label, person_colour, strokes, title
from kinpose.app.export.blurring import FaceBlur
from kinpose.app.export.footage import Footage
from kinpose.app.export.motion import Motion
from kinpose.device.frame import Frame
from kinpose.inference.results import Poses

_TIME_BASE = Fraction(1, 90_000)
_OUTLINE = 20, 20, 20
_FONT = cv2.FontFace("sans")
_MARKER_SHOWS_S = 1.0


def write(path: Path, motion: Motion, footage: Footage) -> None:
    """Frames keep their own times. All are fitted into the first one's size."""
    blur = FaceBlur(footage.everyone) if footage.choices.blur_faces else None
    with path.open("wb") as file, av.open(file, "w", "mp4") as container:
        options = {"preset": "veryfast", "crf": "21"}
        stream = container.add_stream("libx264", max(round(motion.rate), 1), options)
        codec = stream.codec_context
        codec.time_base = _TIME_BASE
        last_tick = -1
        for frame, poses in zip(footage.frames(motion), motion.poses(), strict=True):
            image = _background(frame)
            if blur:
                blur(image, poses.time)
            marks = [
                marker.label
                for marker in motion.about.markers
                if 0 <= poses.time - marker.time < _MARKER_SHOWS_S
            ]
            annotate(
                image, poses, ", ".join([title(footage.source.info), poses.mode.label, *marks])
            )
            if last_tick < 0:
                codec.height, codec.width = (side + side % 2 for side in image.shape[:2])
            image = _fitted(image, codec.width, codec.height)
            picture = av.VideoFrame.from_ndarray(image, "bgr24")
            tick = round((frame.time - motion.times[0]) / _TIME_BASE)
            picture.pts = last_tick = max(tick, last_tick + 1)
            picture.time_base = _TIME_BASE
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    if blur:
        footage.observer.tell("Only people who were found are blurred. Watch it before sharing it.")


def _background(frame: Frame) -> np.ndarray:
    """BGR: the colour image, or else the depth image."""
    if frame.colour is not None:
        return frame.colour.copy()
    image = depth_picture(frame, frame.calibration.camera.size)
    assert image is not None
    return image


def _fitted(image: np.ndarray, width: int, height: int) -> np.ndarray:
    if image.shape[:2] == (height, width):
        return image
    scale = min(width / image.shape[1], height / image.shape[0])
    return cv2.warpAffine(image, scale * np.eye(2, 3), (width, height))


def annotate(image: np.ndarray, poses: Poses, caption: str) -> None:
    weight = max(round(max(image.shape) / 500), 1)
    for person in poses.people:
        for stroke in strokes(person, person.pixels):
            start, end, colour = _whole(stroke.start), _whole(stroke.end), stroke.colour[::-1]
            cv2.line(image, start, end, colour, weight, cv2.LINE_AA)
            cv2.circle(image, end, weight + 2, colour, cv2.FILLED, cv2.LINE_AA)
            if not stroke.measured:
                cv2.circle(image, end, weight, _OUTLINE, cv2.FILLED, cv2.LINE_AA)
        for line, colour in fine_lines(person, person.pixels):
            sixteenths = np.rint(16 * line).astype(np.int32)
            cv2.polylines(
                image, [sixteenths], False, colour[::-1], max(weight // 3, 1), cv2.LINE_AA, 4
            )
        text, point = label(person, person.pixels)
        _write(image, text, point - (14 * weight, 0), person_colour(person.id), weight)
    _write(image, caption, np.zeros(2), (255, 255, 255), weight)


def _whole(point: np.ndarray | list[float]) -> list[int]:
    return np.rint(point).astype(int).tolist()


def _write(image: np.ndarray, text: str, point: np.ndarray, colour: Rgb, weight: int) -> None:
    size = 9 + 4 * weight
    *_, width, _ = cv2.getTextSize((0, 0), text, (0, size), _FONT, size)
    x, y = _whole(np.maximum(point, (6, size + 6)))
    cv2.rectangle(image, (x - 3, y - size), (x + width + 3, y + size // 3), _OUTLINE, cv2.FILLED)
    cv2.putText(image, text, (x, y), colour[::-1], _FONT, size)

"""Video files, with their own timestamps and rotation."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer

from kinpose.device.errors import SourceError
from kinpose.device.files.camera_file import CameraFile
from kinpose.device.files.images import check_size
from kinpose.device.frame import Frame, SourceInfo

_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    try:
        # A file object, so that FFmpeg never takes a name for a network address.
        with (
            path.open("rb") as file,
            av.open(file, "r", options={"protocol_whitelist": "file"}) as container,
        ):
            if not container.streams.video:
                raise SourceError(f"{path} holds no pictures. Name a video, an image or a folder.")
            yield container
    except av.FFmpegError as error:
        raise SourceError(
            f"{path} is damaged or not a video ({error.strerror}). "
            "Name a video, an image, a folder of images or a .mcap recording."
        ) from error


def to_bgr(picture: av.VideoFrame) -> np.ndarray:
    image = picture.to_ndarray(format="bgr24")
    turn = _TURNS.get(picture.rotation % 360)
    return np.ascontiguousarray(image) if turn is None else cv2.rotate(image, turn)


class VideoSource:
    def __init__(self, path: Path, camera_file: CameraFile) -> None:
        self._path, self._camera_file = path, camera_file
        with open_video(path) as container:
            stream = container.streams.video[0]
            check_size(path, stream.codec_context.width, stream.codec_context.height)
            count = stream.frames or None
        self.info = SourceInfo(path.name, has_colour=True, has_depth=False, frame_count=count)

    def frames(self) -> Generator[Frame]:
        with open_video(self._path) as container:
            stream = container.streams.video[0]
            period = 1 / float(stream.guessed_rate or 30)
            start, time, lost, index = None, -period, 0, -1
            for index, picture in enumerate(_decode(container)):
                if picture is None or picture.is_corrupt:
                    lost += 1
                    continue
                stamp = index * period if picture.time is None else picture.time
                start = stamp if start is None else start
                # AVI stores no presentation times, so reordered frames can repeat or reverse them.
                time = stamp - start if stamp - start > time else time + period
                yield self._camera_file.frame(index, time, to_bgr(picture), lost_before=lost)
                lost = 0
        if lost > index:
            raise SourceError(f"No frame of {self._path} could be read. Copy it again, whole.")


def _decode(container: InputContainer) -> Iterator[av.VideoFrame | None]:
    """None stands for a picture that could not be decoded."""
    for packet in container.demux(container.streams.video[0]):
        try:
            yield from packet.decode()
        except av.FFmpegError:
            yield None

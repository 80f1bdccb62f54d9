"""The shipped demo: a simulated Kinect take, packed as two video streams in one small file.

Depth is lossless 8-bit video, with the high bytes above the low ones.
"""

import itertools
import json
from collections.abc import Generator, Iterable
from importlib import resources
from pathlib import Path

import av
import numpy as np

from kinpose.device.calibration import Calibration, calibration_from_json, calibration_to_json
from kinpose.device.files.video import open_video, to_bgr
from kinpose.device.frame import Frame, SourceInfo
from kinpose.device.kinect.specs import COLOUR_SIZE, DEPTH_SIZE

DEMO_PATH = Path(str(resources.files("kinpose.assets"))) / "demo.mkv"
DEMO_RATE = 30


class DemoSource:
    """The take ends where it starts, so an `endless` one shows no jump."""

    def __init__(self, endless: bool = False) -> None:
        with open_video(DEMO_PATH) as container:
            self._calibration = calibration_from_json(json.loads(container.metadata["CALIBRATION"]))
            count = round((container.duration or 0) / av.time_base * DEMO_RATE)
        self.info = SourceInfo(
            "Demo", True, True, simulated=True, frame_count=None if endless else count
        )

    def frames(self) -> Generator[Frame]:
        indices = itertools.count()
        for _ in range(1) if self.info.frame_count else itertools.count():
            with open_video(DEMO_PATH) as colours, open_video(DEMO_PATH) as depths:
                for colour, depth in zip(
                    colours.decode(video=0), depths.decode(video=1), strict=True
                ):
                    index = next(indices)
                    yield Frame(
                        index, index / DEMO_RATE, self._calibration, to_bgr(colour), _unpack(depth)
                    )


def _unpack(picture: av.VideoFrame) -> np.ndarray:
    width, height = DEPTH_SIZE
    luma = np.frombuffer(bytes(picture.planes[0]), np.uint8).reshape(2, height, -1)[..., :width]
    return luma[0].astype(np.uint16) << 8 | luma[1]


def write_demo(
    path: Path, calibration: Calibration, images: Iterable[tuple[np.ndarray, np.ndarray]]
) -> None:
    """`images` are pairs of colour and depth, as a Frame holds them."""
    with av.open(path, "w") as container:
        container.metadata["CALIBRATION"] = json.dumps(calibration_to_json(calibration))
        colours = container.add_stream("libx264", DEMO_RATE, {"crf": "26", "tune": "fastdecode"})
        depths = container.add_stream("libx264", DEMO_RATE, {"qp": "0"})
        colour_codec, depth_codec = colours.codec_context, depths.codec_context
        colour_codec.width, colour_codec.height = COLOUR_SIZE
        depth_codec.width, depth_codec.height = DEPTH_SIZE[0], 2 * DEPTH_SIZE[1]
        depth_codec.pix_fmt = "gray"
        for colour, depth in images:
            packed = np.concatenate([depth >> 8, depth & 255]).astype(np.uint8)
            container.mux(colours.encode(av.VideoFrame.from_ndarray(colour, "bgr24")))
            container.mux(depths.encode(av.VideoFrame.from_ndarray(packed, "gray")))
        container.mux([*colours.encode(), *depths.encode()])

"""Opens what the user names as SOURCE."""

import math
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from kinpose.app.errors import AppError
from kinpose.app.session.reader import SLACK_S, Session, is_recording
from kinpose.device.files.camera_file import CameraFile
from kinpose.device.files.demo import DemoSource
from kinpose.device.files.folder import FolderSource, own_camera
from kinpose.device.files.images import IMAGE_SUFFIXES
from kinpose.device.files.ntu import NtuSource, is_ntu_sample
from kinpose.device.files.video import VideoSource
from kinpose.device.frame import Frame, Source, SourceInfo
from kinpose.device.kinect.source import KinectSource
from kinpose.device.kinect.usb import is_plugged_in
from kinpose.device.webcam import WebcamSource
from kinpose.inference.config import Mode, PipelineOptions


def default_source() -> str:
    return "kinect" if is_plugged_in() else "demo"


def open_source(name: str, camera: Path | None = None, endless_demo: bool = False) -> Source:
    kind, _, which = name.partition(":")
    path = Path(name)
    if camera and (kind == "kinect" or name == "demo" or is_recording(path)):
        raise AppError(f"{name} has its own calibration. Leave out --camera.")
    camera_file = CameraFile.read(camera) if camera else None
    if name == "demo":
        return DemoSource(endless_demo)
    if kind == "kinect":
        return KinectSource(which or None)
    if kind == "webcam":
        if which and not which.isdecimal():
            raise AppError(f"{name} is not a webcam's number. The first is webcam:0.")
        return WebcamSource(int(which or 0), camera_file)
    if not path.exists():
        raise AppError(
            f"{path} does not exist. Name a file or folder, or kinect, webcam:0 or demo."
        )
    if is_recording(path):
        return Session(path)
    return _open_files(path, camera_file)


def _open_files(path: Path, camera_file: CameraFile | None) -> Source:
    has_images = path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES
    camera_file = camera_file or (own_camera(path) if has_images else None)
    if is_ntu_sample(path) and camera_file is None:
        return NtuSource(path)
    if path.suffix.lower() == ".skeleton":
        raise AppError(
            f"{path} holds no images. To open its NTU RGB+D sample, keep its name, such as "
            "S001C001P001R001A001.skeleton, and leave out --camera."
        )
    return (FolderSource if has_images else VideoSource)(path, camera_file or CameraFile())


def stem_of(name: str) -> str:
    """What outputs are named after. A folder's name has no suffix, whatever its dots."""
    path = Path(name).absolute()
    path = path.resolve() if path.name == ".." else path
    return path.name if path.is_dir() else path.stem


def frames_between(source: Source, start: float = 0, end: float = math.inf) -> Generator[Frame]:
    """Both included. Only a recording can seek; other sources are read from their start."""
    everything = source.frames(start, end) if isinstance(source, Session) else source.frames()
    with closing(everything) as frames:
        for frame in frames:
            if frame.time > end + SLACK_S:
                return
            if isinstance(frame, Frame) and frame.time >= start - SLACK_S:
                yield frame


def modes_of(info: SourceInfo) -> list[Mode]:
    return Mode.list_available(info.has_colour, info.has_depth)


def choose_mode(
    info: SourceInfo, wanted: Mode | None, setup: PipelineOptions | None = None
) -> Mode:
    modes = modes_of(info)
    if not modes:
        raise AppError(
            f"{info.name} holds poses, and no images to estimate from. Use kinpose export."
        )
    if wanted not in (None, *modes):
        lacking = "depth" if info.has_colour else "colour"
        raise AppError(
            f"--mode {wanted} needs {lacking}, and {info.name} has none. Use --mode {modes[0]}."
        )
    if setup and setup.whole_body and not (wanted or modes[0]).uses_colour:
        raise AppError(
            "Faces and hands are found in colour. Use a mode with it, or leave out --whole-body."
        )
    return wanted or modes[0]

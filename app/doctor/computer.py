"""The GPU, the display, the weights and the disk."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from kinpose.app.display import can_open_window
from kinpose.app.errors import AppError, explain
from kinpose.device.kinect.health import Finding
from kinpose.models.errors import ModelError

_RECORDING_MB_PER_S = 12
_TRIAL_MB = 48
_LEAST_MINUTES = 10


def check_computer(takes_folder: Path) -> Iterator[Finding]:
    yield check_gpu()
    yield check_opengl()
    yield from check_weights()
    yield from check_disk(takes_folder)


def check_gpu() -> Finding:
    import torch

    if torch.cuda.is_available():
        return Finding("GPU", f"The networks run on the {torch.cuda.get_device_name()}.")
    if not shutil.which("nvidia-smi"):
        return Finding("GPU", "There is no NVIDIA driver, so the networks run on the CPU.")
    remedy = (
        "Update NVIDIA's driver; `nvidia-smi` must list the GPU."
        if torch.version.cuda
        else "Install a CUDA build of torch, as docs/kinect.md says."
    )
    text = f"NVIDIA's driver is installed, but torch {torch.__version__} sees no GPU."
    return Finding("GPU", text, remedy, is_optional=True)


def check_opengl() -> Finding:
    try:
        has_display = can_open_window()
    except AppError as error:
        return Finding("OpenGL", "The window cannot open.", str(error))
    if not has_display:
        remedy = "Log in at the desktop for the window; `kinpose record` needs none."
        return Finding("OpenGL", "There is no display.", remedy, is_optional=True)
    probe = [sys.executable, "-P", "-m", "kinpose.app.gui.opengl"]
    if version := subprocess.run(probe, capture_output=True, text=True, check=False).stdout.strip():
        return Finding("OpenGL", f"Version {version} works.")
    remedy = "Only libfreenect2's OpenGL decoder needs it. For that, install the GPU's driver."
    return Finding("OpenGL", "It does not work on this display.", remedy, is_optional=True)


def check_weights() -> Iterator[Finding]:
    from kinpose.models import store
    from kinpose.models.fitter.network import Fitter
    from kinpose.models.fusion.network import FusionNetwork
    from kinpose.models.lifter.network import Lifter
    from kinpose.models.refiner.network import PoseRefiner
    from kinpose.models.wholebody.joiner import Joiner

    try:
        store.load_weights(FusionNetwork, store.FUSION_WEIGHTS)
        store.load_weights(PoseRefiner, store.REFINER_WEIGHTS)
        store.load_weights(Lifter, store.LIFTER_WEIGHTS)
        store.load_weights(Fitter, store.FITTER_WEIGHTS)
        store.load_weights(Joiner, store.JOINER_WEIGHTS)
        yield Finding("Weights", "All five networks load.")
    except ModelError as error:
        yield Finding("Weights", "They do not load.", str(error))


def check_disk(folder: Path) -> Iterator[Finding]:
    place = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        speed, free = _write_speed(place), shutil.disk_usage(place).free
    except OSError as error:
        yield Finding("Disk speed", f"Takes cannot be written to {folder}.", explain(error))
        return
    text = f"{speed:.0f} MB/s in {place}; recording takes {_RECORDING_MB_PER_S}."
    is_slow = speed < 2 * _RECORDING_MB_PER_S
    yield Finding("Disk speed", text, "Record to a local SSD." if is_slow else None)
    minutes = free / 1e6 / _RECORDING_MB_PER_S / 60
    remedy = "Free some space." if minutes < _LEAST_MINUTES else None
    yield Finding("Disk space", f"Enough for {minutes:.0f} minutes.", remedy, is_optional=True)


def _write_speed(folder: Path) -> float:
    """Megabytes a second, synced as often as a recording is."""
    chunk = os.urandom(_RECORDING_MB_PER_S * 10**6 // 2)
    count = _TRIAL_MB * 10**6 // len(chunk)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        start = time.perf_counter()
        for _ in range(count):
            file.write(chunk)
            os.fsync(file.fileno())
        return _TRIAL_MB / (time.perf_counter() - start)

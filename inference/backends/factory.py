"""Chooses the fastest backend that the machine has."""

import ctypes
import sys

from kinpose.inference.backends.base import InferenceBackend
from kinpose.inference.backends.openvino_backend import OpenVinoBackend
from kinpose.inference.config import Device
from kinpose.models.errors import ModelError


def create_backend(device: Device) -> InferenceBackend:
    """Prefer torch on CUDA, then OpenVINO, then torch on the CPU. Imports torch only if needed."""
    if device is Device.CUDA or (device is Device.AUTO and _has_nvidia_driver()):
        import torch

        if torch.cuda.is_available():
            return _create_torch_backend("cuda", "float16")
        if device is Device.CUDA:
            raise ModelError(
                f"torch {torch.__version__} sees no CUDA GPU. Install NVIDIA's driver and a CUDA "
                "build of torch, or leave out --device cuda."
            )
    try:
        return OpenVinoBackend()
    except ModelError:
        return _create_torch_backend("cpu", "float32")


def _create_torch_backend(device: str, precision: str) -> InferenceBackend:
    from kinpose.inference.backends.torch_backend import TorchBackend

    return TorchBackend(device, precision)


def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True

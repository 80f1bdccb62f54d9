"""Runs ONNX refiners on CUDA, with the optional onnxruntime-gpu."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinpose.inference.backends.base import Network


def load_onnx_on_cuda(path: Path) -> tuple[Network, tuple[int, int]]:
    """Implement `InferenceBackend.load_onnx`, falling back to the CPU if CUDA is unusable."""
    import onnxruntime

    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(path, providers=providers)
    (image_input,) = session.get_inputs()
    batch_size, _, height, width = image_input.shape

    def run(images: np.ndarray) -> Sequence[np.ndarray]:
        batches = images[:, None] if batch_size == 1 else [images]
        outputs = [session.run(None, {image_input.name: batch}) for batch in batches]
        return [np.concatenate(arrays) for arrays in zip(*outputs, strict=True)]

    return run, (width, height)

"""Runs networks in torch: on a GPU, or on a CPU that lacks OpenVINO."""

import importlib.util
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from kinpose.inference.backends.base import ModuleSpec, Network
from kinpose.inference.backends.onnxruntime_backend import load_onnx_on_cuda
from kinpose.inference.backends.openvino_backend import OpenVinoBackend

type Forward = Callable[[Sequence[Tensor]], list[Tensor]]

_cuda_lock = threading.RLock()  # CUDA calls from another thread would invalidate a graph capture


class TorchBackend:
    """An `InferenceBackend`. `precision` applies to the modules that allow 16 bits."""

    def __init__(self, device: str, precision: str) -> None:
        self._device = device
        self._dtype = getattr(torch, precision)
        name = torch.cuda.get_device_name() if device == "cuda" else "CPU"
        self.description = f"{name}, torch, {precision}"

    def compile_module(self, spec: ModuleSpec, examples: Sequence[np.ndarray]) -> Network:
        module = spec.build().eval()
        uses_autocast = spec.allows_16_bit and self._dtype is not torch.float32

        def forward(inputs: Sequence[Tensor]) -> list[Tensor]:
            dtype = self._dtype if uses_autocast else None
            # Cached casts of the weights would be freed after a capture.
            autocast = torch.autocast(self._device, dtype, uses_autocast, cache_enabled=False)
            with torch.no_grad(), autocast:
                outputs = module(*inputs)
            outputs = outputs if isinstance(outputs, tuple) else (outputs,)
            return [output.float().contiguous() for output in outputs]

        if self._device != "cuda":
            return lambda *inputs: [
                output.numpy() for output in forward(list(map(torch.from_numpy, inputs)))
            ]

        @lru_cache(maxsize=8)
        def get_graph(batch_size: int) -> _CudaGraph:
            return _CudaGraph(forward, examples, batch_size)

        def run(*inputs: np.ndarray) -> list[np.ndarray]:
            padded_size = 1 << (len(inputs[0]) - 1).bit_length()
            with _cuda_lock:
                return get_graph(padded_size).replay(inputs)

        with _cuda_lock:
            module.cuda()
            get_graph(1)
        return run

    def load_onnx(self, path: Path) -> tuple[Network, tuple[int, int]]:
        if self._device == "cuda" and importlib.util.find_spec("onnxruntime"):
            return load_onnx_on_cuda(path)
        return OpenVinoBackend().load_onnx(path)

    def load_tflite(self, path: Path, output_indices: Sequence[int]) -> Network:
        return OpenVinoBackend().load_tflite(path, output_indices)


class _CudaGraph:
    """One batch size of a module, recorded so that a call costs one launch and one wait."""

    def __init__(self, forward: Forward, examples: Sequence[np.ndarray], batch_size: int) -> None:
        self._host_inputs = [
            torch.from_numpy(array[:1].repeat(batch_size, 0)).pin_memory() for array in examples
        ]
        self._inputs = [tensor.cuda() for tensor in self._host_inputs]
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            forward(self._inputs)  # loads kernels and libraries, which a capture must not do
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._outputs = forward(self._inputs)
        self._host_outputs = [
            torch.empty(tensor.shape, pin_memory=True) for tensor in self._outputs
        ]

    def replay(self, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Run at most `batch_size` samples. The remaining rows keep earlier inputs."""
        count = len(arrays[0])
        for array, host, tensor in zip(arrays, self._host_inputs, self._inputs, strict=True):
            host.numpy()[:count] = array
            tensor.copy_(host, non_blocking=True)
        self._graph.replay()
        for host, tensor in zip(self._host_outputs, self._outputs, strict=True):
            host.copy_(tensor, non_blocking=True)
        torch.cuda.current_stream().synchronize()
        padding = len(self._inputs[0]) - count
        return [host.numpy()[: len(host) - padding].copy() for host in self._host_outputs]

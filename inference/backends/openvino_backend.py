"""Runs networks on a CPU. Converted modules are cached, so that later starts need no torch."""

import hashlib
import os
import sys
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from kinpose import models
from kinpose.inference.backends.base import ModuleSpec, Network
from kinpose.models.downloads import sha256
from kinpose.models.errors import ModelError

_MAX_CACHED_MODELS = 24
_conversion_lock = threading.Lock()  # torch.export and the warning filters are process-wide


class OpenVinoBackend:
    """An `InferenceBackend`. It uses bfloat16 where the processor and the network allow."""

    def __init__(self) -> None:
        # Importing OpenVINO reports usage to its maker, unless this package cannot be imported.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        try:
            import openvino
        except ImportError as error:
            raise ModelError("That model needs OpenVINO: pip install openvino") from error
        self._openvino = openvino
        self._core = openvino.Core()
        self._converted: dict[Path, Any] = {}
        precision = self._core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
        self.description = f"CPU, OpenVINO, {precision}"

    def compile_module(self, spec: ModuleSpec, examples: Sequence[np.ndarray]) -> Network:
        key = self._openvino.__version__, _hash_model_code(), sha256(spec.weights), spec.variant
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        path = user_cache_path("kinpose") / "traced" / f"{name}.xml"
        if path not in self._converted:
            self._converted[path] = self._convert_module(spec, examples, path)
        model = self._converted[path].clone()
        batch_size = -1 if 0 in spec.dynamic_axes else 1
        model.reshape(dict(enumerate([batch_size, *array.shape[1:]] for array in examples)))
        return self._compile_model(model, allows_16_bit=spec.allows_16_bit)

    def load_onnx(self, path: Path) -> tuple[Network, tuple[int, int]]:
        model = self._core.read_model(path)
        height, width = (side.get_length() for side in list(model.input().partial_shape)[2:])
        model.reshape([1, 3, height, width])
        # The maxima of RTMPose's heatmaps are too flat to locate in 16 bits.
        return self._compile_model(model, allows_16_bit=False), (width, height)

    def load_tflite(self, path: Path, output_indices: Sequence[int]) -> Network:
        openvino = self._openvino
        model = self._core.read_model(path)
        results = [model.get_results()[index] for index in output_indices]
        steps = openvino.preprocess.PrePostProcessor(
            openvino.Model(results, model.get_parameters())
        )
        steps.input().tensor().set_element_type(openvino.Type.u8)
        steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255)
        return self._compile_model(steps.build(), allows_16_bit=True)

    def _convert_module(self, spec: ModuleSpec, examples: Sequence[np.ndarray], path: Path) -> Any:
        with suppress(RuntimeError):  # absent or damaged
            return self._core.read_model(path)
        import torch

        batch_size = 2 if 0 in spec.dynamic_axes else 1  # torch.export fixes any axis of size 1
        inputs = tuple(torch.from_numpy(array[:1].repeat(batch_size, 0)) for array in examples)
        shapes = torch.export.ShapesCollection()
        for tensor in inputs:
            shapes[tensor] = dict.fromkeys(spec.dynamic_axes, torch.export.Dim.AUTO)
        with _conversion_lock, warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.export.export(spec.build().eval(), inputs, dynamic_shapes=shapes)
            model = self._openvino.convert_model(program)
        with suppress(OSError, RuntimeError):  # a full or read-only cache only costs time
            self._save_model(model, path)
        return model

    def _save_model(self, model: Any, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as directory:
            self._openvino.save_model(model, Path(directory, path.name), compress_to_fp16=False)
            for part in (path.with_suffix(".bin"), path):  # readers open the graph first
                Path(directory, part.name).replace(part)
        for graph in sorted(path.parent.glob("*.xml"), key=os.path.getmtime)[:-_MAX_CACHED_MODELS]:
            graph.unlink()
            graph.with_suffix(".bin").unlink()

    def _compile_model(self, model: Any, *, allows_16_bit: bool) -> Network:
        # Pinned threads would stall whenever capture or the window uses their core.
        options: dict[str, Any] = {"ENABLE_CPU_PINNING": False}
        if not allows_16_bit:
            options["INFERENCE_PRECISION_HINT"] = "f32"

        def compile_for(hint: str) -> Any:
            return self._core.compile_model(model, "CPU", options | {"PERFORMANCE_HINT": hint})

        @cache
        def get_queue() -> Any:
            queue = self._openvino.AsyncInferQueue(compile_for("THROUGHPUT"))
            queue.set_callback(lambda request, outputs: outputs.extend(request.results.values()))
            return queue

        request = compile_for("LATENCY").create_infer_request()
        has_dynamic_batch = model.is_dynamic()

        def run(*inputs: np.ndarray) -> Sequence[np.ndarray]:
            if has_dynamic_batch or len(inputs[0]) == 1:
                return request.infer(inputs, share_inputs=True).to_tuple()
            # For image networks, one core per sample is faster than a graph of the whole batch.
            samples: list[list[np.ndarray]] = [[] for _ in inputs[0]]
            for row, outputs in enumerate(samples):
                get_queue().start_async([array[row : row + 1] for array in inputs], outputs)
            get_queue().wait_all()
            return [np.concatenate(arrays) for arrays in zip(*samples, strict=True)]

        return run


@cache
def _hash_model_code() -> str:
    sources = sorted(Path(models.__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()

"""The inference thread. Of the frames that it is handed, the newest wins."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

from kinpose.app import refiners
from kinpose.app.engine.capture import Capture
from kinpose.app.engine.latest import Latest
from kinpose.app.errors import explain
from kinpose.app.export.splicing import with_ids_of
from kinpose.app.sources import modes_of
from kinpose.device.frame import Frame
from kinpose.inference.config import Mode, ModelConfig, PipelineOptions
from kinpose.inference.detection.stage_maps import StageMaps
from kinpose.inference.results import Poses
from kinpose.models.errors import ModelError

if TYPE_CHECKING:
    from kinpose.inference.model_bundle import ModelBundle
    from kinpose.inference.pipeline import Pipeline


@dataclass(frozen=True, slots=True)
class Result:
    capture: Capture
    frame: Frame
    captured: float  # by `time.monotonic`
    poses: Poses | None = None  # None while the networks load, or if they have failed
    compared: Poses | None = None  # the same frame in RGB only, if that was asked for
    inspection: StageMaps | None = None  # the same


class Estimator:
    """Set its attributes at any time; they hold from the next frame."""

    def __init__(
        self,
        settings: ModelConfig,
        setup: PipelineOptions,
        on_result: Callable[[Result, bool], None],
        tell: Callable[[str], None],
    ) -> None:
        """`on_result` is also told whether ids have started again."""
        self.settings, self.setup, self.mode = settings, setup, Mode.RGBD
        self.compares = self.inspects = False
        self.networks: ModelBundle | None = None
        self.ready_for: Capture | None = None
        self.busy_with: str | None = None  # anything slow, in words for the user
        self.error: str | None = None
        self._on_result, self._tell = on_result, tell
        self._waiting: Latest[Result] = Latest()
        self._preparer = ThreadPoolExecutor(1, "kinpose-prepare")
        self._thread = threading.Thread(target=self._run, name="kinpose-inference", daemon=True)
        self._thread.start()

    def submit(self, bare: Result) -> None:
        self._waiting.put(bare)

    def drain(self) -> None:
        self._waiting.drain()

    def close(self) -> None:
        self._waiting.close()
        self._thread.join()
        self._preparer.shutdown(cancel_futures=True)

    def _run(self) -> None:
        try:
            self._estimate_all()
        except Exception as error:
            self.error, self.busy_with = explain(error), None
            self._tell(f"No poses can be estimated. {self.error}")
            for bare in chain([self._current], self._waiting):  # viewing and recording go on
                bare.capture.release()

    def _estimate_all(self) -> None:
        capture, time = None, 0.0
        for bare in self._waiting:  # a source that fails to start never loads the networks
            self._current, networks = bare, self.networks or self._load()
            if is_new := bare.capture is not capture or bare.frame.time < time:
                pipeline, rgb_pipeline = self._pipelines(networks)
            self._check_whole_body(networks)
            for each in (pipeline, rgb_pipeline):
                each.options = self.setup
            poses, compared = pipeline.process_frame(bare.frame, self.mode), None
            if self.compares and bare.frame.colour is not None:
                compared = with_ids_of(poses, rgb_pipeline.process_frame(bare.frame, Mode.RGB))
            maps = (
                networks.fusion.predict_stage_maps(bare.frame, poses.mode)
                if self.inspects
                else None
            )
            self._on_result(replace(bare, poses=poses, compared=compared, inspection=maps), is_new)
            if is_new:
                self.ready_for, self.busy_with = bare.capture, None
                self._prepare(pipeline, bare)
            bare.capture.release()
            capture, time = bare.capture, bare.frame.time

    def _load(self) -> ModelBundle:
        self.busy_with = refiners.describe_loading(self.settings)
        from kinpose.inference.model_bundle import (
            ModelBundle,  # here, so that the window does not wait for it
        )

        self.networks = networks = ModelBundle(self.settings)
        if networks.notice:
            self._tell(networks.notice)
        return networks

    def _pipelines(self, networks: ModelBundle) -> tuple[Pipeline, Pipeline]:
        from kinpose.inference.pipeline import Pipeline

        try:
            networks.check_mode(self.mode)
        except ModelError as error:
            self._tell(str(error))
        return Pipeline(networks), Pipeline(networks)

    def _prepare(self, pipeline: Pipeline, bare: Result) -> None:
        """The other modes compile meanwhile, so that neither they nor the first poses wait."""
        self._preparer.submit(
            pipeline.prepare_modes, bare.frame, modes_of(bare.capture.source.info)
        )

    def _check_whole_body(self, networks: ModelBundle) -> None:
        """If its models cannot be had, the bodies go on."""
        try:
            _ = self.setup.whole_body and networks.part_finder
        except (ModelError, OSError) as error:
            self.setup = replace(self.setup, whole_body=False)
            self._tell(f"Faces and hands are off. {explain(error)}")

"""Runs a source in real time. Capture, inference and recording never wait for one another."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from queue import SimpleQueue

from kinpose.app.engine.capture import Capture, Pace
from kinpose.app.engine.cast import Cast
from kinpose.app.engine.estimator import Estimator, Result
from kinpose.app.engine.rate import Rate
from kinpose.app.engine.review import Review
from kinpose.app.session.recorder import Recorder
from kinpose.app.stream.outlet import Outlet
from kinpose.device.frame import Frame, Source, Waiting
from kinpose.inference.config import Mode, ModelConfig, PipelineOptions


class Engine:
    """Drive it from one thread, and poll its attributes. No method but `close` waits."""

    def __init__(
        self, settings: ModelConfig, setup: PipelineOptions | None = None, roles: Sequence[str] = ()
    ) -> None:
        self.capture: Capture | None = None
        self.recorder: Recorder | None = None  # while recording
        self.review: Review | None = None  # while its stored poses are shown, not estimated
        self.outlets: tuple[Outlet, ...] = ()
        self.newest: Result | None = None
        self.notices: SimpleQueue[str] = SimpleQueue()
        self.pace, self.cast = Pace(), Cast(roles)
        self.capture_rate, self.pose_rate = Rate(), Rate()
        self.estimator = Estimator(
            settings, setup or PipelineOptions(), self._on_result, self.notices.put
        )
        self._last: Result | None = None  # the last frame captured

    def play(
        self,
        source: Source,
        record_to: Recorder | None = None,
        start: float = 0,
        seconds: float = math.inf,
        is_paused: bool = False,
    ) -> Capture:
        """Takes the place of the current source, whose recording ends."""
        previous = self.capture
        if previous:
            previous.stop()
        self.stop_recording()
        self.capture = Capture(source, self, self.pace, start, seconds, is_paused)
        self.newest, self._last, self.recorder = None, None, record_to
        self.capture.start(after=previous)
        return self.capture

    def set_mode(self, mode: Mode) -> None:
        self.estimator.mode, self.review = mode, None
        self.refresh()

    def set_setup(self, setup: PipelineOptions) -> None:
        self.estimator.setup = setup
        self.refresh()

    def refresh(self) -> None:
        """After any change. If no next frame is coming to show it, the last is done again."""
        if (last := self._last) and not last.capture.is_playing:
            self._present(last)

    def mark(self, label: str) -> None:
        """Now, in the recording and the streams."""
        now, last, recorder = time.monotonic(), self._last, self.recorder
        if last and recorder:
            ahead = now - last.captured if last.capture.source.info.live else 0
            recorder.mark(last.frame.time + ahead, label)
        self._announce(label, now)

    def stop_recording(self) -> None:
        recorder, self.recorder = self.recorder, None
        if recorder:
            recorder.stop()
            if recorder.frames:
                self._announce(f"stop {recorder.path.name}", time.monotonic())

    def close(self) -> None:
        self.stop_recording()
        if self.capture:
            self.capture.stop()
        self.estimator.close()
        if self.capture:
            self.capture.wait()
        for outlet in self.outlets:
            outlet.close()

    def on_frame(self, capture: Capture, frame: Frame) -> None:
        if capture is not self.capture:
            return
        is_live = frame.clocks and capture.source.info.live
        bare = Result(
            capture, frame, frame.clocks.monotonic if frame.clocks and is_live else time.monotonic()
        )
        if self._last and frame.time < self._last.frame.time:  # it has looped
            self.stop_recording()
        self._last = bare
        self.capture_rate.tick()
        if recorder := self.recorder:
            self._record(recorder, bare)
        self._present(bare)

    def on_gap(self, capture: Capture, waiting: Waiting) -> None:
        recorder = self.recorder
        if capture is self.capture and recorder:
            recorder.mark_gap(waiting)
            recorder.warnings.put(f"{waiting.status}…")

    def on_end(self, capture: Capture) -> None:
        if capture is self.capture and self._last:
            if self.review:
                self._present(self._last, is_still=True)
            self.estimator.drain()  # so that the last frame's poses are recorded
        if capture is self.capture:
            self.stop_recording()

    def _record(self, recorder: Recorder, bare: Result) -> None:
        estimator, when = self.estimator, bare.frame.time
        is_loading = estimator.ready_for is not bare.capture and bare.capture.source.info.live
        if is_loading and not recorder.with_images:  # those frames' poses could never be had
            return
        if not recorder.frames:
            self._announce(f"start {recorder.path.name}", bare.captured)
        recorder.add_frame(bare.frame)
        recorder.note(when, "settings", **estimator.settings.to_json())
        recorder.note(when, "setup", **estimator.setup.to_json())
        recorder.note(when, "mode", mode=estimator.mode)

    def _present(self, bare: Result, is_still: bool = False) -> None:
        capture, estimator = bare.capture, self.estimator
        is_still = is_still or not capture.is_playing
        if review := self.review:
            capture.release()
            if stored := review.poses_at(bare.frame.time):
                self._publish(replace(bare, poses=stored))
                return
            if not is_still and review.poses_near(bare.frame.time):  # as it was shown live
                return
            if is_still or not review.session.has_images:
                self.newest = bare
            if not review.session.has_images:
                return
            estimator.mode = review.session.mode_at(bare.frame.time)
        if estimator.ready_for is not capture or estimator.error:
            self.newest = bare
        estimator.submit(bare)

    def _on_result(self, result: Result, has_new_ids: bool) -> None:
        assert result.poses is not None
        if has_new_ids:
            self.cast.forget()
        recorder, review, shown = self.recorder, self.review, self.newest
        if result.capture is not self.capture:
            return
        if review:
            if not (
                shown
                and shown.poses
                and shown.captured >= result.captured
                and result.frame is not shown.frame
            ):
                self._publish(replace(result, poses=review.identified(result.poses)))
            return
        poses = self.cast(result.poses)
        if recorder and (networks := self.estimator.networks):
            recorder.note(poses.time, "networks", **networks.provenance)
            recorder.add_poses(poses)
        self._publish(replace(result, poses=poses))

    def _publish(self, result: Result) -> None:
        assert result.poses is not None
        self.newest = result
        self.pose_rate.tick()
        for outlet in self.outlets:
            outlet.send(result.poses, result.captured)

    def _announce(self, label: str, when: float) -> None:
        for outlet in self.outlets:
            outlet.mark(label, when)

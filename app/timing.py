"""Times the pipeline, stage by stage."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np
import psutil

from kinpose.device.frame import Frame
from kinpose.inference.config import Mode, PipelineOptions
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.pipeline import Pipeline

_WARM_UP_FRAMES = 2  # a keyframe, and a frame that follows its tracks


@dataclass(frozen=True, slots=True)
class Times:
    runs: int  # frames in which it ran
    median_ms: float  # of those
    p99_ms: float
    mean_ms: float  # of all frames, so that the stages add up to the whole

    @classmethod
    def of(cls, seconds: Sequence[float], frames: int) -> Times:
        figures = 1000 * np.array([*np.percentile(seconds, (50, 99)), sum(seconds) / frames])
        return cls(len(seconds), *figures.round(3).tolist())


@dataclass(frozen=True, slots=True)
class Timing:
    people: float  # in the average frame
    stages: dict[str, Times]
    pipeline: Times  # from a decoded frame to its people
    memory_mb: int  # the most that the whole process held
    keyframes: dict[str, int]  # frames on which the detector ran, by reason


def time_pipeline(
    networks: ModelBundle, frames: Iterable[Frame], mode: Mode, setup: PipelineOptions
) -> Timing:
    """There must be a frame. Compiling is not counted, and nor is reading the frames."""
    pipeline = Pipeline(networks, setup)
    process = psutil.Process()
    stages = defaultdict(list)
    totals: list[float] = []
    reasons: Counter[str] = Counter()
    person_count = memory = 0
    for frame in frames:
        if not totals:
            warm_up = Pipeline(networks, setup)
            for index in range(_WARM_UP_FRAMES):
                warm_up.process_frame(replace(frame, time=index / 30), mode)
        start = perf_counter()
        person_count += len(pipeline.process_frame(frame, mode).people)
        totals.append(perf_counter() - start)
        for stage, seconds in pipeline.stage_timer.seconds.items():
            stages[stage].append(seconds)
        if reason := pipeline.keypoint_estimator.keyframe_reason:
            reasons[reason] += 1
        memory = max(memory, process.memory_info().rss)
    frame_count = len(totals)
    return Timing(
        people=round(person_count / frame_count, 2),
        stages={stage: Times.of(seconds, frame_count) for stage, seconds in stages.items()},
        pipeline=Times.of(totals, frame_count),
        memory_mb=round(memory / 1e6),
        keyframes=dict(reasons),
    )

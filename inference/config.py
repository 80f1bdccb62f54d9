"""The user's choices and the pipeline's parameters. Imports nothing heavy."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

from kinpose.models.fusion.settings import Preset

HEIGHTS_M = 0.5, 2.5
FORWARDS = {"away": 0.0, "towards": 180.0, "left": 90.0, "right": 270.0, "walk": None}


class Mode(StrEnum):
    """The images that poses are estimated from."""

    RGBD = "rgbd"
    RGB = "rgb"
    DEPTH = "depth"

    @classmethod
    def list_available(cls, has_colour: bool, has_depth: bool) -> list[Mode]:
        """Return the modes that these inputs allow, the one with most inputs first."""
        return [
            mode
            for mode in cls
            if (has_colour or not mode.uses_colour) and (has_depth or not mode.uses_depth)
        ]

    @property
    def uses_colour(self) -> bool:
        return self is not Mode.DEPTH

    @property
    def uses_depth(self) -> bool:
        return self is not Mode.RGB

    @property
    def label(self) -> str:
        return {Mode.RGBD: "RGB-D", Mode.RGB: "RGB only", Mode.DEPTH: "Depth only"}[self]


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class RefinerName(StrEnum):
    AUTO = "auto"  # by DEFAULT_REFINERS
    SMALL = "small"
    MEDIAPIPE = "mediapipe"
    RTMPOSE_M = "rtmpose-m"
    RTMW_L = "rtmw-l"
    NONE = "none"


# What `auto` runs in each mode. Refiners other than `small` adjust its poses, from colour.
DEFAULT_REFINERS = {
    Mode.RGBD: RefinerName.MEDIAPIPE,
    Mode.RGB: RefinerName.MEDIAPIPE,
    Mode.DEPTH: RefinerName.SMALL,
}


@dataclass(frozen=True, slots=True)
class ModelConfig:
    """The networks to load. Recordings store it as the `settings` event."""

    model: Preset | Path = Preset.LIVE  # the fusion network
    refiner: RefinerName | Path = RefinerName.AUTO
    device: Device = Device.AUTO
    stills: bool = False  # unrelated images: no tracking or smoothing

    def to_json(self) -> dict[str, str | bool]:
        """Return the stored form, without directories, which could identify the user."""
        return {
            "model": Path(self.model).name,
            "refiner": Path(self.refiner).name,
            "device": self.device,
            "stills": self.stills,
        }


@dataclass(frozen=True, slots=True)
class PipelineOptions:
    """The choices that can change between frames. Recordings store them as the `setup` event."""

    height: float = 1.7  # metres, of anyone whom depth has not measured
    forward: float | None = 0.0  # the floor's heading in degrees; None to take it from a walk
    walk: int = 0  # a new value discards the heading of the last walk
    whole_body: bool = False  # faces and hands too, in the modes with colour

    def to_json(self) -> dict[str, float | bool | None]:
        """Return the stored form."""
        return asdict(self)


@dataclass(frozen=True, slots=True, kw_only=True)
class DetectorParameters:
    min_peak_score: float = 0.1
    min_limb_affinity: float = 0.12
    min_presence: float = 0.25
    use_depth_in_grouping: bool = True
    use_head_merge: bool = True
    use_multiscale: bool = True  # adds a pass at a smaller size, for people who fill the image


@dataclass(frozen=True, slots=True, kw_only=True)
class RefinementParameters:
    min_keypoint_score: float = 0.1
    min_presence: float = 0.25
    detector_presence_weight: float = 0.75  # 0 lets the refiner reject any detection
    min_undetected_quality: float = 0.5  # on a keyframe, without a confident detection
    duplicate_distance_torsos: float = 0.3
    detection_crop_scale: float = 1.25  # widens a detection's first crop, as it may be partial
    detection_pass_count: int = 2
    use_occluded_detections: bool = True  # unrefined, where the refiner merges two people
    use_detector_keypoints: bool = True  # blended in before a colour refiner's, except in stills
    use_flip_test_on_stills: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class KeyframeParameters:
    interval_s: float = 0.5  # 0 runs the detector on every frame
    min_changed_cells: float = 6  # a person at 5 m covers about 60
    min_presence: float = 0.8  # of every track, for the detector to be skipped
    use_propagation: bool = True  # with a colour refiner, in place of running both refiners
    use_optical_flow: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class TrackerParameters:
    min_start_presence: float = 0.5
    min_observations_if_overlapping: int = 10  # before the refiner alone may follow a track
    max_lost_time_s: float = 0.5  # after which a track needs re-identification
    confirmation_delay_s: float = 0.15  # for a new track that may be a known person
    ambiguous_confirmation_delay_s: float = 0.4  # if it resembles a lost track
    reidentification_window_s: float = 2.0  # the age until which a track can get an earlier id
    same_size_tolerance: float = 1.6  # multiplies the appearance gate if body scales agree
    use_id_switch_correction: bool = True
    use_flip_correction: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Pose3DParameters:
    warm_start_max_age_s: float = 0.15  # of the previous fit, which starts a second one
    use_bone_constraints: bool = True
    use_smoothing: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class PipelineConfig:
    """The algorithm's parameters. `benchmarks/pipeline_ablations.py` measures their effects."""

    detector: DetectorParameters = DetectorParameters()
    refinement: RefinementParameters = RefinementParameters()
    keyframes: KeyframeParameters = KeyframeParameters()
    tracker: TrackerParameters = TrackerParameters()
    pose3d: Pose3DParameters = Pose3DParameters()

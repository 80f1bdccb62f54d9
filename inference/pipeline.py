"""The path of a frame: detection, refinement, tracking, 3D, the whole body and smoothing."""

import math

from kinpose.device.frame import Frame
from kinpose.inference.config import Mode, PipelineConfig, PipelineOptions
from kinpose.inference.detection.detector import prepare_detector
from kinpose.inference.detection.head_merge import merge_sdk_heads
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.keypoint_estimator import KeypointEstimator
from kinpose.inference.kinematics.floor import Floor
from kinpose.inference.kinematics.floor_estimation import FloorEstimator
from kinpose.inference.kinematics.walk_heading import WalkHeadingEstimator
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.person_builder import PersonBuilder
from kinpose.inference.pose3d.estimator import Pose3DEstimator
from kinpose.inference.pose3d.lifting import MAX_KEYPOINT_SCORE
from kinpose.inference.pose_batch import Poses2D, Poses3D
from kinpose.inference.results import Person, Poses, get_measured_pelvises
from kinpose.inference.stage_timer import StageTimer
from kinpose.inference.tracking.association import extract_observations
from kinpose.inference.tracking.track import Track, stack_poses
from kinpose.inference.tracking.tracker import Tracker
from kinpose.inference.wholebody.estimator import WholeBodyEstimator, WholeBodyPoses

_COLOUR_RECOVERY_S = 1.0


class Pipeline:
    """Estimates the poses of one source, whose frames it must get in order."""

    def __init__(
        self,
        models: ModelBundle,
        options: PipelineOptions | None = None,
        config: PipelineConfig | None = None,
    ) -> None:
        self.models = models
        self.options = options or PipelineOptions()  # may be replaced between frames
        self.stage_timer = StageTimer()  # of the last frame
        config = config or PipelineConfig()
        self.keypoint_estimator = KeypointEstimator(models, config)
        self._tracker = Tracker(config.tracker)
        self._pose_estimator = Pose3DEstimator(models.fitter, config.pose3d)
        self._whole_body_estimator: WholeBodyEstimator | None = None
        self._person_builder = PersonBuilder(use_smoothing=config.pose3d.use_smoothing)
        self._floor_estimator = FloorEstimator()
        self._heading_estimator = WalkHeadingEstimator()
        self._walk = self.options.walk
        self._colour_lost_time = -math.inf

    def prepare_modes(self, frame: Frame, modes: list[Mode]) -> None:
        """Compile `modes` for frames like this one, so that switching to them does not stall."""
        for mode in set(modes) & set(self.models.fusion.modes):
            prepare_detector(self.models.fusion, mode, frame.calibration.camera)

    def process_frame(self, frame: Frame, mode: Mode | None = None) -> Poses:
        """Return the frame's people: in `mode` if it has those images, else from all it has."""
        mode = self._select_mode(frame, mode)
        self.stage_timer = StageTimer()
        if mode not in self.models.fusion.modes:
            return Poses(frame.index, frame.name, frame.time, mode, people=())
        if self.models.config.stills:
            self._tracker.reset_tracks()
            self._floor_estimator = FloorEstimator()

        inputs = self.models.fusion.create_inputs(frame, mode)
        self.stage_timer.record_stage("registration")
        poses_2d = self.keypoint_estimator.estimate_poses(inputs, self._tracker, self.stage_timer)
        tracks = self._tracker.update_tracks(extract_observations(inputs, poses_2d))
        poses_2d = stack_poses(tracks)
        self.stage_timer.record_stage("tracking")

        people: tuple[Person, ...] = ()
        if tracks:
            poses_3d = self._estimate_positions(inputs, poses_2d, tracks)
            if mode.uses_depth and frame.bodies:
                poses_3d = merge_sdk_heads(poses_3d, frame.bodies)
            whole_bodies = self._estimate_whole_bodies(inputs, poses_2d, poses_3d, tracks)
            people = self._person_builder.build_people(
                tracks, poses_2d, poses_3d, whole_bodies, inputs.camera
            )
        self.stage_timer.record_stage("smoothing")
        floor = self._estimate_floor(inputs, people)
        self.stage_timer.record_stage("floor")
        return Poses(frame.index, frame.name, frame.time, mode, people, floor)

    def _select_mode(self, frame: Frame, requested_mode: Mode | None) -> Mode:
        if frame.clocks and frame.colour is None:
            # A sensor whose colour is intermittent would otherwise change mode at every frame.
            self._colour_lost_time = frame.time
        is_colour_stable = frame.time >= self._colour_lost_time + _COLOUR_RECOVERY_S
        has_colour = frame.colour is not None and is_colour_stable
        modes = Mode.list_available(has_colour, frame.depth is not None)
        return requested_mode if requested_mode in modes else modes[0]

    def _estimate_positions(
        self, inputs: FrameInputs, poses: Poses2D, tracks: list[Track]
    ) -> Poses3D:
        scores = poses.scores.clip(max=MAX_KEYPOINT_SCORE)
        lifted = self.models.lifter.lift_poses(inputs.camera.rays(poses.keypoints), scores)
        self.stage_timer.record_stage("lifting")
        identities = [track.identity for track in tracks]
        estimator = self._pose_estimator
        poses_3d = estimator.estimate_poses(inputs, lifted, identities, self.options.height)
        for track in tracks:
            track.record_measurements(*estimator.get_measurements(track.identity, inputs.time))
        self.stage_timer.record_stage("depth fit")
        return poses_3d

    def _estimate_whole_bodies(
        self, inputs: FrameInputs, poses_2d: Poses2D, poses_3d: Poses3D, tracks: list[Track]
    ) -> WholeBodyPoses | None:
        if not self.options.whole_body or inputs.colour is None:
            self._whole_body_estimator = None
            return None
        if self._whole_body_estimator is None:
            models = self.models
            self._whole_body_estimator = WholeBodyEstimator(models.part_finder, models.joiner)
        poses = self._whole_body_estimator.estimate_poses(inputs, poses_3d, poses_2d.scores, tracks)
        self.stage_timer.record_stage("whole body")
        return poses

    def _estimate_floor(self, inputs: FrameInputs, people: tuple[Person, ...]) -> Floor | None:
        floor = self._floor_estimator.update_floor(
            inputs.detector_camera, inputs.depth, inputs.time
        )
        if self.options.walk != self._walk:
            self._walk = self.options.walk
            self._heading_estimator = WalkHeadingEstimator()
        if floor is None:
            return None
        heading = self.options.forward
        if heading is None:
            pelvises = get_measured_pelvises(people)
            heading = self._heading_estimator.update_heading(pelvises, floor, inputs.time)
        return floor.with_heading(heading)

"""The 2D stages: the detector on keyframes, and the refiners on every frame."""

from kinpose.inference.config import PipelineConfig
from kinpose.inference.detection.detector import detect_poses
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.ops.pose_distance import compute_pose_distances
from kinpose.inference.pose_batch import NO_POSES, Poses2D
from kinpose.inference.refinement.keypoint_merge import merge_landmarks
from kinpose.inference.refinement.refiner import refine_candidates, refine_poses
from kinpose.inference.stage_timer import StageTimer
from kinpose.inference.tracking.keyframe_scheduler import KeyframeReason, KeyframeScheduler
from kinpose.inference.tracking.propagation import KeypointPropagator
from kinpose.inference.tracking.tracker import Tracker


class KeypointEstimator:
    """Finds the people in the frames of one source, guided by its tracks."""

    def __init__(self, models: ModelBundle, config: PipelineConfig) -> None:
        self.keyframe_reason: KeyframeReason | None = None  # of the last frame
        self._models = models
        self._config = config
        self._scheduler = KeyframeScheduler(config.keyframes)
        self._propagator = KeypointPropagator(use_optical_flow=config.keyframes.use_optical_flow)

    def estimate_poses(self, inputs: FrameInputs, tracker: Tracker, timer: StageTimer) -> Poses2D:
        """Return each person once. `tracker` holds the state after the previous frame."""
        colour_refiner = self._models.colour_refiners.get(inputs.mode)
        predictions, has_unfollowed_track = tracker.predict_poses(inputs.time)
        if self._models.refiner is None:
            predictions = NO_POSES
        self.keyframe_reason = self._scheduler.get_reason(
            inputs, predictions, has_unfollowed_track=has_unfollowed_track
        )
        poses = None
        if colour_refiner and not self.keyframe_reason and self._config.keyframes.use_propagation:
            poses = self._propagator.propagate_poses(colour_refiner, inputs, predictions)
        timer.record_stage("following")
        if poses is not None:
            return poses

        detections = None
        if self.keyframe_reason:
            detections = detect_poses(self._models.fusion, inputs, self._config.detector)
            timer.record_stage("fusion")
        poses = self._refine_poses(inputs, detections, predictions)
        timer.record_stage("refinement")
        if self.keyframe_reason:
            self._scheduler.record_keyframe(inputs, poses)
        return poses

    def _refine_poses(
        self, inputs: FrameInputs, detections: Poses2D | None, predictions: Poses2D
    ) -> Poses2D:
        if (refiner := self._models.refiner) is None:
            return detections or NO_POSES
        parameters = self._config.refinement
        use_flip_test = self._models.config.stills and parameters.use_flip_test_on_stills
        poses = refine_candidates(
            refiner, inputs, detections, predictions, parameters, use_flip_test=use_flip_test
        )
        if (colour_refiner := self._models.colour_refiners.get(inputs.mode)) is None:
            return poses
        # A colour refiner is made for one person alone, and depth separates two far better.
        is_skipped = poses.is_overlapping & (inputs.depth is not None)
        separate = poses[~is_skipped]
        if detections and parameters.use_detector_keypoints and not self._models.config.stills:
            # The lifter is calibrated on the detector's joints; photographs do better without.
            nearest = compute_pose_distances(separate, detections).argmin(axis=1)
            separate = merge_landmarks(separate, detections[nearest])
        landmarks = refine_poses(colour_refiner, inputs, separate, use_flip_test=use_flip_test)
        poses = Poses2D.concatenate(merge_landmarks(separate, landmarks), poses[is_skipped])
        self._propagator.record_poses(inputs, poses, landmarks)
        return poses

import cv2
import numpy as np
import pytest
import torch
from synthetic_poses import CAMERA, make_detections, make_inputs, make_standing_pose

from kinpose.inference.config import Mode, RefinementParameters
from kinpose.inference.ops.crops import compute_box_transforms, transform_points, warp_antialiased
from kinpose.inference.pipeline import Pipeline
from kinpose.inference.pose_batch import NO_POSES, Poses2D
from kinpose.inference.refinement.keypoint_merge import merge_landmarks
from kinpose.inference.refinement.refiner import refine_candidates, refine_poses
from kinpose.inference.refinement.rgbd_refiner import RgbdRefiner, decode_heatmap_logits
from kinpose.models.refiner.heatmaps import decode_heatmaps
from kinpose.models.refiner.preprocessing import CROP_SIZE, NO_DEPTH, PADDING_BGR
from kinpose.models.skeleton import FEET, JOINTS, MIRROR, NECK, indices

(WRIST,) = indices("left_wrist")


class OracleRefiner:
    """Returns the true keypoints within each crop, of the person nearest to its prompt."""

    crop_size = CROP_SIZE
    max_presence = 0.99
    compute_transforms = RgbdRefiner.compute_transforms

    def __init__(self, *bodies):
        self.truth = make_detections(*bodies, score=0.9)
        self.batch_sizes = []

    def predict_poses(self, inputs, poses, transforms):
        self.batch_sizes.append(len(poses))
        offsets = np.abs(poses.boxes[:, None, :, 0] - self.truth.boxes[..., 0]).mean(axis=-1)
        nearest = self.truth[offsets.argmin(axis=1)]
        inverses = np.array(list(map(cv2.invertAffineTransform, transforms)))
        in_crop = transform_points(nearest.keypoints, inverses)
        is_inside = ((in_crop >= 0) & (in_crop < CROP_SIZE)).all(axis=-1)
        presence = np.where(offsets.min(axis=1) < 30, self.max_presence, 0.01)
        found = Poses2D(nearest.keypoints, np.where(is_inside, 0.9, 0.01), presence, presence)
        return found.swap_sides(transforms[:, :1, 0] < 0)


class CropRecorder:
    """A backend whose refiner keeps its inputs, and puts every keypoint at the first cell."""

    def compile_module(self, spec, examples):
        return self.run

    def run(self, *inputs):
        self.colour, self.depth, self.prompts = inputs
        shape = len(self.colour), len(JOINTS)
        heatmaps = np.full((*shape, 56, 40), -50, np.float32)
        heatmaps[..., 0, 0] = 0
        return heatmaps, np.zeros(shape), np.zeros(shape[0]), np.zeros(shape[0])


def refine(refiner, detections, predictions=NO_POSES):
    return refine_candidates(
        refiner, make_inputs(), detections, predictions, RefinementParameters()
    )


def test_decoding_matches_the_networks_own():
    rng = np.random.default_rng(0)
    cells = np.stack(np.meshgrid(np.arange(40), np.arange(56)), axis=-1)
    centres = rng.uniform(0, (39, 55), (2, 3, 26, 1, 1, 2))
    peaks, distractors = -np.sum((cells - centres) ** 2, axis=-1) / 4
    logits = np.logaddexp(peaks, distractors - 1).astype(np.float32)
    probabilities = torch.from_numpy(logits).flatten(2).softmax(-1).reshape(logits.shape)
    expected = decode_heatmaps(probabilities).numpy()
    assert decode_heatmap_logits(logits) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("factor", [1, 3, 6])
def test_crops_match_area_averaging(factor):
    image = np.random.default_rng(0).integers(256, size=(60 * factor, 40 * factor, 3), dtype="u1")
    box = np.array([(0, 0), image.shape[1::-1]]) - 0.5
    crop = warp_antialiased(image, compute_box_transforms(box, (40, 60), 1), (40, 60), (0, 0, 0))
    expected = cv2.resize(image, (40, 60), interpolation=cv2.INTER_AREA)
    assert np.abs(crop - expected.astype(int)).mean() < 9  # 60 without antialiasing


def test_inputs_follow_the_training_conventions():
    recorder = CropRecorder()
    poses = make_detections(make_standing_pose(-2.4, 3), make_standing_pose(1, 3))
    depth = np.zeros((256, 448), np.float32)
    depth[:, :60] = 3
    depth[:50, :60] = 3.5
    inputs = make_inputs(np.full((256, 448, 3), (1, 2, 3), np.uint8), depth)
    refine_poses(RgbdRefiner(None, recorder), inputs, poses)
    assert tuple(recorder.colour[0, 100, 0]) == PADDING_BGR  # outside the image
    assert tuple(recorder.colour[0, 100, 80]) == (1, 2, 3)
    assert recorder.depth[0, [100, 100, 0], [0, 80, 80]].tolist() == [NO_DEPTH, 0, 0.5]
    assert (recorder.depth[1] == NO_DEPTH).all()
    head_y = recorder.prompts[:, 0, 1]  # near the top of a box that fills 1 / 1.35 of the crop
    assert head_y == pytest.approx(224 * (1 - 1 / 1.35) / 2, abs=5)
    assert recorder.prompts[..., 2].all()


def test_without_colour_a_person_beyond_the_depth_image_is_absent():
    depth = np.zeros((256, 448), np.float32)
    depth[:, :224] = 3
    poses = make_detections(make_standing_pose(-1), make_standing_pose(1))
    refined = refine_poses(RgbdRefiner(None, CropRecorder()), make_inputs(depth=depth), poses)
    assert refined.presence.tolist() == [0.5, 0]


def test_the_flip_test_mirrors_crops_and_prompts_in_one_batch():
    recorder = CropRecorder()
    colour = np.random.default_rng(0).integers(256, size=(256, 448, 3), dtype=np.uint8)
    poses = make_detections(make_standing_pose(1))
    refine_poses(RgbdRefiner(None, recorder), make_inputs(colour), poses, use_flip_test=True)
    assert np.abs(recorder.colour[0, :, ::-1] - recorder.colour[1].astype(int)).mean() < 1
    assert recorder.prompts[1, 0, 0] == pytest.approx(159 - recorder.prompts[0, 0, 0], abs=1e-3)


def test_the_flip_test_keeps_left_and_right():
    refiner = OracleRefiner(make_standing_pose())
    refined = refine_poses(refiner, make_inputs(), refiner.truth, use_flip_test=True)
    assert refined.keypoints == pytest.approx(refiner.truth.keypoints)


def test_a_detection_without_legs_is_completed():
    body = make_standing_pose()
    refiner = OracleRefiner(body)
    body[indices("*_knee", "*_ankle") + FEET] = np.nan
    assert refine(refiner, make_detections(body)).scores.all()
    assert refine(refiner, None, predictions=make_detections(body)).scores.all()


def test_a_weak_false_detection_is_rejected():
    refiner = OracleRefiner(make_standing_pose(-1))
    detections = make_detections(make_standing_pose(1), make_standing_pose(-1), score=0.12)
    assert refine(refiner, detections).keypoints == pytest.approx(refiner.truth.keypoints)


def test_a_certain_detection_raises_a_low_presence():
    refiner = OracleRefiner(make_standing_pose())
    refiner.max_presence = 0.1
    assert refine(refiner, refiner.truth).presence == pytest.approx([0.1 + 0.75 * 0.9])


@pytest.mark.parametrize(("quality", "expected_count"), [(0.4, 0), (0.6, 1)])
def test_a_track_that_the_detector_misses_needs_a_good_pose(quality, expected_count):
    refiner = OracleRefiner(make_standing_pose())
    refiner.max_presence = quality
    assert len(refine(refiner, None, predictions=refiner.truth)) == 1
    assert len(refine(refiner, NO_POSES, predictions=refiner.truth)) == expected_count


def test_a_detection_behind_a_person_is_kept_unrefined_with_low_presence():
    refiner = OracleRefiner(make_standing_pose())
    detections = make_detections(make_standing_pose(), make_standing_pose(0.2))
    poses = refine(refiner, detections)
    assert poses.keypoints == pytest.approx(detections.keypoints)
    assert (poses.presence > 0.5).tolist() == [True, False]


def test_a_tracked_person_is_refined_once_and_a_new_one_twice():
    refiner = OracleRefiner(make_standing_pose(-1), make_standing_pose(1))
    assert len(refine(refiner, refiner.truth, predictions=refiner.truth[:1])) == 2
    assert refiner.batch_sizes == [1, 2]


def test_two_predictions_of_one_person_give_one_pose():
    predictions = make_detections(make_standing_pose(-0.15), make_standing_pose(0.15))
    assert len(refine(OracleRefiner(make_standing_pose()), None, predictions)) == 1


def test_a_colour_refiner_corrects_fills_in_and_decides_left_and_right():
    body = make_standing_pose()
    coarse = body + np.array([0.03, 0, 0])
    coarse[WRIST] = np.nan
    detections = make_detections(coarse[MIRROR], score=0.5)
    merged = merge_landmarks(detections, make_detections(body, score=1.0))
    assert merged.keypoints[0] == pytest.approx(CAMERA.project(body), abs=1)


def test_a_small_toe_on_the_other_foot_is_dropped():
    body = make_standing_pose()
    left, right = indices("*_small_toe")
    landmarks = make_detections(body).drop_keypoints(np.isin(np.arange(26), [left, right])[None])
    body[left] = body[right]
    merged = merge_landmarks(make_detections(body), landmarks)
    assert (merged.scores[0, [left, right]] > 0).tolist() == [False, True]


@pytest.mark.parametrize("offset", [0.4, np.nan], ids=["a neighbour", "nobody"])
def test_a_colour_refiner_is_ignored_if_it_found(offset):
    detections = make_detections(make_standing_pose())
    merged = merge_landmarks(detections, make_detections(make_standing_pose(offset)))
    assert merged.keypoints == pytest.approx(detections.keypoints)


def test_the_shipped_refiner_follows_its_prompt_and_rejects_background(networks, demo_frames):
    inputs = networks.fusion.create_inputs(demo_frames[29], Mode.RGBD)
    people = Pipeline(networks).process_frame(demo_frames[29]).people
    keypoints = np.array([person.pixels for person in people])
    between = keypoints[:1] - keypoints[0, NECK] + keypoints[:, NECK].mean(axis=0)
    prompts = np.concatenate([keypoints, keypoints + 15, between])
    poses = Poses2D.from_keypoints(prompts, np.isfinite(prompts[..., 0]).astype(float))
    refined = refine_poses(networks.refiner, inputs, poses)
    displacements = np.linalg.norm(refined.keypoints[2:4] - refined.keypoints[:2], axis=-1)
    assert np.nanmedian(displacements) < 5  # the prompts moved by 21 pixels
    assert (refined.presence > 0.5).tolist() == [True] * 4 + [False]

import cv2
import numpy as np
import pytest
from red_finder import write_red_finder
from synthetic_poses import CAMERA, make_detections, make_inputs, make_standing_pose

from kinpose.inference.backends.openvino_backend import OpenVinoBackend
from kinpose.inference.backends.torch_backend import TorchBackend
from kinpose.inference.refinement.refiner import refine_poses
from kinpose.inference.refinement.top_down import load_onnx_refiner
from kinpose.inference.wholebody.part_finders import RefinerPartFinder
from kinpose.models.errors import ModelError
from kinpose.models.skeleton import indices
from kinpose.models.wholebody.points import BODY

RED_AT = 236, 90


def draw_spots():
    """A blue spot as bright as the red one would win if the channels were swapped."""
    image = np.zeros((256, 448, 3), np.uint8)
    cv2.circle(image, (210, 160), 2, (255, 0, 0), cv2.FILLED)
    cv2.circle(image, RED_AT, 2, (0, 0, 255), cv2.FILLED)
    return cv2.GaussianBlur(image, (0, 0), 1)


@pytest.mark.parametrize(("points", "size", "joints"), [(17, (192, 256), 17), (133, (96, 128), 23)])
def test_an_onnx_refiner_gets_rgb_and_its_points_are_mapped_back(tmp_path, points, size, joints):
    path = write_red_finder(tmp_path / "m.onnx", points, size)
    poses = make_detections(make_standing_pose(), make_standing_pose(-2))
    refined = refine_poses(
        load_onnx_refiner(path, OpenVinoBackend()), make_inputs(draw_spots()), poses
    )
    assert np.flatnonzero(refined.scores[0]).tolist() == sorted(BODY[:joints])
    assert refined.keypoints[0, indices("nose")[0]] == pytest.approx(RED_AT, abs=0.8)
    steps = np.diff(refined.keypoints[0, BODY[:joints]], axis=0)
    assert steps == pytest.approx(np.tile((steps[0, 0], 0), (joints - 1, 1)), abs=1e-6)
    assert steps[0, 0] > 0
    assert not refined.scores[1].any()  # the red spot is outside the second crop


def test_a_whole_body_refiner_gives_the_landmarks_of_faces_and_hands(tmp_path):
    path = write_red_finder(tmp_path / "m.onnx", 133, (192, 256))
    finder = RefinerPartFinder(load_onnx_refiner(path, TorchBackend("cpu", "float32")))
    parts = finder.find_parts(draw_spots(), CAMERA, make_standing_pose()[None], None, None)
    assert parts.scores.all()
    assert parts.keypoints[0, :, 1] == pytest.approx(RED_AT[1], abs=0.8)


@pytest.mark.parametrize("damage", ["cut", "points"])
def test_another_kind_of_file_is_refused(tmp_path, damage):
    path = write_red_finder(tmp_path / "m.onnx", 21 if damage == "points" else 17, (48, 64))
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(ModelError, match="not an ONNX refiner"):
        load_onnx_refiner(path, OpenVinoBackend())

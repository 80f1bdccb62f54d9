import zipfile
from dataclasses import replace

import numpy as np
import pybvh
import pytest
from synthetic_poses import CAMERA

from kinpose.models.skeleton import JOINTS, LIMB_JOINTS, indices
from kinpose.training.data.corpus import Corpus
from kinpose.training.simulator import room
from kinpose.training.simulator.flat_pictures import flatten_person
from kinpose.training.simulator.motion import PoseSampler
from kinpose.training.simulator.rig import BONE_NAMES, bones
from kinpose.training.simulator.scene import Actor, Scene, SceneSampler, owners
from kinpose.training.simulator.sensor import Sensor, measure
from kinpose.training.simulator.wardrobe import Tailor

EMPTY = Scene([], room.shell(20, 3, 8), camera_height=1, pitch=0)


@pytest.fixture(scope="module")
def held_out(data):
    return Corpus(data, held_out=True)


def test_a_room_renders_its_exact_distances():
    surfaces = EMPTY.render(CAMERA)
    rows = np.arange(200, 256)
    assert surfaces.depth[100] == pytest.approx(4)
    assert surfaces.depth[rows, 17] == pytest.approx(CAMERA.fy / (rows - CAMERA.cy), rel=1e-5)
    assert (surfaces.material[rows] == room.FLOOR).all()


def test_the_sensor_has_kinect_noise_a_range_and_shadows():
    box = room.box((0, 1, -1.25), (0.4, 0.4, 0.5), room.FIRST_FURNITURE)
    surfaces = replace(EMPTY, room=room.joined([EMPTY.room, box])).render(CAMERA)
    sensor, rng = Sensor(np.ones(room.ROOM_MATERIALS), edge_loss=-9), np.random.default_rng(0)
    assert measure(surfaces, sensor, rng)[20:60, 180:260].std() == pytest.approx(0.0043, rel=0.3)
    assert not measure(surfaces, replace(sensor, farthest=3), rng)[20:60].any()
    shadowed = measure(surfaces, replace(sensor, baseline=0.052), rng)[128, 100:350] == 0
    assert shadowed.sum() == pytest.approx(CAMERA.fx * 0.052 * (1 - 1 / 4), abs=1.5)


@pytest.mark.parametrize("name", ["cmu-walks/39_02.bvh", "hdm05/tr_squat1Reps"])
def test_retargeted_limbs_point_as_in_the_capture(data, held_out, tmp_path, name):
    clip, body = next(c for c in held_out.clips if c.name.startswith(name)), held_out.bodies[0]
    with zipfile.ZipFile(data / "mocap.zip") as files:
        bvh = pybvh.read_bvh_file(files.extract(clip.name, tmp_path))
    theirs = bvh.joint_positions(20)[[bvh.joint_index[bone] for bone in BONE_NAMES]]
    transforms = body.transforms(clip.poses[20])
    ours = np.einsum("bij,bj->bi", transforms[..., :3], body.heads) + transforms[..., 3]
    for bone in bones("*UpLeg", "*Leg", "*Arm", "*ForeArm"):
        a, b = ours[bone + 1] - ours[bone], theirs[bone + 1] - theirs[bone]
        assert a / np.linalg.norm(a) == pytest.approx(b / np.linalg.norm(b), abs=1e-3)


def test_labels_lie_inside_the_body_with_left_on_the_persons_left(held_out):
    body = held_out.bodies[0]
    figure = Tailor(body).dress(body, np.random.default_rng(0))
    facing_the_camera = np.tile(np.eye(3), (len(BONE_NAMES), 1, 1))
    scene = replace(EMPTY, actors=[Actor.standing(figure, facing_the_camera, 0, -2.5)])
    joints, surfaces = scene.joints()[0], scene.render(CAMERA)
    columns, rows = np.rint(CAMERA.project(joints[LIMB_JOINTS])).astype(int).T
    beneath = joints[LIMB_JOINTS, 2] - surfaces.depth[rows, columns]
    assert (owners(surfaces)[rows, columns] == 0).all()
    assert ((beneath > 0) & (beneath < 0.2)).all()
    assert joints[JOINTS.index("neck")] == pytest.approx(joints[indices("*_shoulder")].mean(axis=0))
    assert joints[indices("left_wrist")[0], 0] > 0.1
    assert joints[JOINTS.index("nose"), 2] < joints[JOINTS.index("head"), 2]


def test_scenes_repeat_with_their_seed(held_out):
    def render(seed):
        rng = np.random.default_rng(seed)
        sampler = SceneSampler(held_out.bodies[:1], PoseSampler(held_out.clips), rng)
        return sampler.sample(rng).render(CAMERA).depth

    assert np.array_equal(render(1), render(1))
    assert not np.array_equal(render(1), render(2))


def test_exercise_scenes_have_raised_arms_kicks_and_inverted_bodies():
    corpus = Corpus(held_out=True)
    rng = np.random.default_rng(0)
    poses = PoseSampler(corpus.clips, includes_exercise=True)
    sampler = SceneSampler(corpus.bodies[:1], poses, rng)
    actors = [sampler.sample(rng, 1).actors[0] for _ in range(300)]
    heights = np.array([actor.figure.body.joints_at(actor.transforms)[:, 1] for actor in actors])
    head, pelvis = heights[:, indices("head", "pelvis")].T
    wrist = heights[:, indices("*_wrist")].max(axis=1)
    ankle = heights[:, indices("*_ankle")].max(axis=1)
    torso = 0.2 * corpus.bodies[0].height
    is_upright = head > pelvis + torso
    assert (is_upright & (wrist > head)).mean() > 0.12
    assert (is_upright & (ankle > torso)).mean() > 0.02
    assert (abs(head - pelvis) < torso / 2).mean() > 0.04
    assert (head < pelvis - torso).any()


def test_a_flattened_person_lies_in_one_plane():
    body = Corpus(held_out=True).bodies[0]
    rng = np.random.default_rng(0)
    pose = np.tile(np.eye(3), (len(BONE_NAMES), 1, 1))
    actor = Actor.standing(Tailor(body).dress(body, rng), pose, 0, -2.5)
    surfaces = replace(EMPTY, actors=[actor]).render(CAMERA)
    is_person = owners(surfaces) == 0

    def measure_thickness():
        points = CAMERA.rays(np.argwhere(is_person)[:, ::-1]) * surfaces.depth[is_person, None]
        return np.sqrt(np.linalg.eigvalsh(np.cov(points.T))[0].clip(0))

    assert measure_thickness() > 0.02
    flatten_person(surfaces, is_person, 2.5, rng)
    assert measure_thickness() < 1e-4
    assert surfaces.depth[is_person].mean() == pytest.approx(2.5, abs=0.2)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ntu_sample import (
    COLOUR,
    DEPTH,
    LEFT_WRIST,
    MASKED,
    NAME,
    POINTS,
    SKELETON,
    skeleton_text,
    write_sample,
)

from kinpose.app.sources import open_source
from kinpose.device.calibration import KinectCalibration
from kinpose.device.errors import SourceError
from kinpose.device.files.skeleton_file import read_skeletons
from kinpose.device.kinect.fitting import fit_parameters


@pytest.fixture(scope="module")
def data_set(tmp_path_factory, demo_frames):
    root = tmp_path_factory.mktemp("ntu")
    write_sample(root, demo_frames[:3])
    return root


def read(path):
    return list(open_source(str(path)).frames())


@pytest.mark.parametrize("part", [COLOUR, DEPTH, MASKED, SKELETON])
def test_any_part_opens_the_whole_sample_aligned(data_set, demo_frames, part):
    frames, truth = read(data_set / part), demo_frames[2]
    assert len(frames) == 3
    assert np.abs(frames[2].colour - truth.colour.astype(int)).mean() < 3
    ours, true = (each.calibration.align(each.depth, (480, 270)) for each in (frames[2], truth))
    is_person = (true > 0) & (true < 3.5) & (np.abs(np.arange(480) - 240) < 150)
    assert np.mean(np.abs(ours - true)[is_person] < 0.05) > 0.93
    assert (ours.max() < 4) == (part == MASKED)


@pytest.mark.parametrize("parts", [(COLOUR, DEPTH), (COLOUR,), (DEPTH,)])
def test_its_bodies_are_in_true_geometry(tmp_path, demo_frames, parts):
    write_sample(tmp_path, demo_frames[:1], (*parts, SKELETON))
    ((body,),) = [frame.bodies for frame in read(tmp_path / parts[0])]
    expected = POINTS[LEFT_WRIST] * (-1, -1, 1) - (0.052 * (COLOUR in parts), 0, 0)
    assert body.positions[LEFT_WRIST] == pytest.approx(expected, abs=0.06)
    assert np.flatnonzero(body.tracked).tolist() == [LEFT_WRIST]
    assert np.isnan(body.positions[24]).all()


def test_without_joint_pairs_only_the_named_part_is_used(tmp_path, demo_frames, caplog):
    write_sample(tmp_path, demo_frames[:1], (COLOUR, DEPTH, SKELETON))
    (tmp_path / SKELETON).write_text("1\n0\n")  # the SDK found nobody
    assert [read(tmp_path / part)[0].colour is None for part in (COLOUR, DEPTH)] == [False, True]
    assert read(tmp_path / COLOUR)[0].depth is None
    assert "takes a .skeleton file" in caplog.text


def test_a_damaged_depth_image_costs_its_frame_only(tmp_path, demo_frames):
    write_sample(tmp_path, demo_frames[:3], (COLOUR, DEPTH, SKELETON))
    (tmp_path / DEPTH / "Depth-00000002.png").write_bytes(b"")
    frames = read(tmp_path / COLOUR)
    assert [(frame.index, frame.lost_before) for frame in frames] == [(0, 0), (2, 1)]
    assert np.array_equal(frames[1].depth, demo_frames[2].depth)


def test_a_skeleton_alone_is_explained(tmp_path):
    (tmp_path / f"{NAME}.skeleton").write_text(skeleton_text(1))
    with pytest.raises(SourceError, match="Found no images"):
        read(tmp_path / f"{NAME}.skeleton")


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\r\n", " \n\n"),
        lambda text: text.replace(" ", "\t").rstrip(),
    ],
)
def test_a_resaved_skeleton_reads_the_same(tmp_path, retype):
    (tmp_path / "a").write_bytes(retype(skeleton_text(2)).encode())
    body = read_skeletons(tmp_path / "a")[1][0]
    assert body.points[:24] == pytest.approx(POINTS[:24], abs=1e-6)
    assert body.id == 72057594037932185


@given(line=st.integers(0, 56), damage=st.sampled_from(["drop", "repeat", "1,5", "cut"]))
def test_a_damaged_skeleton_is_never_misread(tmp_path_factory, line, damage):
    lines, path = skeleton_text(2).splitlines(), tmp_path_factory.getbasetemp() / "a.skeleton"
    middle = {"drop": [], "repeat": [lines[line]] * 2, "1,5": ["1,5"], "cut": []}[damage]
    path.write_text("\n".join(lines[:line] + middle + lines[line + 1 :] * (damage != "cut")))
    with pytest.raises(SourceError, match=r"line \d+|cut short"):
        read_skeletons(path)


def test_a_fit_to_one_real_sample_predicts_the_sdks_pixels_in_another(data):
    def bodies(action):
        frames = read_skeletons(data / "eval" / "labels" / f"S001C001P001R001A{action}.skeleton")
        names = "points", "depth_pixels", "colour_pixels"
        return [np.concatenate([getattr(b, n) for f in frames for b in f]) for n in names]

    calibration = KinectCalibration(*fit_parameters(*bodies("001")))
    points, _, pixels = bodies("058")
    ours = calibration.camera.project(calibration.locate(points))
    assert np.abs(ours * (-1, 1) + (1919, 0) - pixels).max() < 2

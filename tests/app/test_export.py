"""What happens to poses between the recording and the file, and the edits that they follow."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_take import both, seen, upright, write_take

import kinpose as api
from kinpose.app.batch.estimating import estimate_all
from kinpose.app.errors import AppError
from kinpose.app.session.reader import Session
from kinpose.app.session.writer import SessionWriter
from kinpose.device.files.demo import DemoSource
from kinpose.inference.config import Mode
from kinpose.models.skeleton import JOINTS, MAIN_JOINTS

ANKLE = JOINTS.index("right_ankle")


def truth(times, joint=ANKLE):
    return np.array([upright(1, time)[joint] for time in times])


def test_trimming_keeps_the_takes_own_times_and_only_its_markers(take):
    part = api.read(take, start=0.5, end=0.9, people=[2])
    assert (part.frames.tolist(), part.ids.tolist()) == (list(range(15, 28)), [2])
    assert part.marker_labels.tolist() == []
    assert api.read(take, start=0.9).marker_times.tolist() == [1]


@given(seed=st.integers(0, 99), rate=st.sampled_from([12.5, 30, 100]))
def test_uneven_frames_are_resampled_onto_the_true_motion(tmp_path_factory, seed, rate):
    times = np.r_[0, np.cumsum(np.random.default_rng(seed).uniform(0.028, 0.038, 12))]
    path = write_take(
        tmp_path_factory.getbasetemp() / "uneven.mcap", times=times, with_images=False
    )
    even = api.read(path, rate=rate, axes="floor")
    assert np.diff(even.times) == pytest.approx(1 / rate)
    assert even.joint("right_ankle", 1) == pytest.approx(truth(even.times), abs=0.002)


def test_only_short_gaps_are_filled_and_only_as_inferred(take):
    write_take(take, lambda time: () if 0.21 < time < 0.32 or 1.01 < time < 1.5 else both(time))
    is_known = np.isfinite(api.read(take, rate=30).joint("pelvis", 1)[:, 0])
    assert np.flatnonzero(~is_known).tolist() == [7, 8, 9, *range(31, 45)]
    filled = api.read(take, fill=0.1, axes="floor")
    assert np.flatnonzero(np.isnan(filled.joint("pelvis", 1)[:, 0])).tolist() == [*range(31, 45)]
    assert filled.joint("pelvis", 1)[6:11] == pytest.approx(truth(filled.times[6:11], -1), abs=3e-4)
    assert filled.measured[6:11, 0, ANKLE].tolist() == [True, False, False, False, True]


@pytest.mark.parametrize(("hz", "gain"), [(1, 1), (6, 0.707), (12, 0)])
def test_the_filter_has_no_lag_and_halves_the_power_at_its_cutoff(take, hz, gain):
    write_take(take, lambda time: (seen(2, time, noise=0.05 * np.sin(2 * np.pi * hz * time)),))
    filtered = api.read(take, low_pass=6)
    wobble = (filtered.joint("nose", 2) - seen(2, 0).positions[0])[:, 0]
    expected = gain * 0.05 * np.sin(2 * np.pi * hz * filtered.times)
    assert wobble[10:-10] == pytest.approx(expected[10:-10], abs=0.0015)


def test_forward_can_be_chosen_again_at_export(kinpose, take):
    def travel(*options):
        kinpose("export", take, "-o", "x.npz", "--axes", "floor", "--overwrite", *options)
        x, y, _ = np.subtract(*np.load("x.npz")["positions"][[-1, 0], 0, -1])
        return np.degrees(np.arctan2(y, x))

    found = [travel(), travel("--forward", "away"), travel("--forward", "walk")]
    assert found == pytest.approx([0, 30, 0], abs=0.1)


def test_without_a_floor_mocap_files_stand_by_the_camera_and_say_so(kinpose, take):
    write_take(take, floor=None)
    assert "camera's own up" in kinpose("export", take, "-o", "x.trc")[2]
    assert "too little of the floor" in kinpose("export", take, "-o", "y.trc", "--axes", "floor")[2]


def test_swaps_merges_and_names_reach_exports_and_leave_the_recording_alone(kinpose, take):
    def muddled(time):
        ids = (1, 2) if time < 0.5 else (2, 1) if time < 1.5 else (3, 1)
        return tuple(replace(each, id=new) for each, new in zip(both(time), ids, strict=True))

    captured = write_take(take, muddled).read_bytes()
    kinpose("edit", take, "--swap", "1,2", "--from", 0.5)
    report = kinpose("edit", take, "--merge", "3=1", "--name", "1=Ada", "--participant", "P7")[1]
    assert "1 (Ada): 0.00 to" in report
    mended = api.read(take, axes="floor")
    assert (mended.names.tolist(), mended.about["participant"]) == (["Ada", ""], "P7")
    assert mended.joint("right_ankle", "Ada") == pytest.approx(truth(mended.times), abs=3e-4)
    for _ in range(4):
        kinpose("edit", take, "--undo")
    assert (api.read(take).ids.tolist(), take.read_bytes()) == ([1, 2, 3], captured)
    assert list(Path().iterdir()) == [Path("take.mcap")]


def test_edits_of_another_take_or_of_a_newer_kinpose_are_refused(kinpose, take):
    kinpose("edit", take, "--name", "1=Ada")
    edits = Path("take.edits.json")
    text = edits.read_text()
    for content, problem in (
        (text[:40], "damaged"),
        (text.replace('"format": 1', '"format": 2'), "Update"),
    ):
        edits.write_text(content)
        with pytest.raises(AppError, match=problem):
            api.read(take)
    edits.write_text(text)
    with pytest.raises(AppError, match="another recording"):
        api.read(write_take(take))


def test_edits_of_format_1_still_apply():
    edited = api.read(Path(__file__).parents[1] / "data" / "format-1-edited.mcap")
    assert (edited.names.tolist(), edited.about["participant"]) == (["B", "Ada"], "P02")
    assert (edited.marker_labels.tolist(), edited.positions.shape[0]) == (["heel strike"], 3)


def test_a_trimmed_recording_has_the_same_images_and_the_edits_built_in(kinpose, take):
    kinpose("edit", take, "--name", "2=Bo")
    assert kinpose("export", take, "-o", "cut.mcap", "--start", 0.5, "--end", 1.5)[0] == 0
    original, cut = Session(take), Session(Path("cut.mcap"))
    assert next(cut.stored_frames()).colour == next(original.stored_frames(0.5)).colour
    assert (cut.start_ns - original.start_ns, cut.totals().frames) == (500_000_000, 31)
    facts = json.loads(kinpose("info", "cut.mcap", "--json")[1])
    assert (facts["participant"], facts["names"]) == ("P01", {"2": "Bo"})
    assert facts["markers"] == [{"time": 0.5, "label": "heel strike"}]


def test_without_images_short_skips_are_interpolated_and_long_ones_marked(kinpose, take):
    write_take(
        take, lambda time: None if time == 0.5 or 1 < time < 1.5 else both(time), with_images=False
    )
    assert "1 are interpolated, and 14 are marked" in kinpose("export", take, "-o", "x.jsonl")[2]
    lines = list(map(json.loads, Path("x.jsonl").read_text().splitlines()))
    assert [line["frame"] for line in lines if line.get("skipped")] == list(range(31, 45))
    assert lines[15]["people"][0]["joints"]["nose"]["state"] == "inferred"
    assert "no video" in kinpose("export", take, "-o", "x.mp4")[2]
    assert "Use kinpose export" in kinpose("process", take, "-o", "y.jsonl")[2]


def test_frames_that_inference_skipped_are_computed_with_the_same_ids(tmp_path, networks, loaded):
    """Live, this take had other ids, started late, and reached every third frame."""
    results = list(itertools.islice(estimate_all(DemoSource(), networks, Mode.RGBD), 36))
    with (path := tmp_path / "live.mcap").open("wb") as file:
        writer = SessionWriter(file, DemoSource().info)
        for frame, poses in results:
            writer.write_frame(frame)
            if frame.index >= 12 and frame.index % 3 == 0:
                people = tuple(replace(each, id=9 - each.id) for each in poses.people[::-1])
                writer.write_poses(replace(poses, people=people))
        writer.finish()
    stored, complete = api.read(path, stored_only=True), api.read(path)
    is_stored = stored.modes != ""
    assert (is_stored.sum(), complete.ids.tolist(), {*complete.modes}) == (8, [7, 8], {"rgbd"})
    assert np.array_equal(
        complete.positions[is_stored], stored.positions[is_stored], equal_nan=True
    )
    live = np.array([[each.positions for each in poses.people[::-1]] for _, poses in results])
    gaps = np.linalg.norm(complete.positions - live, axis=-1)[~is_stored][..., MAIN_JOINTS]
    assert np.isfinite(gaps).all()
    assert gaps.mean() < 0.015


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("export take.mcap -o x.csv --people Ada", "It shows 1, 2"),
        ("export take.mcap -o x.csv --start 9", "lasts 1.97 s"),
        ("export take.mcap -o x.csv --start 2 --end 1", "in that order"),
        ("export take.mcap -o x.csv --rate 0", "from 1 to 1000"),
        ("export take.mcap -o x.csv --fill nan", "in seconds"),
        ("export take.mcap -o x.csv --low-pass 15", "below half"),
        ("export take.mcap -o x.csv --blur-faces", "Write .mp4"),
        ("export take.mcap -o x.mp4 --rate 10", "Leave out --rate"),
        ("export take.mcap -o take.mcap --overwrite", "the source itself"),
        ("export take.mcap -o . --format openpose --overwrite", "holds other files"),
        ("export take.mcap -o x.pkl --validation P9", "Choose from: P01"),
        ("export demo -o x.csv", "use kinpose process"),
        ("export none*.mcap -o out", "Nothing matches"),
        ("edit take.mcap --merge 1=2", "in view together"),
        ("edit take.mcap --swap 1,3", "holds 1, 2"),
        ("edit take.mcap --swap 1,2 --from 5", "from 0 to 1.97"),
        ("edit take.mcap --name 1=2", "someone else's id"),
        ("edit take.mcap --name Ada", "1=Ada"),
        ("edit take.mcap --undo", "no edits"),
    ],
)
def test_mistakes_get_a_remedy_and_leave_no_file(kinpose, take, arguments, message):
    status, _, messages = kinpose(*arguments.split())
    assert (status, list(Path().glob("[!.]*"))) == (1, [Path("take.mcap")])
    assert message in messages


def test_one_persons_file_in_the_way_stops_them_all(kinpose, take):
    kinpose("edit", take, "--name", "2=../B")
    Path("x_B.trc").write_text("precious")
    assert "--overwrite" in kinpose("export", take, "-o", "x.trc")[2]
    assert [path.read_text() for path in Path().glob("*.trc")] == ["precious"]


def test_the_estimator_follows_people_through_a_users_own_frames(loaded, demo_frames):
    camera = demo_frames[0].calibration.camera
    estimate = api.Estimator(camera)
    for frame in demo_frames[:3]:
        colour, metres = frame.colour.copy(), frame.calibration.align(frame.depth, camera.size)
        poses = estimate(colour, metres)
    assert [(person.id, person.is_measured) for person in poses.people] == [(1, True), (2, True)]
    assert (poses.time, colour.flags.writeable) == (pytest.approx(2 / 30), True)
    mistakes = {"uint8": [colour / 255], "1920×1080": [colour[::2]], "1000": [None, 1000 * metres]}
    for problem, images in mistakes.items():
        with pytest.raises(AppError, match=problem):
            estimate(*images)
    assert len(api.Estimator()(colour).people) == 2

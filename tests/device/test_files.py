import json
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from kinpose.app.sources import open_source
from kinpose.device.errors import SourceError
from kinpose.device.files import demo
from kinpose.device.webcam import WebcamSource

CAMERA = {"fx": 50, "fy": 50, "cx": 30, "cy": 24, "depth_units_per_metre": 5000}


def colour(value=0):
    image = np.full((48, 64, 3), value, np.uint8)
    image[:, :8] = 255  # marks the left edge
    return image


def depth(value=5000):
    return np.full((48, 64), value, np.uint16)


def read(folder, files, camera=CAMERA):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else cv2.imencode(".png", content)[1]
        )
    if camera:
        (folder / "camera.json").write_text(json.dumps(camera), encoding="utf-8-sig")
    return list(open_source(str(folder)).frames())


def test_folders_play_in_natural_order_without_strays(tmp_path):
    files = {"10.png": colour(10), "2.PNG": colour(2), "._1.png": b"x", "Thumbs.db": b"x"}
    frames = read(tmp_path / "съёмка 1", files | {"1.png": colour(1)[..., 0]}, camera=None)
    assert [frame.colour[0, -1].tolist() for frame in frames] == [[1] * 3, [2] * 3, [10] * 3]


def test_colour_and_depth_pair_by_time(tmp_path):
    files = {f"color/{time}.png": colour() for time in ("9.9", "10.01", "11.5")}
    files |= {"depth/9.5.png": depth(), "depth/9.91.png": depth(5002)}
    files |= {"depth/10.0.png": depth(5003)}
    frames = read(tmp_path, files)
    assert [frame.time for frame in frames] == pytest.approx([0, 0.11, 1.6])
    assert [None if f.depth is None else f.depth[0, 0] for f in frames] == [5002, 5003, None]


@pytest.mark.parametrize(
    ("colours", "depths"),
    [
        ("RGB/Color_{}.PNG", "Depth/depth_00{}.png"),
        ("frame-{}.color.png", "frame-{}.depth.png"),
        ("rgb/170000000{}000.png", "depth/170000000{}020000.png"),
    ],
)
def test_partners_are_found_though_one_is_missing(tmp_path, colours, depths):
    files = {colours.format(n): colour(n) for n in (1, 2, 3)}
    frames = read(tmp_path, files | {depths.format(n): depth(5000 + n) for n in (0, 1, 3)})
    assert [frame.colour[0, -1, 0] for frame in frames] == [1, 2, 3]
    assert [None if f.depth is None else f.depth[0, 0] for f in frames] == [5001, None, 5003]


def test_transparent_images_lose_only_their_alpha(tmp_path):
    (frame,) = read(tmp_path, {"a.png": cv2.cvtColor(colour(9), cv2.COLOR_BGR2BGRA)})
    assert np.array_equal(frame.colour, colour(9))


def test_a_tum_sequence_follows_its_lists_and_needs_no_calibration_file(tmp_path):
    large = {"rgb": np.zeros((480, 640, 3), np.uint8), "depth": np.full((480, 640), 9000, "u2")}
    files = {f"{kind}/{name}.png": image for kind, image in large.items() for name in "abc"}
    files["rgb.txt"] = b"# timestamp filename\r\n7.5 rgb/c.png\r\n7.6 rgb/gone.png\r\n8 rgb\\a.png"
    files["depth.txt"] = b"7.51 depth/b.png\n\n"
    first, last = read(tmp_path / "rgbd_dataset_freiburg3_walking_xyz", files, camera=None)
    assert (first.name, last.name, last.time, last.lost_before) == ("c.png", "a.png", 0.5, 1)
    assert first.calibration.camera.fx == 535.4
    assert first.calibration.align(first.depth, (8, 8)).max() == pytest.approx(1.8)


@pytest.mark.parametrize("part", ["rgb", "rgb/a.png"])
def test_part_of_a_folder_keeps_the_folders_calibration(tmp_path, part):
    read(tmp_path, {"rgb/a.png": colour()}, CAMERA | {"mirrored": True})
    assert next(open_source(str(tmp_path / part)).frames()).colour[0, -1, 0] == 255


def test_a_mirrored_folder_comes_out_in_true_geometry(tmp_path):
    files = {"rgb/a.png": colour(), "depth/b.png": np.where(colour()[..., 0], depth(), depth(0))}
    (frame,) = read(tmp_path, files, CAMERA | {"mirrored": True})
    assert frame.colour[0, -1, 0] == 255
    assert frame.calibration.align(frame.depth, (64, 48))[0, -1] == 1
    assert frame.calibration.camera.cx == 33


def test_an_ntu_depth_sample_needs_no_calibration_file(tmp_path):
    files = {"Depth-00000001.png": np.full((424, 512), 2500, np.uint16)}
    (frame,) = read(tmp_path / "S001C002P003R001A010", files, camera=None)
    assert frame.calibration.mirrored
    assert frame.calibration.align(frame.depth, (8, 8)).max() == 2.5


def test_a_damaged_image_is_skipped_and_counted(tmp_path):
    frames = read(tmp_path, {"1.png": b"", "2.png": colour(), "3.png": b"junk", "4.png": colour()})
    assert [(frame.index, frame.lost_before) for frame in frames] == [(1, 1), (3, 1)]


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_an_image_that_was_cut_short_is_not_used(tmp_path, demo_frames, suffix):
    whole = cv2.imencode(suffix, demo_frames[0].colour)[1].tobytes()
    frames = read(tmp_path, {f"1{suffix}": whole[: len(whole) // 2], f"2{suffix}": whole}, None)
    assert [(frame.index, frame.lost_before) for frame in frames] == [(1, 1)]


@pytest.mark.parametrize("side", [8001, 60_000])
def test_a_huge_image_is_refused_before_it_is_decoded(tmp_path, monkeypatch, side):
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(SourceError, match="more than 64 megapixels"):
        read(tmp_path, {"rgb/1.pgm": f"P5 {side} {side} 255 ".encode()})


@pytest.mark.parametrize(
    ("files", "camera", "message"),
    [
        ({"notes.txt": b""}, None, "holds no images"),
        ({"1.png": b"junk"}, None, "could be read"),
        ({"depth/1.png": depth()}, None, "depth_units_per_metre"),
        ({"depth/1.png": colour()}, CAMERA, "not 16-bit"),
        ({"rgb/1.png": colour(), "depth/1.png": depth()[:40]}, CAMERA, "Register depth"),
        ({"rgb/a.png": colour(), "rgb/b.png": colour(), "depth/c.png": depth()}, CAMERA, "pair"),
        ({"1.png": colour()}, CAMERA | {"cx": 960}, "does not fit"),
        ({"1.png": colour()}, CAMERA | {"mirrored": "false"}, "true or false"),
        ({"1.png": colour()}, CAMERA | {"Mirrored": True}, 'as "mirrored"'),
        ({"1.png": colour()}, CAMERA | {"mirror": True}, 'as "mirrored"'),
        ({"1.png": colour()}, CAMERA | {"cx": 21, "cy": 16}, "confirm their size"),
        ({"1.png": colour()}, CAMERA | {"width": 60}, "it is for 60×48"),
        ({"1.png": colour()}, CAMERA | {"fx": 3.6}, "no lens"),
        ({"1.png": depth()}, CAMERA | {"depth_units_per_metre": 0.001}, "5e.06 m away"),
        ({"depth/1.png": colour()[..., 0]}, CAMERA, "8-bit grey"),
        ({"rgb/1.png": colour(), "color/1.png": colour()}, None, "has both"),
        ({"rgb/1.png": colour(), "rgb.txt": b"1,5 rgb/1.png"}, None, "line 1"),
        ({"1.png": colour()}, {"fx": 50}, "lacks fy, cx, cy"),
    ],
)
def test_what_cannot_be_known_is_not_guessed(tmp_path, files, camera, message):
    with pytest.raises(SourceError, match=message):
        read(tmp_path, files, camera)


def test_a_video_keeps_its_own_times_and_rotation(tmp_path):
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=48)
        stream.set_display_rotation(-90)
        for tick in (0, 1, 5):
            picture = av.VideoFrame.from_ndarray(colour(), "bgr24")
            picture.pts, picture.time_base = tick, Fraction(1, 10)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    frames = list(open_source(str(tmp_path / "clip.mp4")).frames())
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.5])
    assert frames[0].colour.shape == (64, 48, 3)
    assert frames[0].colour[:6].min() > 200  # turned clockwise, the left edge is on top


def test_a_damaged_video_frame_is_skipped_and_counted(tmp_path):
    path = tmp_path / "clip.avi"
    with av.open(path, "w") as container:
        stream = container.add_stream("mjpeg", 10, width=64, height=48, pix_fmt="yuvj420p")
        for value in (10, 20, 30):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(colour(value), "bgr24")))
    with av.open(path) as container:
        second = bytes(list(container.demux())[1])
    path.write_bytes(path.read_bytes().replace(second, bytes(len(second))))
    frames = list(open_source(str(path)).frames())
    assert [(f.index, f.time, f.lost_before) for f in frames] == [(0, 0, 0), (2, 0.2, 1)]


def test_the_demo_file_keeps_depth_exactly(tmp_path, monkeypatch, demo_frames):
    noise = np.random.default_rng(0).integers(0, 2**16, (424, 512), np.uint16)
    monkeypatch.setattr(demo, "DEMO_PATH", tmp_path / "demo.mkv")
    demo.write_demo(demo.DEMO_PATH, demo_frames[0].calibration, [(demo_frames[0].colour, noise)])
    assert np.array_equal(next(demo.DemoSource().frames()).depth, noise)


def test_a_webcam_that_goes_away_is_an_error(monkeypatch):
    class Capture:
        def __init__(self, number):
            self.read = iter([(True, colour(7)), (False, None)]).__next__

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    frames = WebcamSource(0).frames()
    assert next(frames).colour[0, -1, 0] == 7
    with pytest.raises(SourceError, match="Webcam 0 gives no picture"):
        next(frames)

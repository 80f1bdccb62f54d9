"""The Kinect as users meet it: record and doctor."""

import json
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from kinpose.app.doctor import computer
from kinpose.app.doctor.sensor import check_sensor
from kinpose.app.session.reader import Session
from kinpose.app.sources import default_source
from kinpose.device.kinect import usb
from kinpose.device.kinect.sdk import sdk


@pytest.fixture(autouse=True)
def compiled(monkeypatch, networks, tmp_path):
    monkeypatch.setattr("kinpose.inference.model_bundle.ModelBundle", lambda _: networks)
    monkeypatch.chdir(tmp_path)


def when(condition, action):
    def run():
        deadline = time.monotonic() + 60
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.02)
        action()

    threading.Thread(target=run).start()


def messages(path, wanted):
    return list(map(json.loads, Session(path).contents(wanted)))


def test_a_recording_goes_on_through_a_crash_and_marks_the_gap(kinpose, lab):
    path = Path("take.mcap")
    when(path.exists, lambda: lab.switch_on("crash"))
    status, _, said = kinpose("record", "kinect", "-o", path, "--seconds", 8)
    (gap,) = [event for event in messages(path, "/events") if event["kind"] == "gap"]
    frames = messages(path, "/frame")
    resumed = max(frames, key=lambda frame: frame["dropped_before"])
    assert (status, "segfault" in lab.events()) == (0, True)
    assert gap["status"] == "The Kinect driver stopped. Reconnecting"
    assert gap["status"] in said
    assert 0 < resumed["frame"] < frames[-1]["frame"]
    assert Session(path).totals().dropped >= resumed["dropped_before"] > 2


def test_a_take_ends_on_time_and_is_saved_if_the_sensor_never_returns(kinpose, lab):
    path = Path("take.mcap")
    when(path.exists, lambda: lab.switch_on("unplugged"))
    assert kinpose("record", "kinect", "-o", path, "--seconds", 4)[0] == 0
    assert Session(path).totals().complete
    assert "gap" in [event["kind"] for event in messages(path, "/events")]


def test_an_sdk_recording_replays_aligned_and_with_its_bodies(kinpose, lab, monkeypatch):
    monkeypatch.setattr("kinpose.device.kinect.source.choose_driver", lambda: sdk)
    lab.switch_on("dim")
    assert kinpose("record", "kinect", "-o", "take.mcap", "--seconds", 1)[0] == 0
    session = Session(Path("take.mcap"))
    frames = list(session.frames())
    assert len(list(session.contents("/colour"))) <= 17
    frame, (body,) = frames[0], frames[0].bodies
    depth = frame.calibration.align(frame.depth, (1920, 1080))
    column, row = np.rint(frame.calibration.camera.project(body.positions[3])).astype(int)
    assert (depth[row, column], frame.colour[row, column, 2] > 250) == (1.5, True)
    assert body.id == 2**56 + 1


def test_without_a_binding_record_names_the_remedy_and_leaves_no_file(kinpose, lab, monkeypatch):
    Path("pylibfreenect2.py").write_text("import a_module_that_is_absent")
    monkeypatch.syspath_prepend(Path.cwd())
    status, _, said = kinpose("record", "kinect", "-o", "x.mcap")
    assert (status, list(Path().glob("*.mcap"))) == (1, [])
    assert "make kinect" in said


def test_an_unusable_kinect_brings_up_the_finding_and_not_the_demo(kinpose, lab, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert default_source() == "demo"
    lab.plug(is_allowed=False)
    lab.switch_on("unplugged")  # without access, the driver counts no sensors
    status, _, said = kinpose()
    assert (status, list(Path().iterdir())) == (1, [])
    assert "90-kinect2.rules" in said


def faults():
    return {finding.topic: finding.advice for finding in check_sensor() if finding.is_fault}


@pytest.mark.parametrize(
    ("plugs", "topic", "words"),
    [
        ([], "USB ids", "mains"),
        ([{"product": "02d9"}], "Power", "power supply"),
        ([{"speed": 480}], "Link speed", "USB 3"),
        ([{"is_allowed": False}], "udev rule", "90-kinect2.rules"),
        ([{}, {"product": "02d8"}], "usbfs memory", "echo 256"),
    ],
)
def test_doctor_finds_each_usb_fault(lab, plugs, topic, words):
    lab.switch_on("unplugged")
    for plug in plugs:
        lab.plug(**plug)
    found = faults()
    assert set(found) == {topic, "Frames"}
    assert words in found[topic]


def test_doctor_tells_a_missing_driver_from_a_missing_binding(lab):
    lab.plug()
    lab.switch_on("no-driver")
    ((topic, advice),) = faults().items()
    assert (topic, "cannot find libfreenect2" in advice) == ("Driver", True)


def test_doctor_tries_the_sensor_and_covers_the_computer(kinpose, lab):
    lab.plug(product="02d9", speed=480)  # the adapter's hub is on USB 2 as well
    lab.plug()
    lab.switch_on("gpu", "no-colour")
    status, report, _ = kinpose("doctor", "--folder", "takes/new")
    verdicts = {line[6:20].strip(): line[:4].strip() for line in report.splitlines()}
    assert (status, verdicts["Colour"]) == (1, "FAIL")
    assert "Kinect 0123, Cuda decoder" in report
    for topic in ("Binding", "Driver", "USB ids", "Link speed", "udev rule", "usbfs memory"):
        assert verdicts[topic] == "ok"
    assert {"GPU", "OpenGL", "Weights", "Disk speed"} < set(verdicts)
    assert not list(Path().iterdir())


def test_doctor_finds_faults_of_the_computer(monkeypatch, tmp_path):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.version.cuda", None)
    monkeypatch.setattr("shutil.which", lambda _: "nvidia-smi")
    assert "CUDA build of torch" in computer.check_gpu().remedy
    monkeypatch.setattr("kinpose.models.store.LIFTER_WEIGHTS", tmp_path / "gone")
    assert "reinstall" in next(computer.check_weights()).remedy
    monkeypatch.setattr(computer, "_write_speed", lambda _: 9)
    assert "SSD" in next(computer.check_disk(tmp_path)).remedy
    monkeypatch.setattr(computer, "can_open_window", lambda: True)
    monkeypatch.setenv("QT_QPA_PLATFORM", "minimal")  # which has no OpenGL
    assert "GPU's driver" in computer.check_opengl().remedy


@pytest.mark.parametrize(
    ("platform", "listing"),
    [("win32", r"Instance ID: USB\VID_045E&PID_02C4\0123"), ("darwin", "+-o Xbox NUI Sensor@1")],
)
def test_other_systems_notice_a_kinect_without_a_driver(monkeypatch, platform, listing):
    monkeypatch.setattr(usb, "sys", SimpleNamespace(platform=platform))
    for text, expected in ((listing, True), (r"USB\VID_045E&PID_0745", False)):
        monkeypatch.setattr("subprocess.run", lambda *_, t=text, **__: SimpleNamespace(stdout=t))
        assert usb.is_plugged_in() is expected

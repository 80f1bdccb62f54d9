"""kinpose models, with a stand-in for the hub."""

import json
import zipfile

import cv2
import pytest
from red_finder import write_red_finder

from kinpose.app import refiners
from kinpose.models.downloads import MEDIAPIPE, RTMPOSE_M
from kinpose.models.errors import ModelError

pytestmark = pytest.mark.network  # the fixture copies the downloaded landmarkers


@pytest.fixture
def hub(tmp_path, monkeypatch):
    class Hub:
        folder, trouble, requests = tmp_path / "models", None, 0

    def download(repository, file, revision, local_dir):
        assert len(revision) == 40
        Hub.requests += 1
        path = local_dir / file.rpartition("/")[2]
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(write_red_finder(tmp_path / "m.onnx", size=(48, 64)), "x/end2end.onnx")
        content = path.read_bytes()
        if Hub.trouble == "interrupted":
            raise ConnectionError
        if Hub.trouble:
            path.write_bytes(content[:5000] + (b"?" + content[5001:]) * (Hub.trouble == "corrupt"))
        return path

    MEDIAPIPE.copy(MEDIAPIPE.paths()[0].parent, Hub.folder)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setenv("KINPOSE_MODELS", str(Hub.folder))
    monkeypatch.setenv("COLUMNS", "200")
    return Hub


def states(kinpose):
    rows = (line.split() for line in kinpose("models")[1].splitlines())
    return {
        row[0]: state
        for row in rows
        for state in ("ready", "absent", "damaged")
        if state in " ".join(row)
    }


def test_a_model_is_listed_downloaded_once_and_removed(hub, kinpose):
    assert "Non-commercial" in kinpose("models", "list")[1]
    assert states(kinpose) == {
        "mediapipe": "ready",
        "rtmpose-m": "absent",
        "rtmw-l": "absent",
        "openpose": "absent",
    }
    for _ in range(2):
        assert kinpose("models", "download", "rtmpose-m")[0] == 0
    assert (hub.requests, states(kinpose)["rtmpose-m"]) == (1, "ready")
    assert "mediapipe, rtmpose-m" in kinpose("models", "verify")[2]
    assert kinpose("models", "remove", "rtmpose-m")[0] == 0
    assert {path.name for path in hub.folder.iterdir()} == set(MEDIAPIPE.files)
    assert "Name one of" in kinpose("models", "download", "yolo")[2]


@pytest.mark.parametrize("trouble", ["interrupted", "cut", "corrupt"])
def test_a_bad_download_leaves_nothing(hub, kinpose, trouble):
    hub.trouble = trouble
    status, _, said = kinpose("models", "download", "rtmpose-m")
    assert (status, "could not be downloaded" in said) == (1, True)
    assert {path.name for path in hub.folder.iterdir()} == set(MEDIAPIPE.files)


def test_a_pinned_file_must_have_its_hash(hub, kinpose):
    assert "wrong checksum" in kinpose("models", "download", "openpose")[2]
    assert states(kinpose)["openpose"] == "absent"


def test_a_file_damaged_later_is_reported_and_never_used(hub, kinpose):
    (path,) = RTMPOSE_M.paths()
    whole = path.read_bytes()
    path.write_bytes(whole[:-1])
    status, _, said = kinpose("models", "verify")
    assert (status, "download rtmpose-m" in said) == (1, True)
    assert RTMPOSE_M.path().read_bytes() == whole


def test_the_pose_landmarker_alone_is_enough_for_bodies(hub, monkeypatch):
    monkeypatch.setattr("subprocess.run", None)  # no download
    (hub.folder / "face_landmark.tflite").unlink()
    assert MEDIAPIPE.path().is_file()
    with pytest.raises(ModelError, match="could not be downloaded"):
        MEDIAPIPE.paths()


def test_models_reach_an_offline_machine_through_a_folder(hub, kinpose, tmp_path):
    stick = tmp_path / "stick [1]"
    assert "holds no models" in kinpose("models", "import", stick)[2]
    assert kinpose("models", "download", "rtmpose-m", "rtmw-l", "--folder", stick)[0] == 0
    (stick / "rtmw-l.onnx").write_bytes(b"cut short")
    hub.trouble = "interrupted"
    assert "rtmw-l is incomplete" in kinpose("models", "import", stick)[2]
    assert [states(kinpose)[name] for name in ("rtmpose-m", "rtmw-l")] == ["ready", "absent"]


def test_a_refiner_becomes_the_default_only_by_passing_its_self_test(hub, kinpose):
    status, _, said = kinpose("models", "use", "rtmpose-m")
    assert (status, "failed its self-test" in said, refiners.has_chosen()) == (1, True, False)
    assert kinpose("models", "use", "mediapipe")[0] == 0
    assert refiners.default_refiner() == "mediapipe"


def test_the_chosen_refiner_runs_until_it_is_removed(hub, kinpose, demo_frames, tmp_path):
    RTMPOSE_M.paths()
    refiners.remember("rtmpose-m")
    cv2.imwrite(tmp_path / "a.jpg", demo_frames[0].colour)
    status, _, said = kinpose("process", tmp_path / "a.jpg", "-o", tmp_path / "p.jsonl")
    assert (status, "rtmpose-m" in said) == (0, True)
    assert len(json.loads((tmp_path / "p.jsonl").read_text())["people"]) == 2
    kinpose("models", "remove", "rtmpose-m")
    assert refiners.default_refiner() == "auto"

import itertools
import multiprocessing
import os
from pathlib import Path

import pytest
from hypothesis import settings
from known_take import write_take
from lab import STAND_INS, Lab

from kinpose.app.cli.main import main
from kinpose.device.files.demo import DemoSource
from kinpose.inference.config import ModelConfig
from kinpose.inference.model_bundle import ModelBundle

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # before -m deselects by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker(pytest.mark.external_data)
        if hasattr(item.module, "Corpus"):  # the module simulates people, often to train on them
            item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA GPU")


@pytest.fixture(autouse=True)
def no_choices_yet(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("config")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    for module in ("refiners", "gui.preferences"):
        monkeypatch.setattr(f"kinpose.app.{module}.user_config_path", lambda name: folder / name)
    monkeypatch.setattr("kinpose.app.errors.user_log_path", lambda *_, **__: folder)


@pytest.fixture(scope="session")
def data():
    """Third-party data, which is not part of the project."""
    if not (value := os.environ.get("KINPOSE_DATA")):
        pytest.skip("needs third-party data: set KINPOSE_DATA to its directory")
    if not Path(value).is_dir():
        pytest.fail(f"KINPOSE_DATA={value} is not a directory", pytrace=False)
    return Path(value).absolute()


@pytest.fixture(scope="session")
def small_corpus(data, tmp_path_factory):
    """The training data, less the ten thousand photographs that take minutes to prepare."""
    folder = tmp_path_factory.mktemp("corpus")
    (folder / "train").mkdir()
    for name in ("mocap.zip", "train/rooms-rgb.zip", "train/coco"):
        (folder / name).symlink_to(data / name)
    return folder


@pytest.fixture(scope="session")
def demo_frames():
    """The demo's first second, in which both people are in full view."""
    return list(itertools.islice(DemoSource().frames(), 30))


@pytest.fixture(scope="session")
def networks():
    return ModelBundle(ModelConfig())


@pytest.fixture
def kinpose(capsys):
    """Runs the command line, and returns its exit status, output and messages."""

    def run(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main(list(map(str, arguments)))
        return exit_.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def lab(tmp_path_factory, monkeypatch):
    """Both Kinect bindings are stand-ins, here and in child processes."""
    folder = tmp_path_factory.mktemp("lab")
    monkeypatch.syspath_prepend(STAND_INS)
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS))
    monkeypatch.setenv("STAND_IN", str(folder))
    monkeypatch.setattr("kinpose.device.kinect.usb.ROOT", folder)
    yield Lab(folder)
    assert not multiprocessing.active_children()


@pytest.fixture
def take(tmp_path, monkeypatch):
    """The known motion, as take.mcap in the working directory."""
    monkeypatch.chdir(tmp_path)
    return write_take(tmp_path / "take.mcap")


@pytest.fixture
def loaded(networks, monkeypatch):
    """Whatever would load the networks gets those that are already compiled."""
    monkeypatch.setattr("kinpose.inference.model_bundle.ModelBundle", lambda _: networks)

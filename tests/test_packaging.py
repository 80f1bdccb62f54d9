"""Installs each kind of distribution outside the checkout, and imports it beside users' files."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
SUBPACKAGES = "app", "assets", "device", "inference", "models", "training"
PROGRAM = """
import importlib, sys
from pathlib import Path

installation, user_modules = Path(sys.argv[1]), sys.argv[2:]
import kinpose
from kinpose import *
from kinpose.app.cli.main import main
from kinpose.models.store import FUSION_WEIGHTS

assert FUSION_WEIGHTS.is_relative_to(installation) and FUSION_WEIGHTS.is_file(), FUSION_WEIGHTS
assert Path(kinpose.__file__).is_relative_to(installation), kinpose.__file__
for name in user_modules:
    assert name.partition(".")[0] not in sys.modules, f"kinpose imported the user's {name}"
    assert importlib.import_module(name).OWNER == "user", name
"""


def run_process(*command, directory=None, installation=None):
    environment = os.environ | ({"PYTHONPATH": str(installation)} if installation else {})
    result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def create_repository(directory):
    """Commit a copy of the working tree, so that uncommitted changes are tested too."""
    for name in ("src", *SUBPACKAGES):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, directory / name, symlinks=True, ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, directory)
    git = "git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        run_process(*git, *arguments, directory=directory)


@pytest.fixture(scope="module", params=["wheel", "sdist", "git"])
def installation(request, tmp_path_factory):
    """A directory that holds kinpose alone. Its dependencies come from this environment."""
    build_directory, target = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("target")
    if request.param == "git":
        create_repository(build_directory)
        requirement = f"git+{build_directory.as_uri()}"
    else:
        builder = {"wheel": WheelBuilder, "sdist": SdistBuilder}[request.param](str(ROOT))
        (requirement,) = builder.build(directory=str(build_directory), versions=["standard"])
    options = "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--no-compile"
    run_process(sys.executable, "-m", "pip", "install", *options, "--target", target, requirement)
    return target


def test_everything_is_installed_under_kinpose(installation):
    names = {path.name for path in installation.iterdir() if path.suffix != ".dist-info"}
    assert names == {"bin", "kinpose"}
    for root, names in ((ROOT, SUBPACKAGES), (ROOT / "src" / "kinpose", [""])):
        for path in (path for name in names for path in (root / name).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                assert (installation / "kinpose" / path.relative_to(root)).is_file()


def test_the_command_and_the_extras_are_installed(installation, tmp_path):
    (distribution,) = distributions(path=[str(installation)])
    command = sys.executable, installation / "bin" / "kinpose", "--version"
    output = run_process(*command, directory=tmp_path, installation=installation)
    assert output == f"kinpose {distribution.version}\n"
    extras = distribution.metadata.get_all("Provides-Extra")
    assert set(extras) >= {"kinect", "cluster", "paper", "onnx-gpu", "train"}


@pytest.mark.parametrize("pattern", ["{}.py", "{}/__init__.py", "{}/net.py"])
def test_users_modules_named_like_subpackages_do_not_collide(installation, tmp_path, pattern):
    module_names = []
    for name in SUBPACKAGES:
        path = tmp_path / pattern.format(name)
        path.parent.mkdir(exist_ok=True)
        path.write_text("OWNER = 'user'")
        module_names.append(f"{name}.net" if path.stem == "net" else name)
    (tmp_path / "main.py").write_text(PROGRAM)
    command = sys.executable, "main.py", installation, *module_names
    run_process(*command, directory=tmp_path, installation=installation)


def test_a_script_named_like_a_subpackage_runs_once(installation, tmp_path):
    (tmp_path / "app.py").write_text("print(__name__)\nfrom kinpose import Estimator")
    output = run_process(sys.executable, "app.py", directory=tmp_path, installation=installation)
    assert output == "__main__\n"

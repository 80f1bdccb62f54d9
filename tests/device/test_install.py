"""make kinect, with a script in place of the interpreter that would run pip."""

import sys

import pytest

from kinpose.device.errors import SourceError
from kinpose.device.kinect.install import find_prefix, install_binding


def test_a_prefix_needs_the_installed_header_and_library(tmp_path):
    (tmp_path / "include/libfreenect2").mkdir(parents=True)
    with pytest.raises(SourceError, match="not its source tree"):
        find_prefix(str(tmp_path))
    (tmp_path / "include/libfreenect2/config.h").touch()
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libfreenect2.so").touch()
    assert find_prefix(str(tmp_path)) == tmp_path


def test_the_binding_is_rebuilt_against_the_prefix_and_then_imported(tmp_path, monkeypatch):
    interpreter = tmp_path / "python"
    interpreter.write_text('#!/bin/sh\necho "$LIBFREENECT2_INSTALL_PREFIX|$*" >> "$0.log"')
    interpreter.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(interpreter))
    install_binding(tmp_path)
    build_call, import_call = (tmp_path / "python.log").read_text().splitlines()
    assert build_call.startswith(f"{tmp_path}|-m pip install")
    assert "--no-cache-dir --no-deps --force-reinstall git+" in build_call
    assert "import_binding()" in import_call


def test_a_failed_build_names_its_requirements(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(SourceError, match=r"git, a C\+\+ compiler and Python's headers"):
        install_binding(tmp_path)

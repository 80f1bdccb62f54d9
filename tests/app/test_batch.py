import shutil
from pathlib import Path

import numpy as np
import pytest
from known_take import write_take

from kinpose.app.errors import AppError
from kinpose.app.files import read_names


@pytest.fixture
def takes(take):
    """a.mcap, b.mcap, which is damaged, and c.mcap."""
    shutil.copy(take, "a.mcap")
    Path("b.mcap").write_text("junk")
    take.rename("c.mcap")


def written():
    return {path.name: path.stat().st_mtime_ns for path in Path("out").glob("*.npz")}


def test_a_batch_goes_on_past_a_bad_file_and_resumes(kinpose, takes):
    command = "export", "*.mcap", "-o", "out", "--format", "npz"
    status, _, messages = kinpose(*command)
    assert (status, sorted(first := written())) == (1, ["a.npz", "c.npz"])
    assert "1 of 3 sources failed:\n  b.mcap: b.mcap is not a recording" in messages

    write_take(Path("b.mcap"))
    Path("out/c.npz").unlink()
    status, _, messages = kinpose(*command)
    assert (status, len(written()), written()["a.npz"]) == (0, 3, first["a.npz"])
    assert "1 of 3 sources are done already" in messages


@pytest.mark.parametrize("change", ["option", "edit", "source"])
def test_stale_outputs_are_neither_passed_off_as_done_nor_replaced(kinpose, takes, change):
    command = ["export", "a.mcap", "c.mcap", "-o", "out", "--format", "npz"]
    kinpose(*command)
    before = written()
    if change == "option":
        command += ["--people", 1]
    elif change == "edit":
        kinpose("edit", "a.mcap", "--name", "1=Ada")
    else:
        write_take(Path("a.mcap"))
    status, _, messages = kinpose(*command)
    assert (status, written(), "a.npz exists already" in messages) == (1, before, True)
    assert kinpose(*command, "--overwrite")[0] == 0
    assert written()["a.npz"] > before["a.npz"]


def test_a_local_cluster_gives_the_same_files_and_failures(kinpose, takes):
    status, _, messages = kinpose(
        "export", "*.mcap", "-o", "out", "--format", "npz", "--cluster", 1
    )
    assert (status, "b.mcap is not a recording" in messages) == (1, True)
    kinpose("export", "a.mcap", "-o", "here.npz")
    assert np.array_equal(np.load("out/a.npz")["positions"], np.load("here.npz")["positions"])


@pytest.mark.parametrize(
    "content",
    [b"sit down\nwave, twice", b'\xef\xbb\xbfsit  down,\r\n\r\n"wave, twice",\r\n,\r\n'],
)
def test_a_list_reads_the_same_as_typed_or_from_a_spreadsheet(tmp_path, content):
    (tmp_path / "list").write_bytes(content)
    assert read_names(tmp_path / "list") == ["sit down", "wave, twice"]


def test_a_list_with_a_name_twice_is_refused(tmp_path):
    (tmp_path / "list").write_text("sit\nwave\nsit\n")
    with pytest.raises(AppError, match="lines 1 and 3"):
        read_names(tmp_path / "list")

"""A write that fails leaves what was there, and no write deletes what it did not make."""

import errno
import os
import shutil

import numpy as np
import pytest

from pydml.builtins.io import federated, read, write
from pydml.formats import lines
from pydml.frames.arrays import from_strings
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.lists import DMLList

X = np.eye(2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def failing_at(call, function, failure):
    calls = []

    def replacement(*args):
        calls.append(args)
        if len(calls) == call:
            raise failure
        return function(*args)

    return replacement


@pytest.mark.parametrize("old", [X, DMLList([X, 1])])
@pytest.mark.parametrize(
    ("failure", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), DMLError)]
)
@pytest.mark.parametrize(("module", "name", "call"), [(lines, "joined", 1), (shutil, "move", 1), (shutil, "move", 2)])
def test_a_failed_write_changes_nothing(tmp_path, monkeypatch, old, failure, seen, module, name, call):
    write(old, "a", "csv")
    before = snapshot(tmp_path)
    monkeypatch.setattr(module, name, failing_at(call, getattr(module, name), failure))
    with pytest.raises(seen):
        write(np.ones((3, 3)), "a", "csv")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("stray", ["notes.txt", "1_draft", "0_null/notes.txt"])
def test_a_folder_with_other_files_is_kept(tmp_path, stray):
    write(DMLList([DMLList([1])]), "a")
    (tmp_path / "a" / stray).write_text("mine")
    before = snapshot(tmp_path)
    for path in "a", "a/", ".":
        with pytest.raises(DMLError, match="it is a folder"):
            write(X, path)
    assert snapshot(tmp_path) == before


def test_a_folder_of_parts_is_replaced_only_with_its_mtd(tmp_path):
    os.mkdir("a")
    (tmp_path / "a" / "0-m-00000").write_text("1 1 1")
    with pytest.raises(DMLError, match="it is a folder"):
        write(X, "a")
    (tmp_path / "a.mtd").write_text('{"data_type": "matrix"}')
    write(X, "a")
    assert read("a").tolist() == X.tolist()


def test_links_and_permissions_stay_and_stale_checksums_go(tmp_path):
    write(1, "deep/down/a")
    os.chmod("deep/down/a", 0o600)
    (tmp_path / "deep/down/.a.crc").touch()
    os.symlink("deep/down/a", "link")
    write(2, "link")
    assert (os.path.islink("link"), read("deep/down/a"), os.stat("link").st_mode & 0o777) == (True, 2, 0o600)
    assert sorted(os.listdir("deep/down")) == ["a", "a.mtd"]


def test_a_pipe_is_written_in_place():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    write(X, "pipe", "csv")
    assert (os.read(reader, 100), os.listdir()) == (b"1.0,0\n0,1.0\n", ["pipe"])
    os.close(reader)


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (Frame([from_strings(["a\nb"])]), {}, "cannot hold the blanks"),
        (Frame([from_strings(["a" * 70_000])]), {"format": "binary"}, "at most 65535 bytes"),
        (Frame([from_strings(["a"])]), {"format": "mm"}, "cannot hold a frame"),
        (X, {"format": "csv", "sep": "."}, "cannot separate numbers"),
        (X, {"format": "jsonl"}, "not supported"),
    ],
)
def test_what_would_be_lost_is_refused(value, options, message):
    with pytest.raises(DMLError, match=message):
        write(value, "a", **options)
    assert os.listdir() == []


def test_federated_is_refused():
    with pytest.raises(DMLError, match="not supported"):
        federated(addresses=DMLList(), ranges=DMLList())

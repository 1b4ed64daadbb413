"""Files that are read and written in pieces are the ones that the local reader and writer know."""

import numpy as np
import pytest

import pydml
from pydml.distributed import tiny_blocks
from pydml.distributed.blocked import Blocked, Limits
from pydml.program import Program
from pydml.runtime.matrices import dense

SETTINGS = ['format="csv"', 'format="csv", header=TRUE, sep=";"', 'format="parquet"', 'format="binary"']
X = np.random.default_rng(3).normal(size=(3500, 6)).round(3) * (np.arange(3500)[:, None] % 1400 > 300)


@pytest.fixture
def backend(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny_blocks(limits=Limits.within(40_000, bytes_per_thread=240_000, threads=2))


def read_blocked(backend, call):
    (result,) = Program(text=f"X = {call}", hooks=backend.hooks).run({}, ["X"])
    assert type(result) is Blocked
    assert len(result.stripes.blocks) > 1
    return dense(backend.cluster.collect(result))


@pytest.mark.parametrize("settings", SETTINGS)
def test_parts_are_read_back(settings, backend, tmp_path):
    for _ in range(2):  # the second replaces the first
        Program(text=f'write(X, "X", {settings})', hooks=backend.hooks).run({"X": backend.place(X)})
    assert len(list((tmp_path / "X").iterdir())) > 1
    np.testing.assert_array_equal(pydml.run(text='X = read("X")', outputs=["X"])["X"], X)
    np.testing.assert_array_equal(read_blocked(backend, 'read("X")'), X)


@pytest.mark.parametrize("settings", SETTINGS)
def test_one_file_is_read_in_pieces(settings, backend, monkeypatch):
    pydml.run(text=f'write(X, "X", {settings})', inputs={"X": X})
    monkeypatch.setattr("pydml.formats.files.read", None)
    np.testing.assert_array_equal(read_blocked(backend, 'read("X")'), X)


def test_csv_settings_hold_in_every_piece(backend, tmp_path):
    (tmp_path / "a.csv").write_bytes(b"title\r\na,b,c\r\n" + b"1,?,\r\n" * 9000 + b"\r\n")
    found = read_blocked(backend, 'read("a.csv", skip=1, header=TRUE, naStrings=["?"], default=7)')
    np.testing.assert_array_equal(found, np.tile([1, np.nan, 7], (9000, 1)))


@pytest.mark.parametrize("fault", ["1,x,3", "1,2"])
def test_a_fault_names_its_line_of_the_file_and_of_the_script(fault, backend, tmp_path):
    (tmp_path / "a.csv").write_text("1,2,3\n" * 9000 + fault + "\n" + "1,2,3\n" * 900)
    with pytest.raises(pydml.DMLError, match=r"a\.csv, line 9001") as refusal:
        read_blocked(backend, '\n\nread("a.csv")')
    assert refusal.value.line == 3


def test_a_binary_file_that_is_cut_short_is_refused(backend, tmp_path):
    pydml.run(text='write(X, "X", format="binary")', inputs={"X": X})
    (tmp_path / "X").write_bytes((tmp_path / "X").read_bytes()[:-100])
    with pytest.raises(pydml.DMLError, match="cut short"):
        read_blocked(backend, 'read("X")')

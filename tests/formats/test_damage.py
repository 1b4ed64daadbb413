"""A damaged file gives a value or a DMLError and nothing else, and one that is cut short never gives a value."""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from pydml.builtins.io import read, write
from pydml.runtime.errors import DMLError

DATA = Path(__file__).parents[1] / "cases" / "io" / "data"
BINARY = ["dense", "sparse", "ultra_sparse", "ultra_sparse_column", "grid", "frame", "named_frame", "encoding"]
TEXT = ["cells.ijv", "described.csv", "stock.csv", "typed.csv", "points.libsvm", "symmetric.mtx", "array.mtx"]
TRIES = 100


def read_damaged(path, victim):
    original, draws = victim.read_bytes(), random.Random(1)
    for _ in range(TRIES):
        data = bytearray(original)
        at = draws.randrange(len(data))
        data[at : at + 1] = draws.choice([b"", b"\0", b"\x7f", b"\xff", b"-", b'"', b"9" * 12, draws.randbytes(1)])
        victim.write_bytes(data)
        with suppress(DMLError):
            read(str(path))
    victim.write_bytes(original)
    assert read(str(path)).shape[0] > 0


@pytest.mark.parametrize("name", [*(f"{stem}.bin" for stem in BINARY), *TEXT])
def test_changed_bytes(tmp_path, name):
    copies = [Path(shutil.copy(file, tmp_path)) for file in DATA.glob(f"{name}*")]
    for victim in copies:
        read_damaged(tmp_path / name, victim)


@pytest.mark.parametrize("format", ["npy", "npz", "parquet"])
def test_changed_bytes_in_other_formats(tmp_path, format):
    write(np.eye(3), str(tmp_path / "X"), format)
    read_damaged(tmp_path / "X", tmp_path / "X")


@pytest.mark.parametrize("name", ["grid.bin", "named_frame.bin"])
def test_cut_short(tmp_path, name):
    shutil.copy(DATA / f"{name}.mtd", tmp_path)
    data = (DATA / name).read_bytes()
    for length in range(len(data) - 20):
        (tmp_path / name).write_bytes(data[:length])
        with pytest.raises(DMLError, match=name):
            read(str(tmp_path / name))

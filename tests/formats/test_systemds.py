"""SystemDS reads what pydml writes, and writes it out again for pydml to compare."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import random_array

from pydml.builtins.io import read, write
from pydml.frames import schema
from pydml.frames.arrays import from_cells, from_numpy
from pydml.runtime.frame import ColumnMetadata, Frame
from pydml.runtime.lists import DMLList
from pydml.runtime.matrices import dense

reference = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "reference.py"))
pytestmark = pytest.mark.skipif(reference["home"]() is None, reason=reference["NEEDS"])


def frame(**columns):
    return Frame([from_cells(cells, schema.arrow_type(name)) for name, cells in columns.items()], list(columns))


MATRICES = {
    "dense": np.random.default_rng(1).normal(size=(1003, 3)) * [1e-9, 1, 1e20],
    "sparse": random_array((1100, 1200), density=0.003, format="csr", rng=1),
    "ultra": random_array((2100, 1001), density=1e-5, format="csr", rng=1),
    "column": np.eye(900)[:, 5:6],
    "zeros": np.zeros((2, 3)),
}
TYPED = frame(STRING=["é𝄞", None], FP64=[0.1, -2.0], FP32=[1.5, 0], INT64=[2**40, 0], INT32=[7, -1], BOOLEAN=[1, 0])
FRAMES = {
    "typed": TYPED,
    "noted": Frame(frame(STRING=["a·1", "b·2"]).columns * 2, None, [ColumnMetadata(2, "b"), ColumnMetadata(2, "a")]),
    "long": Frame([schema.as_text(from_numpy(np.arange(2500)))]),
}
OTHERS = {"gaps": frame(INT32=[None, 1], CHARACTER=["a", "b"], HASH32=["ff", "1"])}
CASES = [
    *((name, format) for name in MATRICES for format in ("csv", "text", "mm", "libsvm", "binary", "hdf5")),
    *((name, format) for name in FRAMES for format in ("csv", "text", "binary")),
    ("gaps", "binary"),
]
VALUES = MATRICES | FRAMES | OTHERS


@pytest.fixture(scope="module")
def echoed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("systemds")
    script = []
    for name, format in CASES:
        write(VALUES[name], str(folder / f"{name}_{format}"), format, header=True if format == "csv" else None)
        script.append(f'X = read("{name}_{format}"); write(X, "{name}_{format}.echo", format="binary")')
    write(DMLList([np.eye(2), 7], ["W", "n"]), str(folder / "list"), "binary")
    write(0.1, str(folder / "scalar"))
    script.append(
        'L = read("list"); x = read("scalar"); print(sum(as.matrix(L["W"])) + " " + as.scalar(L["n"]) + " " + x)'
    )
    (folder / "script.dml").write_text("\nwhile (FALSE) {}\n".join(script))
    return folder, reference["run"]("script.dml", cwd=folder, heap="1g").output


def test_systemds_reads_what_we_write(echoed):
    folder, output = echoed
    assert output == "2.0 7 0.1\n"
    for name, format in CASES:
        value, back = VALUES[name], read(str(folder / f"{name}_{format}.echo"))
        if name in MATRICES:
            np.testing.assert_array_equal(dense(back), dense(value), f"{name} as {format}")
        else:
            assert (back.columns, back.metadata) == (value.columns, value.metadata), f"{name} as {format}"
            assert format == "text" or back.names == value.names

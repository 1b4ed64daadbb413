"""Whatever is written is read back the same, in every format."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array, random_array

from pydml.builtins.io import read, write
from pydml.formats import csv_matrix, lines, targets
from pydml.frames import digits, schema, spelling
from pydml.frames.arrays import from_cells, from_numpy
from pydml.runtime.frame import ColumnMetadata, Frame
from pydml.runtime.kernels import Policy
from pydml.runtime.lists import DMLList
from pydml.runtime.matrices import dense, is_dense
from pydml.runtime.numerals import double_text

MATRIX_FORMATS = ["csv", "text", "mm", "libsvm", "binary", "hdf5", "parquet", "npy", "npz"]
FRAME_FORMATS = ["csv", "text", "binary", "parquet"]
quick = settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))

TEXT = st.text(st.sampled_from('a ,";\n\r\t\0é𝄞\ufeff1#') | st.characters(codec="utf-8"), min_size=1, max_size=5)
CELLS = {
    "STRING": st.none() | TEXT,
    "FP64": st.floats(),
    "FP32": st.floats(width=32),
    "INT64": st.integers(-(2**63), 2**63 - 1),
    "INT32": st.integers(-(2**31), 2**31 - 1),
    "UINT8": st.integers(0, 255),
    "BOOLEAN": st.booleans(),
    "CHARACTER": st.none() | st.sampled_from("aé,7"),
    "HASH32": st.sampled_from(["ff01", "a"]),
}


@st.composite
def frames(draw, cells=CELLS):
    rows = draw(st.integers(0, 4))
    types = draw(st.lists(st.sampled_from(["STRING", *cells]), min_size=1, max_size=4))
    values = [draw(st.lists(cells[name], min_size=rows, max_size=rows)) for name in types]
    names = draw(st.lists(TEXT, min_size=len(types), max_size=len(types)))
    return Frame([from_cells(v, schema.arrow_type(name)) for v, name in zip(values, types, strict=True)], names)


def content(frame):
    return [(schema.type_name(c), ["NaN" if cell != cell else cell for cell in c.to_pylist()]) for c in frame.columns]


def round_trip(value, path, **options):
    write(value, str(path), **options)
    return read(str(path))


@pytest.mark.parametrize("format", MATRIX_FORMATS)
@quick
@given(
    X=arrays(float, st.tuples(st.integers(0, 5), st.integers(1, 4)), elements=st.just(0.0) | st.floats()),
    stored=st.sampled_from([np.asarray, np.asfortranarray, csr_array]),
    name=st.sampled_from(["X", "X.gz"]),
)
def test_matrices(tmp_path, format, X, stored, name):
    np.testing.assert_array_equal(dense(round_trip(stored(X), tmp_path / name, format=format)), X, strict=True)


@pytest.mark.parametrize("threshold", [0, csv_matrix.LEAST_BYTES_FOR_ARROW])
@quick
@given(
    X=arrays(float, st.tuples(st.integers(0, 5), st.integers(1, 3)), elements=st.just(0.0) | st.floats()),
    options=st.fixed_dictionaries(
        {"header": st.booleans(), "sparse": st.booleans(), "sep": st.sampled_from([",", "\t", " ", "::", "§"])}
    ),
)
def test_csv_options(tmp_path, monkeypatch, threshold, X, options):
    monkeypatch.setattr(csv_matrix, "LEAST_BYTES_FOR_ARROW", threshold)
    np.testing.assert_array_equal(round_trip(X, tmp_path / "X", format="csv", **options), X, strict=True)


@pytest.mark.parametrize("format", ["text", "mm", "libsvm", "binary", "npz"])
@pytest.mark.parametrize("density", [1e-5, 0.02])
def test_sparse_matrices_stay_sparse(tmp_path, format, density):
    S = random_array((2100, 2001), density=density, format="csr", rng=1)
    back = round_trip(S, tmp_path / "S", format=format)
    assert not is_dense(back) and back.shape == S.shape and (back != S).nnz == 0


@pytest.mark.parametrize("format", MATRIX_FORMATS)
def test_matrices_of_many_chunks(tmp_path, format):
    X = np.random.default_rng(1).normal(size=(1100, 70))
    np.testing.assert_array_equal(round_trip(X, tmp_path / "X", format=format), X)


def test_a_wide_csv_file(tmp_path):
    X = np.random.default_rng(1).normal(size=(3, 20_000)).clip(0)
    np.testing.assert_array_equal(round_trip(X, tmp_path / "X", format="csv", sparse=True, header=True), X)


@pytest.mark.parametrize("format", [name for name in MATRIX_FORMATS if name != "libsvm"])
def test_a_matrix_with_no_columns(tmp_path, format):
    assert round_trip(np.empty((3, 0)), tmp_path / "X", format=format).shape == (3, 0)


@pytest.mark.parametrize("format", ["csv", "binary", "parquet"])
@settings(quick, max_examples=80)
@given(frame=frames(), sep=st.sampled_from([",", "\t", " ", "||"]))
def test_frames(tmp_path, format, frame, sep):
    back = round_trip(frame, tmp_path / "F", format=format, header=True, sep=sep)
    assert (back.names, content(back)) == (frame.names, content(frame))


@quick
@given(frames(CELLS | {"STRING": st.none() | st.sampled_from(["a  b", "é", "%", "0", '"'])}))
def test_frames_as_triples(tmp_path, frame):
    assert content(round_trip(frame, tmp_path / "F", format="text")) == content(frame)


@pytest.mark.parametrize("format", FRAME_FORMATS)
def test_frames_of_many_chunks(tmp_path, format):
    numbers = from_numpy(np.arange(1.0, 200_000) / 7)
    frame = Frame([numbers, schema.as_text(numbers)])
    assert round_trip(frame, tmp_path / "F", format=format).columns == frame.columns


@pytest.mark.parametrize("format", FRAME_FORMATS)
def test_column_metadata(tmp_path, format):
    labels = from_cells(["a·1", None], schema.STRING)
    frame = Frame([labels] * 3, None, [ColumnMetadata(2), ColumnMetadata(), ColumnMetadata(-1, "New York, NY")])
    back = round_trip(frame, tmp_path / "F", format=format)
    assert (back.metadata, back.columns, back.given_names) == (frame.metadata, frame.columns, None)


@pytest.mark.parametrize("format", ["binary", "parquet"])
def test_missing_numbers(tmp_path, format):
    frame = Frame([from_cells([None, 1], schema.arrow_type(name)) for name in ("FP64", "INT32", "BOOLEAN")])
    assert round_trip(frame, tmp_path / "F", format=format).columns == frame.columns


@settings(quick, max_examples=100)
@given(st.booleans() | CELLS["INT64"] | st.floats() | st.text("a\r\n é\ufeff"))
def test_scalars(tmp_path, value):
    assert repr(round_trip(value, tmp_path / "x")) == repr(value)


@pytest.mark.parametrize("format", FRAME_FORMATS)
def test_lists(tmp_path, format):
    names = ["a_b", "../up", "null", "x.mtd", "5%"]
    frame = Frame([from_cells(["a"], schema.STRING)])
    inner = DMLList(range(12))
    back = round_trip(DMLList([np.eye(2), 0.1, inner, frame, DMLList()], names), tmp_path / "L", format=format)
    assert back.names == tuple(names) and back[2].names is None
    assert (back[0].tolist(), back[1], list(back[2])) == (np.eye(2).tolist(), 0.1, list(inner))
    assert (back[3].columns, len(back[4])) == (frame.columns, 0)


@pytest.mark.parametrize("compiled", [False, True])
def test_tables_are_spelled_as_scalars_are(monkeypatch, compiled):
    random = np.random.default_rng(1)
    any_bits = random.integers(-(2**63), 2**63 - 1, 50_000).view(float)
    everyday = random.random(50_000) * 10.0 ** random.integers(-5, 9, 50_000)
    edges = [2.0 ** np.arange(-1074, 1024), [float(f"1e{n}") for n in range(-323, 309)], np.arange(99).view(float)]
    values = np.concatenate([any_bits, everyday, *edges, np.arange(999) / 8, [np.inf, -np.inf, -0.0]])
    monkeypatch.setattr(digits.spell_rows, "pays", lambda *_: compiled)
    assert lines.spell(values).to_pylist() == list(map(double_text, values.tolist()))
    table = np.array([[0.0, 0, -2], [-5e-324, -(2**31), 1e7]])
    for zero, first in (None, "0.0"), ("0", "0"), ("", ""):
        rows = spelling.rows_as_text(table, ";", zero, whole=[False, True, False])
        assert rows.to_pylist() == [f"{first};0;-2.0", "-4.9E-324;-2147483648;1.0E7"]


def test_a_large_table_of_mixed_columns(tmp_path):
    """Large enough to be written in batches and mapped when read."""
    random = np.random.default_rng(1)
    text = from_cells(["a, b" * 50, None] * 90_000, schema.STRING)
    wholes, doubles = random.integers(-(2**31), 2**31, len(text), np.int32), random.normal(size=len(text))
    frame = Frame([from_numpy(wholes), from_numpy(doubles), text, from_numpy(doubles)])
    assert round_trip(frame, tmp_path / "F", format="csv").columns == frame.columns
    assert (tmp_path / "F").stat().st_size > targets.BYTES_IN_BATCH


def test_sparse_blocks_read_by_the_kernel(tmp_path, monkeypatch):
    from scipy.sparse import random_array

    random = np.random.default_rng(1)
    X = random_array((1500, 2700), density=0.004, format="csr", rng=random, data_sampler=random.normal)
    monkeypatch.setattr(Policy, "eager", True)
    assert (round_trip(X, tmp_path / "X", format="binary") != X).nnz == 0

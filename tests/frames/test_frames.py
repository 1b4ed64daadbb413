import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pydml.builtins import frames
from pydml.frames import arrays, binding, casts, detection, indexing, operators, pandas_bridge, schema, selection
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import ColumnMetadata, Frame
from pydml.runtime.lists import DMLList
from pydml.runtime.numerals import double_text

seeded = settings(derandomize=True, max_examples=60, deadline=None)


def table(*columns, names=None):
    return Frame([pa.array(column) for column in columns], names)


def cells(F):
    return [column.to_pylist() for column in F.columns]


def types(F):
    return [schema.type_name(column) for column in F.columns]


def at(offset):
    return slice(offset, offset + 1)


@seeded
@given(st.lists(st.none() | st.floats()))
def test_a_column_of_doubles_is_spelled_like_its_scalars(values):
    values *= arrays.SHORT_COLUMN
    spelled = schema.as_text(pa.array([0.0, *values], pa.float64())[1:])
    assert spelled.to_pylist() == [None if value is None else double_text(value) for value in values]


@seeded
@given(st.lists(st.floats(width=32, allow_nan=False) | st.integers(-(10**7), 10**7).map(lambda n: n / 1000)))
def test_floats_widen_to_the_double_with_their_digits(values):
    floats = np.array(values, np.float32)
    assert schema.as_doubles(arrays.from_numpy(floats)).tolist() == [float(str(value)) for value in floats]


@seeded
@given(st.lists(st.floats() | st.sampled_from([0.0, 1.0, 0.1, 16777217.0, 2.0**31, 2.0**63]), min_size=1))
def test_a_matrix_keeps_every_value_through_a_frame(values):
    X = np.array(values).reshape(-1, 1)
    np.testing.assert_array_equal(casts.to_matrix(casts.from_matrix(X)), X)


def test_a_late_value_decides_the_type():
    X = np.zeros((500, 1))
    X[-1] = 0.25
    assert types(casts.from_matrix(X)) == ["FP32"]


def test_a_frame_shares_no_memory_with_a_matrix():
    X = np.array([[np.pi], [np.e]])
    F = casts.from_matrix(X)
    X[:] = 0
    casts.to_matrix(F)[:] = 0
    assert cells(F) == [[np.pi, np.e]]


def test_long_integers_are_read_exactly():
    assert schema.convert(pa.array(["9007199254740993", " +2.0", ""]), "int").to_pylist() == [2**53 + 1, 2, None]


@pytest.mark.parametrize(
    ("text", "name"),
    [("2.5", "INT64"), ("3000000000", "INT32"), ("NA", "FP64"), ("2", "BOOLEAN"), ("ab", "CHARACTER"), ("g", "HASH32")],
)
def test_a_cell_that_its_type_cannot_hold_is_named(text, name):
    with pytest.raises(DMLError, match=f"column 1 \\(size\\): cannot read '{text}' in row 2"):
        frames.apply_schema(table(["1", text], names=["size"]), name)


def test_only_a_nullable_type_keeps_missing_numbers():
    F = table(["4", None], ["4", None])
    assert cells(frames.apply_schema(F, DMLList(["INT32", "INT32·n"]))) == [[4, 0], [4, None]]


@pytest.mark.parametrize(
    ("column", "name"),
    [
        (["1", "0", None], "BOOLEAN·n"),
        (["12", "-3.0"], "INT32"),
        (["1.5", "NaN"], "FP32"),
        (["16777217", "0.5"], "FP64"),
        (["1e300"], "FP64"),
        (["M", "F"], "CHARACTER"),
        (["F", "M"], "STRING"),
        (["beef", "00ff"], "HASH32"),
        (["true", "5"], "STRING"),
        ([1.0, 2.0], "INT32"),
    ],
)
def test_detected_types(column, name):
    assert detection.detect_type(pa.array(column)) == name


@seeded
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 2), st.integers(0, 1), st.integers(0, 9)), max_size=25))
def test_writes_to_any_version_change_no_other(steps):
    versions = [(table(["a", "b", "c"], [1, 2, 3]), [["a", "b", "c"], [1, 2, 3]])]
    for which, row, col, value in steps:
        F, model = versions[-1 if which % 2 else which % len(versions)]
        assert casts.to_scalar(indexing.select(F, at(row), at(col))) == model[col][row]
        model = [list(column) for column in model]
        model[col][row] = value if col else str(value)
        versions.append((indexing.assign(F, at(row), at(col), value), model))
    for F, model in versions:
        assert cells(indexing.select(F, at(1), slice(0, 2))) == [column[1:2] for column in model]
        assert cells(F) == model


SPANS = st.tuples(st.integers(0, 999), st.integers(1, 4))


@seeded
@given(st.lists(st.tuples(st.integers(0, 99), st.sampled_from(["write", "write", "rbind"]), SPANS, SPANS), max_size=25))
def test_blocks_written_or_bound_to_any_version_change_no_other(steps):
    def rows_in(F, start, height):
        top = start % (F.shape[0] - height + 1)
        return slice(top, top + height)

    model = [[*map(str, range(39)), None], [*range(39), None]]
    versions = [(table(*model), model)]
    for which, action, source, (start, _) in steps:
        F, model = versions[-1 if which % 4 else which % len(versions)]
        read = rows_in(F, *source)
        block = indexing.select(F, read, slice(0, 2))
        assert cells(block) == [column[read] for column in model]
        written = slice(F.shape[0], None) if action == "rbind" else rows_in(F, start, block.shape[0])
        changed = [list(column) for column in model]
        for column, before in zip(changed, model, strict=True):
            column[written] = before[read]
        F = binding.rbind([F, block]) if action == "rbind" else indexing.assign(F, written, slice(0, 2), block)
        versions.append((F, changed))
    for F, model in versions:
        assert (F.shape, cells(F)) == ((len(model[0]), 2), model)


def test_rbind_and_block_writes_copy_no_long_column():
    F, block = table(np.zeros(100_000)), table(np.ones(10))
    before = pa.total_allocated_bytes()
    longer, written = [F], [F]
    for top in range(0, 500, 10):
        longer.append(binding.rbind([longer[-1], block]))
        written.append(indexing.assign(written[-1], slice(top, top + 10), at(0), block))
    assert pa.total_allocated_bytes() - before < 200_000
    assert casts.to_matrix(longer[20]).sum() == casts.to_matrix(written[20]).sum() == 200


def test_cell_writes_copy_no_column():
    F = table(np.zeros(100_000))
    before = pa.total_allocated_bytes()
    versions = [F := indexing.assign(F, at(row), at(0), 1.5) for row in range(100)]
    assert pa.total_allocated_bytes() - before < 100_000
    assert casts.to_matrix(versions[49]).sum() == 75


def test_assignment_widens_numbers_but_refuses_text():
    F = indexing.assign(table([True, False], [1, 2]), at(0), slice(0, 2), np.array([[5.0, 2.5]]))
    assert (cells(F), types(F)) == ([[5, 0], [2.5, 2.0]], ["INT64", "FP64"])
    with pytest.raises(DMLError, match="cannot read 'oak' as a number"):
        indexing.assign(F, at(0), at(1), "oak")
    with pytest.raises(DMLError, match="cannot assign a 2 x 2 frame to 1 x 2 cells"):
        indexing.assign(F, at(0), slice(0, 2), F)


def test_rbind_keeps_integers_that_a_float_cannot():
    F = binding.rbind([table([16777217]), table(np.array([0.1], np.float32))])
    assert cells(F) == [[16777217.0, 0.1]]


def test_binding_refuses_other_shapes():
    with pytest.raises(DMLError, match="same number of rows, but got a 1 x 1 frame and a 2 x 1 frame"):
        binding.cbind([table([1]), table([1, 2])])


def test_missing_cells_equal_only_each_other():
    A, B = table([None, None, "a"]), table([None, "a", "a"])
    assert cells(operators.apply("==", A, B)) == [[True, False, True]]
    assert cells(operators.apply("!=", A, B)) == [[False, True, False]]
    assert cells(operators.apply("<", 2, table([10], ["10"]))) == [[True], [False]]


def test_replace_goes_by_value_in_numbers_and_by_text_in_strings():
    F = selection.replace(table([0.0, 1.5], [0, 3], ["0", "0.0"], [False, True]), 0, -1)
    assert cells(F) == [[-1.0, 1.5], [-1, 3], ["-1", "0.0"], [False, True]]


def test_removing_every_row():
    F = table(["0", None], [0, 0])
    assert cells(selection.remove_empty(F, "rows", None, True)) == [[None], [0]]
    assert selection.remove_empty(F, "rows", None, False).shape == (0, 2)


def test_values_are_swapped_with_the_column_that_they_belong_in():
    F = table(["7", "8", "9"], ["Oslo", "1.5", "Rome"], ["2.5", "Bern", "n/a"])
    swapped = frames.value_swap(F, "INT32,STRING,FP64")
    assert cells(swapped) == [["7", "8", "9"], ["Oslo", "Bern", "Rome"], ["2.5", "1.5", "n/a"]]


def test_whole_numbers_are_valid_doubles():
    assert cells(frames.drop_invalid_type(table(["12", "1.5", "x"]), "FP64")) == [["12", "1.5", None]]


def test_a_frame_too_large_for_the_machine_is_refused():
    with pytest.raises(DMLError, match="GB"):
        frames.frame("x", 10**12, 10**3)


def test_pandas_columns_of_every_kind():
    data = pd.DataFrame(
        {
            "count": pd.array([1, None], "Int16"),
            "kind": pd.Categorical(["a", None]),
            "mixed": [1, "b"],
            "size": [0.5, np.nan],
            "day": pd.to_datetime(["2020-01-02", None]).date,
        }
    )
    F = pandas_bridge.from_pandas(data)
    data.loc[0, "size"] = 9.0
    assert cells(F) == [[1, None], ["a", None], ["1", "b"], [0.5, None], ["2020-01-02", None]]
    back = pandas_bridge.to_pandas(F)
    back.loc[0, "size"] = 7.0
    assert (list(back.columns), back["count"].dtype, cells(F)[3][0]) == (list(data.columns), "Int64", 0.5)


def test_metadata_survives_pandas():
    meta = Frame([arrays.from_strings([])], ["size"], [ColumnMetadata(-1, "2.5")])
    assert pandas_bridge.from_pandas(pandas_bridge.to_pandas(meta)).metadata == meta.metadata


def test_frames_need_no_pandas():
    program = """
import sys, numpy
from pydml.builtins import frames, transform
from pydml.frames import operators, printing, selection
F = frames.apply_schema(frames.as_frame(numpy.array([[1e-9, 2], [3, 4]])), "STRING")
spec = "{ids: true, dummycode: [1], bin: [{id: 2, numbins: 2}], impute: [{id: 1, method: global_mode}], omit: [2]}"
X, meta = transform.transformencode(None, F, spec)
G = transform.transformdecode(transform.transformapply(None, F, spec, meta), spec, meta)
transform.transformencode(None, F, "{ids: true, bag_of_words: [1], hash: [2], K: 3}")
transform.tokenize(F, "{algo: split, out: count, id_cols: [1], tokenize_col: 2}", 5)
printing.render(operators.apply("==", selection.replace(G, 1, 2), frames.value_swap(F, "FP64")), 9, 9, 3, " ", "")
frames.detect_schema(frames.frame("x", 2, 2))
sys.exit("pandas" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)

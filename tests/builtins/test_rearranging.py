import numpy as np
import pytest
from scipy.sparse import csr_array, issparse

from pydml.builtins import binding, bitwise, construction, cumulative, reorganize, selection, tables
from pydml.numerics import layout, one_hot, scans, searching, sorting, tally
from pydml.runtime.errors import DMLError
from pydml.runtime.kernels import Kernel, Policy
from pydml.runtime.matrices import dense

LAYOUTS = [np.asarray, np.asfortranarray, lambda X: X.repeat(2, 1)[:, ::2], csr_array]
SHAPES = [(1, 1), (5, 3), (20000, 1), (7000, 3), (3, 7000), (600, 500)]


def same(result, expected):
    np.testing.assert_array_equal(dense(result), expected, strict=True)


@pytest.fixture(params=[False, True], ids=["numpy", "kernels"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(Policy, "eager", request.param)
    if not request.param:
        monkeypatch.setattr(Kernel, "pays", lambda *_: False)


@pytest.mark.parametrize("stored", LAYOUTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_layout_gives_what_numpy_gives(shape, stored, either_way):
    random = np.random.default_rng(1)
    A = random.integers(-3, 4, shape) * (random.random(shape) < (0.03 if shape[0] == 600 else 0.6)) + 0.0
    A.flags.writeable = False
    X, (rows, cols) = stored(A), shape
    same(reorganize.transpose(X), A.T)
    same(reorganize.rev(X), A[::-1])
    same(reorganize.roll(X, -8), np.roll(A, -8, 0))
    same(reorganize.lower_triangle(X, True, True), np.tril(A))
    same(reorganize.upper_triangle(X), np.triu(np.ones(shape), 1))
    same(binding.cbind(X, A[:, :1], X), np.hstack([A, A[:, :1], A]))
    same(binding.rbind(X, A), np.vstack([A, A]))
    same(construction.matrix(X, cols, rows), A.reshape(cols, rows))
    same(construction.matrix(X, cols, rows, False), A.reshape(cols, rows, order="F"))
    same(selection.remove_empty(X, "rows", None, False), A[A.any(1)])
    same(selection.remove_empty(X, "cols", None, False), A[:, A.any(0)])
    same(selection.order(X, np.array([[cols, 1.0]]), True), A[np.lexsort((-A[:, 0], -A[:, -1]))])
    same(selection.replace(X, 0, 9), np.where(A == 0, 9, A))
    same(selection.replace(X, 2, 0), np.where(A == 2, 0, A))
    same(selection.row_index_max(X), cols - A[:, ::-1].argmax(1, keepdims=True) + 0.0)
    same(selection.row_index_min(X), cols - A[:, ::-1].argmin(1, keepdims=True) + 0.0)
    same(cumulative.cumsum(X), A.cumsum(0))
    same(cumulative.row_cumsum(X), A.cumsum(1))
    same(cumulative.cummin(X), np.minimum.accumulate(A))
    assert selection.contains(X, A[-1:]) and not selection.contains(X, A[-1:] + 9)
    assert not np.shares_memory(dense(reorganize.rev(X)), A)


def test_sparse_matrices_stay_sparse():
    S = reorganize.diag(construction.seq(0.0, 99999.0))
    results = [binding.cbind(S, S), reorganize.roll(S, 3), selection.order(S, 5), selection.remove_empty(S, "cols")]
    assert all(issparse(result) for result in [*results, construction.matrix(S, 10000, 1000000)])


@pytest.mark.parametrize("shape", [(4, 5), (3000, 2000)])
@pytest.mark.parametrize("weighted", [False, True])
def test_table_adds_weights_in_order(shape, weighted, either_way):
    random = np.random.default_rng(2)
    a, b = (random.integers(1, size + 2, (70000, 1)) + 0.5 for size in shape)
    w = random.random(a.shape) if weighted else np.full(a.shape, 0.5)
    expected = np.zeros((shape[0] + 1, shape[1] + 1))
    np.add.at(expected, (a[1:].astype(int) - 1, b[1:].astype(int) - 1), w[1:])
    a[0] = np.nan
    same(tables.table(a, b, w if weighted else 0.5, *shape), expected[:-1, :-1])


def test_table_of_one_cell_in_each_row():
    rows = construction.seq(1.0, 40000.0)
    labels = rows % 50 + 1
    same(tables.table(rows, labels, rows), rows * (labels == np.arange(1, 51)))
    same(tables.table(rows[::-1], labels[::-1]), (labels == np.arange(1, 51)) + 0.0)


@pytest.mark.parametrize("decreasing", [False, True])
def test_order_is_stable_where_values_differ_in_their_last_bits(decreasing):
    random = np.random.default_rng(3)
    values = 1 + random.integers(0, 500, 150000) * 2.0**-52
    values[:6] = -np.inf, 0.0, -0.0, 1e300, 0.0, -5.0
    same(sorting.stable_order(values, decreasing), (-values if decreasing else values).argsort(kind="stable"))


@pytest.mark.parametrize("decreasing", [False, True])
@pytest.mark.parametrize("rows", [0, 50, 40000])
def test_order_by_columns_of_any_range(rows, decreasing):
    random = np.random.default_rng(4)
    choices = [
        [7],
        [-3, -0.0, 0, 200],
        [0, 70000],
        [-(2.0**63), 1, 2.0**62],
        [1, 2, 2.0**63],
        [0.5, 1, -np.inf],
        [1, 2],
    ]
    X = np.column_stack([random.choice(np.array(values, float), rows) for values in choices])
    for by in [*np.arange(7).reshape(-1, 1), np.arange(7), np.array([6, 2, 1, 0]), np.array([3, 6])]:
        expected = np.lexsort((-X if decreasing else X).T[by[::-1]])
        same(selection.order(X, by[None] + 1.0, decreasing, True), expected[:, None] + 1.0)


@pytest.mark.parametrize("row", [np.arange(1.0, 51), np.arange(50.0)[::-1] // 2])
def test_one_hot_rows_hold_only_exact_matches(row):
    labels = np.random.default_rng(5).choice([np.nan, -1, 0, 1, 2.5, 7, 50, 51, np.inf], (6000, 1))
    result = one_hot.matches(labels, row[None])
    assert issparse(result)
    same(result, (labels == row) + 0.0)


@pytest.mark.parametrize("place", [0, 300_000, -1])
def test_contains_looks_everywhere(place):
    X = np.zeros((1000, 600))
    assert not selection.contains(X, np.nan)
    X.flat[place] = np.nan
    assert selection.contains(X, np.nan) and selection.contains(X.T, np.nan)


def test_bitwise_operands_are_cut_as_java_cuts_them():
    cells, words = [np.nan, np.inf, -1e10, -2.9, 5.5], [0.0, 2.0**31 - 1, -(2.0**31), -2.0, 5.0]
    same(bitwise.bitwise_or(np.array([cells]), 0), np.array([words]))
    assert [bitwise.bitwise_or(cell, 0) for cell in cells] == words


def test_nan_sorts_last_and_is_never_an_extreme(either_way):
    assert sorting.stable_order(np.array([1, -np.nan, np.inf, np.nan]), True).tolist() == [1, 3, 2, 0]
    X = np.tile([[np.nan, 2, np.nan], [np.nan] * 3, [-np.inf, -np.inf, np.nan]], (900, 1))
    assert searching.extreme_columns(X, 1.0)[:3, 0].tolist() == [2, 1, 2]


@pytest.mark.parametrize("cols", [1, 3])
def test_long_running_sums_carry_their_rounding_errors(cols, either_way):
    X = np.full((10000, cols), 0.1)
    X[-1] = np.inf
    with np.errstate(all="ignore"):
        assert scans.scan(X, scans.SUM)[[9, 4999, -1], -1].tolist() == [1.0, 500.0, np.inf]


@pytest.mark.parametrize(("axis", "grow"), [(0, binding.grow_rows), (1, binding.grow_columns)])
def test_growing_reuses_a_buffer_and_changes_no_earlier_matrix(axis, grow):
    start, line = np.zeros((80, 80)), np.ones((80, 1) if axis else (1, 80))
    first = grow(start, line)
    second, rival = grow(first, 2 * line), grow(first, 3 * line)
    assert np.shares_memory(first, second) and not np.shares_memory(first, rival)
    same(second, np.concatenate([start, line, 2 * line], axis))
    same(rival, np.concatenate([start, line, 3 * line], axis))
    same(grow(second[::-1], line), np.concatenate([second[::-1], line], axis))


def test_matrices_without_cells():
    E, v = np.zeros((0, 3)), np.zeros((0, 1))
    for result in [reorganize.rev(E), reorganize.roll(E, 2), selection.order(E, 2), cumulative.cumsum(E)]:
        assert result.shape == (0, 3)
    assert tables.table(v, v, 2, 3).shape == (2, 3)
    assert construction.seq(1.0, 0.0, 1.0).shape == selection.row_index_max(E).shape == (0, 1)
    assert layout.contiguous(E) is E and tally.tally((1, 1), v[:, 0], v[:, 0], 1.0) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: construction.seq(5.0, 1.0, 2.0), "cannot get from 5.0 to 1.0"),
        (lambda: construction.seq(1.0, 1e15), "GB"),
        (lambda: construction.matrix("1 2 3", 2, 2), "needs 4 values"),
        (lambda: tables.table(np.zeros((2, 1)), 1.0), "start at 1"),
        (lambda: tables.table(np.full((1, 1), np.inf), 1.0), "too large"),
        (lambda: tables.table(1e14, 1.0), "GB"),
        (lambda: selection.order(np.ones((2, 2)), 3), "by column 3"),
        (lambda: selection.remove_empty(np.ones((2, 2)), "rows", np.ones((3, 1))), "each of the 2 rows"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(DMLError, match=message):
        call()

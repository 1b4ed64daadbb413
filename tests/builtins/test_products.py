import itertools
from contextvars import copy_context
from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from pydml.builtins import products
from pydml.builtins.partial_products import broadcast_product
from pydml.builtins.products import (
    chain,
    matmul,
    normal_product,
    product,
    product_diagonal,
    product_sum,
    product_trace,
    scale_columns,
    scale_rows,
)
from pydml.builtins.registry import record_of
from pydml.builtins.reorganize import diag
from pydml.numerics.products import mixed, mostly_zero, narrow, sparse, sweep
from pydml.numerics.sampled import sampled_product
from pydml.runtime.errors import DMLError
from pydml.runtime.kernels import Kernel
from pydml.runtime.matrices import dense, is_dense
from pydml.runtime.session import Session, active_session

FLAGS = list(itertools.product([False, True], repeat=2))
STORAGES = list(itertools.product([np.asarray, csr_array], repeat=2))
LAYOUTS = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "sliced": lambda X: np.pad(X, 3)[3:-3, 3:-3],
    "reversed": lambda X: X[::-1].copy()[::-1],
}


@pytest.fixture(autouse=True)
def _quiet():
    with np.errstate(all="ignore"):
        yield


def draw(rows, cols, density=1.0, seed=0):
    generator = np.random.default_rng([rows, cols, seed])
    return generator.uniform(-1, 1, (rows, cols)) * (generator.random((rows, cols)) < density)


def with_threads(threads, function, *args):
    def run():
        active_session.set(Session(threads=threads))
        return function(*args)

    return copy_context().run(run)


def check(expected, function, *args):
    """The result is right, well formed, its own, and the same on any number of threads."""
    result = with_threads(1, function, *args)
    assert result.shape == expected.shape
    assert np.allclose(dense(result), expected, rtol=1e-11, atol=1e-11, equal_nan=True)
    assert np.array_equal(dense(with_threads(3, function, *args)), dense(result), equal_nan=True)
    if is_dense(result):
        assert result.flags.c_contiguous and result.flags.writeable
        assert not any(np.may_share_memory(result, X) for X in args if is_dense(X))
    else:
        assert csr_array((result.data, result.indices, result.indptr), result.shape).has_canonical_format
    return result


def check_both_ways(monkeypatch, expected, function, *args):
    """As check(), with kernels and without them, which must give the same bits."""
    results = []
    for compiled in (False, True):
        monkeypatch.setattr(Kernel, "pays", lambda *_, answer=compiled: answer)
        results.append(dense(check(expected, function, *args)))
    assert np.array_equal(*results)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(
    "m, k, n",
    [
        *[(1, 1, 1), (3, 4, 2), (0, 3, 2), (2, 0, 3), (200, 0, 200), (60, 70, 80), (301, 150, 203), (9, 300, 2100)],
        *[(30, 9001, 7), (7, 9001, 30), (1, 400_000, 1), (4001, 200, 1), (4001, 200, 3), (1, 300, 3000)],
        *[(150_000, 1, 5), (900, 1, 900)],
    ],
)
def test_dense_products(m, k, n, layout):
    A, B = draw(m, k), draw(k, n, seed=1)
    check(A @ B, matmul, layout(A), layout(B))


@pytest.mark.parametrize("rows, cols", [(5, 3), (30_001, 20), (700, 300), (40, 901)])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_dense_matrix_times_its_transpose_is_exactly_symmetric(rows, cols, layout):
    X = draw(rows, cols)
    left, right = layout(X), layout(X.T.copy())
    for result in check(X.T @ X, product, left, left, True, False), check(X.T @ X, product, right, right, False, True):
        assert np.array_equal(result, result.T)


@pytest.mark.parametrize("width", [1, 2, 3, 4, 6, 9, 16, 17, 21, 150])
@pytest.mark.parametrize("transposed", [False, True])
def test_sparse_with_dense(monkeypatch, width, transposed):
    X = draw(3000, 200, 0.1)
    X[5:40] = X[-3:] = 0
    M = X.T if transposed else X
    right, left = draw(M.shape[1], width), draw(width, M.shape[0])
    check_both_ways(monkeypatch, M @ right, product, csr_array(X), right, transposed, False)
    check_both_ways(monkeypatch, left @ M, product, left, csr_array(X), False, transposed)


def test_a_vector_too_long_for_the_cache(monkeypatch):
    S = random_array((300, mixed.LONGEST_VECTOR_IN_CACHE + 1), density=1e-4, format="csr", rng=1)
    check_both_ways(monkeypatch, S @ (v := draw(S.shape[1], 1)), matmul, S, v)


def test_a_long_sparse_matrix_is_summed_in_several_pieces(monkeypatch):
    S = random_array((40_000, 300), density=0.03, format="csr", rng=1)
    v, w, y = draw(300, 1), draw(40_000, 1), draw(40_000, 1, seed=1)
    assert len(mixed._summed_rows(S, 1)) > 1
    check_both_ways(monkeypatch, S.T @ w, product, S, w, True, False)
    check_both_ways(monkeypatch, S.T @ (S @ v), normal_product, S, v)
    check_both_ways(monkeypatch, S.T @ (w * (S @ v) - y), normal_product, S, v, w, y)


@pytest.mark.parametrize("transpose_a, transpose_b", FLAGS)
@pytest.mark.parametrize("storage", STORAGES[1:])
@pytest.mark.parametrize("m, k, n, density", [(1, 1, 1, 1), (4, 5, 3, 0), (0, 4, 2, 1), (40, 900, 30, 0.002)])
def test_small_and_nearly_empty_operands(m, k, n, density, storage, transpose_a, transpose_b):
    A, B = draw(m, k, density), draw(k, n, density, seed=1)
    left, right = storage[0](A.T.copy() if transpose_a else A), storage[1](B.T.copy() if transpose_b else B)
    check(A @ B, product, left, right, transpose_a, transpose_b)


@pytest.mark.parametrize("transpose_a, transpose_b", FLAGS)
@pytest.mark.parametrize("size, density, stays_sparse", [(300, 0.1, False), (1100, 0.02, False), (1100, 0.005, True)])
def test_two_sparse_operands(monkeypatch, size, density, stays_sparse, transpose_a, transpose_b):
    A, B = (random_array((size, size), density=density, format="csr", rng=seed) for seed in (1, 2))
    for right in A, B:
        expected = ((A.T if transpose_a else A) @ (right.T if transpose_b else right)).toarray()
        check_both_ways(monkeypatch, expected, product, A, right, transpose_a, transpose_b)
    assert is_dense(product(A, B, transpose_a, transpose_b)) != stays_sparse


def test_many_terms_that_fall_into_few_cells_give_a_sparse_result():
    A, B = np.zeros((1500, 100)), np.zeros((100, 1500))
    A[:], B[:, :20] = 1, 1
    assert not is_dense(check(A @ B, sparse.multiply, csr_array(A), csr_array(B), False, False))


def test_selecting_and_scaling_rows_and_columns():
    X, picked = draw(900, 900, 0.01), np.random.default_rng(0).integers(0, 900, 700)
    P = csr_array((np.arange(700.0), picked, np.arange(701)), shape=(700, 900))
    assert not is_dense(check(P @ X, matmul, P, csr_array(X)))
    assert not is_dense(check(X @ P.T, product, csr_array(X), P, False, True))


@pytest.mark.parametrize("transposed", [False, True])
def test_a_dense_indicator_matrix(monkeypatch, transposed):
    P = draw(30_001, 24, 0.04)
    A, B = (P.T, draw(30_001, 50)) if transposed else (P, draw(24, 50))
    assert mostly_zero.suits(A, B)
    check_both_ways(monkeypatch, A @ B, matmul, A, B)


@pytest.mark.parametrize("places", [[0, 1, 2], [90, 95], [3, 100, 199], []])
def test_a_dense_operand_that_picks_a_few_columns_or_rows(places):
    X, P = draw(3000, 200), np.zeros((200, 4))
    P[places, 1:] = draw(len(places), 3)
    X[7, places] = X[:, 50] = np.nan
    expected = X @ csr_array(P)
    check(expected, matmul, X, P)
    check(expected.T, product, P, X, True, True)


@pytest.mark.parametrize("width", [4, 5, 8, 11, 13, 16, 17, 24])
def test_a_large_matrix_with_a_narrow_one(monkeypatch, width):
    monkeypatch.setattr(narrow, "LEAST_CELLS", 1000)
    X, V, U = draw(30_003, 43), draw(43, width), draw(30_003, width, seed=1)
    assert narrow.suits(X, width) and narrow.suits(X.T, width)
    check(X @ V, matmul, X, V)
    check(V.T @ X.T, product, V, X, True, True)
    check(X.T @ U, product, X, U, True, False)
    check(U.T @ X, product, U, X, True, False)


@pytest.mark.parametrize("vectors", [1, 3])
@pytest.mark.parametrize("layout", ["rows", "sliced"])
def test_one_pass_over_a_large_matrix(monkeypatch, vectors, layout):
    monkeypatch.setattr(sweep, "LEAST_CELLS", 1000)
    X, V = LAYOUTS[layout](draw(22_003, 100)), draw(100, vectors)
    U, w, y = draw(22_003, vectors), draw(22_003, 1, seed=1), draw(22_003, 1, seed=2)
    check(X @ V, matmul, X, V)
    check(X.T @ U, product, X, U, True, False)
    check(U.T @ X, product, U, X, True, False)
    check(X.T @ (X @ V - y), normal_product, X, V, None, y)
    check(X.T @ (w * (X @ V[:, :1]) - y), normal_product, X, V[:, :1], w, y)


@pytest.mark.parametrize("storage", [np.asarray, csr_array])
def test_a_normal_product_takes_any_weights_that_the_expression_does(storage):
    X, V, W = draw(400, 60, 0.5), draw(60, 2), draw(400, 2)
    check(X.T @ (W * (X @ V) - 1.5), normal_product, storage(X), V, W, 1.5)
    check(X.T @ (2 * (X @ V) - W), normal_product, storage(X), V, 2, W)
    with pytest.raises(DMLError, match="399 x 1"):
        normal_product(storage(X), V[:, :1], draw(399, 1))


@pytest.mark.parametrize("size", [4, 150])
@pytest.mark.parametrize("storage", [np.asarray, csr_array])
def test_selection_does_not_spread_missing_values(size, storage):
    X, P = draw(size, size), storage(np.eye(size)[::-1])
    X[1, 2], X[3, 1] = np.nan, np.inf
    check(X[::-1], matmul, P, X)
    check(X[:, ::-1], matmul, X, P)
    check(X[::-1].diagonal()[:, None], product_diagonal, P, X)
    assert np.isnan(matmul(1 - np.eye(size), X)[:, 2]).all()


@pytest.mark.parametrize("size", [1, 2, 5, 70, 600])
@pytest.mark.parametrize("storage", STORAGES)
def test_operations_that_stand_for_expressions(size, storage):
    A, B, v = draw(size, 500, 0.5), draw(500, size, 0.5, seed=1), draw(size, 1)
    left, right = storage[0](A), storage[1](B)
    assert product_trace(left, right) == pytest.approx(np.trace(A @ B))
    assert product_sum(left, right) == pytest.approx((A @ B).sum())
    check((A @ B).diagonal()[:, None], product_diagonal, left, right)
    check(np.diag(A @ B[:, 0]), product_diagonal, left, storage[1](B[:, :1]))
    check(v * A, scale_rows, v, left)
    check(B * v.T, scale_columns, right, v)


@pytest.mark.parametrize("odd", [0.0, np.nan, np.inf, 2.0])
def test_scaling_treats_zeros_and_nan_as_the_product_does(odd):
    X, v = draw(6, 6, 0.2), draw(6, 1)
    X[2, 2], X[4, 1], v[2] = np.nan, np.inf, odd
    check(matmul(diag(v), X), scale_rows, v, X)
    check(matmul(X, diag(v)), scale_columns, X, v)


@pytest.mark.parametrize("size", [1, 3, 200])
def test_no_product_is_a_negative_zero(size):
    column, zeros = np.full((size, 1), -2.0), np.zeros((size, size))
    results = [matmul(column, zeros[:1]), scale_rows(column, zeros), scale_columns(zeros, column)]
    assert not np.signbit([*results, broadcast_product(-zeros[:, :1], np.ones((1, size)))]).any()


def test_scaling_by_a_square_matrix_multiplies_by_its_diagonal():
    M, row = draw(3, 3), draw(1, 4)
    check(M.diagonal()[:, None] @ row, scale_rows, M, row)
    check(M @ M.diagonal()[:, None], scale_columns, M, M)


def test_infinities_in_a_summed_product():
    A, B = np.ones((200, 1)), np.ones((1, 200))
    A[0], B[0, 0] = np.inf, -1
    assert np.isnan(product_sum(A, B))


def test_a_long_chain_with_an_infinity_keeps_its_brackets():
    A, B, v = np.ones((60, 60)), np.ones((60, 60)), np.ones((60, 1))
    B[0], v[0] = -1, np.inf
    assert (chain("..*.*", A, B, v) == np.inf).all()
    assert np.isnan(chain("...**", A, B, v)).all()


def test_a_chain_never_forms_a_huge_intermediate(monkeypatch):
    u, S = draw(200_000, 2), random_array((200_000, 200_000), density=1e-5, format="csr", rng=0)
    check(u @ (u.T @ (S @ (S @ u))), chain, "..*.*.*.*", u, u.T, S, S, u)
    A, shapes = draw(60, 60), []
    monkeypatch.setattr(products, "matmul", lambda left, right: shapes.append(right.shape) or left @ right)
    chain("..*.*", A, A, A[:, :1])
    assert shapes == [(60, 1), (60, 1)]


@pytest.mark.parametrize(
    "function, shapes, message",
    [
        (matmul, [(100, 10), (100, 1)], "a 100 x 10 matrix by a 100 x 1 matrix: 10 columns against 100 rows"),
        (lambda A, B: product(A, csr_array(B), True, True), [(2, 3), (2, 3)], "a 3 x 2 matrix by a 3 x 2 matrix"),
        (partial(chain, "..*.*.*"), [(90, 3), (3, 4), (5, 6), (7, 1)], "a 90 x 4 matrix by a 5 x 6 matrix"),
        (normal_product, [(5, 3), (4, 1)], "a 5 x 3 matrix by a 4 x 1 matrix"),
        (product_trace, [(2, 3), (3, 4)], "trace needs a square matrix, not a 2 x 4 matrix"),
        (product_diagonal, [(2, 3), (3, 4)], "diag needs .* not a 2 x 4 matrix"),
        (product_sum, [(2, 3), (2, 3)], "3 columns against 2 rows"),
        (scale_rows, [(3, 1), (4, 2)], "a 3 x 3 matrix by a 4 x 2 matrix"),
        (scale_columns, [(4, 2), (1, 2)], "diag needs .* not a 1 x 2 matrix"),
    ],
)
def test_errors_are_those_of_the_expression(function, shapes, message):
    with pytest.raises(DMLError, match=message):
        function(*map(np.ones, shapes))


def test_a_result_beyond_memory_is_refused():
    with pytest.raises(DMLError, match="3000000 x 3000000 matrix needs"):
        matmul(np.ones((3_000_000, 1)), np.ones((1, 3_000_000)))


@pytest.mark.parametrize(
    "function, shapes",
    [
        (product_diagonal, [(3, 2), (2, 3)]),
        (product_diagonal, [(3, 2), (2, 1)]),
        (scale_rows, [(3, 3), (1, 5)]),
        (scale_columns, [(2, 3), (3, 1)]),
    ],
)
def test_declared_shapes(function, shapes):
    operands = [np.ones(shape) for shape in shapes]
    assert record_of(function).shape(*operands) == function(*operands).shape


@pytest.mark.parametrize("rank", [0, 1, 7, 16])
def test_sampled_product(monkeypatch, rank):
    X, U, V = draw(900, 700, 0.05), draw(900, rank), np.asfortranarray(draw(700, rank))
    X[:7] = X[400:450] = 0
    expected = (U @ V.T)[X != 0]
    check_both_ways(monkeypatch, expected, sampled_product, csr_array(X), U, V)

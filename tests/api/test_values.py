import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pydml
from pydml.api.values import to_dml

CELLS = np.array([[1, 0, 2], [0, 3, 0]])
FUNCTIONS = """
same = function(matrix[double] X) return (matrix[double] Y) { Y = X }
twice = function(matrix[double] X) return (matrix[double] A, matrix[double] B) { A = X + 1; B = A }
views = function(matrix[double] X) return (matrix[double] T, matrix[double] R, list[unknown] L) {
  T = t(X); R = X[1, ]; L = list(X, X)
}
changed = function(matrix[double] X) return (matrix[double] X) { for (i in 1:nrow(X)) X[i, 1] = 9 }
names = function(frame[unknown] F) return (frame[unknown] N) { N = colnames(F) }
"""


@pytest.fixture(scope="module")
def dml(tmp_path_factory):
    (path := tmp_path_factory.mktemp("api") / "functions.dml").write_text(FUNCTIONS)
    return pydml.load(path)


def echo(value):
    return pydml.run(text="y = x", inputs={"x": value}, outputs=["y"])["y"]


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "given",
    [
        *(CELLS.astype(dtype) for dtype in ("u1", "i8", "f2", "f4", "f8", ">f8", object, np.longdouble)),
        np.asfortranarray(CELLS, float),
        np.repeat(CELLS.astype(float), 2, 1)[:, ::2],
        CELLS[::-1].astype(float)[::-1],
        read_only(CELLS.astype(float)),
        np.frombuffer(b"\0" + CELLS.astype(float).tobytes(), offset=1).reshape(2, 3),
        CELLS.astype(float).view(np.matrix),
        CELLS.tolist(),
        pd.DataFrame(CELLS),
    ],
)
def test_any_real_array_is_a_matrix(dml, given):
    for _ in range(2):
        result = dml.changed(given)
        assert (type(result), result.dtype, result.tolist()) == (np.ndarray, float, [[9, 0, 2], [9, 3, 0]])
        assert np.array(given).tolist() == CELLS.tolist()


def test_one_dimension_is_a_column(dml):
    for given in (np.arange(3.0), [0, 1, 2], range(3), pd.Series([0, 1, 2])):
        assert dml.same(given).tolist() == [[0], [1], [2]]
    assert dml.same(np.array([True, False])).tolist() == [[1], [0]]
    assert np.isnan(dml.same(np.ma.array([1.0, 2.0], mask=[0, 1]))).tolist() == [[False], [True]]


def test_doubles_go_in_without_a_copy():
    for X in (np.ones((3, 2)), np.ones(3)):
        assert np.shares_memory(to_dml(X, "X"), X)


@pytest.mark.parametrize("shape", [(2, 3), (1, 1), (300, 300), (4,)])
def test_results_share_no_memory(dml, shape):
    X = np.ones(shape)
    for _ in range(2):
        views = dml.views(X)
        arrays = [X, dml.same(X), *dml.twice(X), views.T, views.R, *views.L, echo(X), pydml.call("t", X)]
        assert not any(np.shares_memory(a, b) for n, a in enumerate(arrays) for b in arrays[:n])
        assert all(array.flags.writeable for array in arrays)


def test_a_large_result_outlives_later_calls(dml):
    X = np.ones((300, 300))
    kept = [dml.twice(X * n).A for n in range(5)]
    assert [np.unique(A).tolist() for A in kept] == [[n + 1] for n in range(5)]


@pytest.mark.parametrize(
    "make", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_matrix, sparse.dok_array]
)
def test_sparse_goes_in_and_comes_out(dml, make):
    given = make(CELLS.astype(float))
    result = dml.same(given)
    assert sparse.issparse(result) and result.toarray().tolist() == CELLS.tolist()
    result.data[:] = 7
    dml.changed(given)
    assert given.toarray().tolist() == CELLS.tolist()


def test_a_sparse_argument_with_repeated_cells_is_left_as_it_is(dml):
    given = sparse.csr_array(([1.0, 2.0, 4.0], [1, 0, 1], [0, 3]), shape=(1, 2))
    assert dml.same(given).toarray().tolist() == [[2, 5]]
    assert (given.data.tolist(), given.indices.tolist()) == ([1, 2, 4], [1, 0, 1])


def test_the_type_of_a_result_does_not_follow_its_values():
    for p in (0.01, 0.9):
        assert {type(r) for r in pydml.call("dropout::forward", np.ones((600, 600)), p, 1)} == {np.ndarray}
    assert sparse.issparse(pydml.call("rand", rows=100_000, cols=100_000, sparsity=1e-7, seed=1))


def test_scalars_lists_and_dicts():
    for given, expected in [(True, True), (np.bool_(True), True), (np.int8(3), 3), (np.float32(0.5), 0.5), ("é", "é")]:
        assert (echo(given), type(echo(given))) == (expected, type(expected))
    assert echo([1, "a", (2.5,)]) == [1, "a", [2.5]]
    model = echo({"W": np.ones(2), "options": {"rate": 0.1}})
    assert (list(model), model["W"].shape, model["options"]) == (["W", "options"], (2, 1), {"rate": 0.1})


def test_an_array_serves_as_a_list_and_a_dict_as_a_spec():
    sizes = {"input_shape": np.array([1, 1, 2, 2]), "pool_size": np.array([2, 2]), "stride": (1, 1), "padding": [0, 0]}
    pooled = pydml.call("max_pool", [[1, 4, 3, 2]], **sizes)
    assert pooled.tolist() == [[4]]
    table = pd.DataFrame({"town": ["b", "a", "b"]})
    codes, _ = pydml.call("transformencode", target=table, spec={"recode": table.columns})
    assert codes.ravel().tolist() == [1, 2, 1]


def test_frames_are_pandas(dml):
    table = pd.DataFrame({"name": ["a", "b"], "size": [1.5, 2.5]})
    result = echo(table)
    pd.testing.assert_frame_equal(result, table)
    result.iloc[0, 1] = 0
    assert table["size"].tolist() == [1.5, 2.5]
    assert dml.names(table).iloc[0].tolist() == ["name", "size"]
    assert dml.names(np.ones((2, 2))).iloc[0].tolist() == ["C1", "C2"]


def test_an_error_crosses_between_processes():
    with pytest.raises(pydml.DMLError) as caught:
        pydml.run(text='x = 1\nstop("no")')
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.line, str(copy)) == (2, str(caught.value))

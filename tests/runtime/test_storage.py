"""When a dense matrix becomes sparse."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import pydml
from pydml.builtins.control import settled
from pydml.runtime.matrices import sparse


def cells(density, shape=(700, 800)):
    draws = np.random.default_rng(0).random(shape)
    return draws * (draws < density)


@pytest.mark.parametrize(
    "X", [cells(0.3, (9, 7)), cells(0.3, (9, 7)).T[::-1], np.zeros((3, 0)), np.array([[np.nan, 0]])]
)
def test_conversion_keeps_every_cell(X):
    found, expected = sparse(X), csr_array(X)
    for part in ("indptr", "indices", "data", "shape"):
        np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))


@pytest.mark.parametrize(("X", "is_dense"), [(cells(0.01), False), (cells(0.06), True), (cells(0.01, (90, 90)), True)])
def test_only_large_and_nearly_empty_matrices_are_converted(X, is_dense):
    assert isinstance(settled(X), np.ndarray) == is_dense


@pytest.mark.parametrize("optimize", [False, True])
def test_a_loop_skips_the_zeros_of_a_mask_made_by_comparing(optimize):
    X = cells(0.01)
    text = "M = X > 0; for (i in 1:2) s = sum(M * log(X * i))"
    result = pydml.run(text=text, inputs={"X": X, "S": csr_array(X)}, outputs=["s", "M"], optimize=optimize)
    assert result["s"] == pytest.approx(np.log(2 * X[X > 0]).sum())
    assert isinstance(result["M"], np.ndarray)

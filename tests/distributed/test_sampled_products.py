"""A product under a sparse mask gives the local result on blocks, and is never formed whole."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from pydml.distributed import TINY, tiny_blocks
from pydml.distributed.blocked import Blocked, Limits
from pydml.program import Program
from pydml.runtime.matrices import Thresholds, dense

STATEMENTS = [
    "R = W * (U %*% t(V))",
    "T = t(V); while (FALSE) {}; R = W / (U %*% T)",
    "R = t(W) * (V %*% t(U))",
    "R = as.matrix(sum(W * (X - U %*% t(V)) ^ 2))",
    "R = (W * log(U %*% t(V) + 1)) %*% V",
]


@pytest.fixture
def given(monkeypatch):
    """The first third of the mask is empty, and its last rows are full."""
    monkeypatch.setattr(Thresholds, "least_cells", 0)
    monkeypatch.setattr(Thresholds, "density", 0.3)
    generator = np.random.default_rng(5)
    W = generator.random((36, 20)) * (generator.random((36, 20)) < 0.1)
    W[:12], W[33:] = 0, 2
    U, V, X = (generator.random(shape) for shape in [(36, 5), (20, 5), W.shape])
    return {"W": csr_array(W), "U": U, "V": V, "X": X}


def assert_sampled(statement, given, divided, budget):
    """The result is the local one, and no task forms a product that is wider than the factors."""
    backend = tiny_blocks(limits=TINY._replace(budget=budget, collectable=budget, most_blocks=12))
    start = backend.cluster.workers.start

    def watched(function, calls):
        results = start(function, calls)
        if getattr(function, "__name__", "") in ("matmul", "_add_term"):
            assert all(result.shape[1] <= given["V"].shape[1] for result in results)
        return results

    backend.cluster.workers.start = watched
    (expected,) = Program(text=statement).run(given, ["R"])
    placed = {name: backend.cluster.divided(X) if name in divided else X for name, X in given.items()}
    (actual,) = Program(text=statement, hooks=backend.hooks).run(placed, ["R"])
    actual = backend.cluster.collect(actual) if type(actual) is Blocked else actual
    np.testing.assert_allclose(dense(actual), dense(expected), rtol=1e-12, strict=True)


@pytest.mark.parametrize("divided", ["W", "WU", "WUVX", "U", "V"])
@pytest.mark.parametrize("statement", STATEMENTS)
def test_only_the_stored_cells_are_computed(statement, divided, given):
    assert_sampled(statement, given, divided, TINY.budget)


def test_a_mask_inside_the_normal_equations(given):
    assert_sampled("T = t(V); while (FALSE) {}; R = t(U) %*% (W * (U %*% T))", given, "WU", given["V"].nbytes)


def test_a_product_that_no_machine_could_hold(client):
    text = """
        W = rand(rows=200000, cols=200000, sparsity=2e-6, seed=1)
        U = rand(rows=200000, cols=2, seed=2); V = rand(rows=200000, cols=2, seed=3)
        s = sum(W * (U %*% t(V)))
    """
    backend = tiny_blocks(client, Limits.within(1_000_000, bytes_per_thread=12_000_000, threads=2))
    assert Program(text=text, hooks=backend.hooks).run({}, ["s"]) == pytest.approx(Program(text=text).run({}, ["s"]))

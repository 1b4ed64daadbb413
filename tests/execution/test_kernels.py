"""Compiled kernels give the bits that NumPy and Python do."""

import numpy as np
import pytest
from scipy import sparse

import pydml
from pydml.execution import regions
from pydml.execution.machine import registers
from pydml.numerics import elementary, trigonometry
from pydml.runtime import kernels


@pytest.fixture
def both_ways(monkeypatch):
    def run(text, **inputs):
        with monkeypatch.context() as patch:
            patch.setattr(kernels.Policy, "eager", True)
            used, plain_run = [], regions._Plan.run
            patch.setattr(regions._Plan, "run", lambda *args: used.append(1) or plain_run(*args))
            compiled = pydml.run(text=text, inputs=inputs, outputs=["s"])["s"]
        assert used
        return compiled, pydml.run(text=text, inputs=inputs, outputs=["s"], optimize=False)["s"]

    return run


@pytest.mark.parametrize("shape", [(3000, 1), (700, 7), (301, 150), (3, 5000)])
def test_sums_follow_one_order(both_ways, shape):
    X = np.random.default_rng(1).normal(size=shape)
    compiled, plain = both_ways("Y = X * 1.1; s = list(sum(Y), rowSums(Y), colSums(Y), max(Y), colMins(Y))", X=X)
    for a, b in zip(compiled, plain, strict=True):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("shape", [(900, 10), (200, 200)])
def test_softmax(both_ways, shape):
    X = np.random.default_rng(2).normal(size=shape)
    np.testing.assert_array_equal(*both_ways("E = exp(X - rowMaxs(X)); s = E / rowSums(E)", X=X))


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_the_last_few_cells_of_a_matrix_get_the_same_formula(threads):
    X = np.random.default_rng(2).normal(size=(10 * 16384 + 1500, 1))
    s = pydml.run(text="s = exp(X)", inputs={"X": X}, outputs=["s"], optimize=False, threads=threads)["s"]
    np.testing.assert_array_equal(s, elementary.exp(X))


@pytest.mark.parametrize("expression", ["A + B", "A * B", "A - B", "max(A, B)", "A & B", "A != B", "A * (B * 0)"])
def test_sparse_operands_with_different_patterns(monkeypatch, expression):
    A, B = (sparse.random_array((900, 700), density=0.003, format="csr", rng=seed) for seed in (1, 2))
    B = B + A.multiply(A > 0.5) * 3
    monkeypatch.setattr(kernels.Policy, "eager", True)
    results = [
        pydml.run(text=f"s = {expression}", inputs=inputs, outputs=["s"], optimize=False)["s"]
        for inputs in ({"A": A, "B": B}, {"A": A.toarray(), "B": B.toarray()})
    ]
    np.testing.assert_array_equal(results[0].toarray(), results[1])


@pytest.mark.parametrize(("name", "units"), [("exp", 1), ("log", 1), ("tanh", 3)])
def test_elementary_functions_are_accurate(name, units):
    rng = np.random.default_rng(3)
    edges = [0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 5e-324, 1e-310, 1.7e308, 709.7, 709.9, -745.0, -746.0, 19.0, 1e-9]
    x = np.concatenate(
        [edges, rng.normal(size=50_000) * 3, rng.uniform(-750, 750, 50_000), np.exp(rng.uniform(-700, 700, 50_000))]
    )
    with np.errstate(all="ignore"):
        ours, exact = getattr(elementary, name)(x), getattr(np, name)(x.astype(np.longdouble)).astype(float)
    finite = np.isfinite(exact)
    np.testing.assert_array_equal(ours[~finite], exact[~finite])
    assert (abs(ours[finite] - exact[finite]) <= units * np.spacing(abs(exact[finite]))).all()


@pytest.mark.parametrize("ufunc", [np.sin, np.cos])
def test_sines_and_cosines_are_accurate_compiled_or_not(monkeypatch, ufunc):
    rng = np.random.default_rng(3)
    edges = [0.0, 1e-300, 1e6, -999999.9, 1e22, -1e300, np.inf, np.nan]
    near_zeros = np.arange(1, 600_000, 7) * (np.pi / 2)
    x = np.concatenate([edges, near_zeros, rng.normal(size=50_000) * 3, rng.uniform(-2e6, 2e6, 50_000)])
    with np.errstate(all="ignore"):
        monkeypatch.setattr(kernels.Kernel, "pays", lambda *_: False)
        plain, exact = trigonometry.of_cells(ufunc, x), ufunc(x.astype(np.longdouble)).astype(float)
        monkeypatch.setattr(kernels.Kernel, "pays", lambda *_: True)
        np.testing.assert_array_equal(trigonometry.of_cells(ufunc, x), plain)
    np.testing.assert_array_max_ulp(plain, exact, 2)
    assert trigonometry.LEAST_CELLS > registers.MOST_CELLS


@pytest.mark.parametrize(
    ("loop", "line", "words"),
    [
        ("s = s + as.scalar(X[i, 1])", 3, "row 4 is outside a 3 x 1 matrix"),
        ("s = (s + 1) * 1000000", 3, "overflow"),
        ("X[1, i] = 2", 3, "column 2 is outside"),
    ],
)
def test_a_compiled_loop_fails_as_python_does(monkeypatch, loop, line, words):
    monkeypatch.setattr(kernels.Policy, "eager", True)
    with pytest.raises(pydml.DMLError, match=words) as caught:
        pydml.run(text=f"s = 0\nfor (i in 1:9)\n  {loop}", inputs={"X": np.ones(3)}, outputs=["s", "X"])
    assert caught.value.line == line


@pytest.mark.parametrize("expression", ["t(U) %*% (W * (U %*% t(V)))", "(W * (U %*% t(V) - W)) %*% V"])
def test_a_product_under_a_sparse_mask_is_never_formed(expression):
    """It would take 8 TB."""
    n, rng = 1_000_000, np.random.default_rng(4)
    W = sparse.csr_array(([2.0, 3.0], ([0, 5], [7, n - 1])), shape=(n, n))
    U, V = rng.random((2, n, 2))
    s = pydml.run(text=f"s = sum({expression})", inputs={"W": W, "U": U, "V": V}, outputs=["s"])["s"]
    cells = [(2.0, U[0], V[7]), (3.0, U[5], V[-1])]
    terms = [w * (u @ v) * u if expression[0] == "t" else w * (u @ v - w) * v for w, u, v in cells]
    assert s == pytest.approx(np.sum(terms))


def test_a_loop_too_deep_for_python_source_still_runs(monkeypatch):
    monkeypatch.setattr(kernels.Policy, "eager", True)
    branches = " else ".join(f"if (i == {k}) s = s + {k}" for k in range(1, 121))
    assert pydml.run(text=f"s = 0; for (i in 1:200) {{ {branches} }}", outputs=["s"]) == {"s": 7260}

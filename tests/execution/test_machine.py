"""Loops on the register machine give the bits, the errors and the order of effects that they give in Python."""

import numpy as np
import pytest
from scipy import sparse

import pydml
from pydml.execution.machine import host, instructions
from pydml.runtime.kernels import Kernel, Policy

RNG = np.random.default_rng(0)


class Watched:
    """Runs a script on the machine, and notes how often it was entered and how many steps were left to Python."""

    def __init__(self, monkeypatch):
        self.entries = self.steps = 0
        self._monkeypatch = monkeypatch

    def run(self, text, keeps=True, **inputs):
        run, step = host.MachineLoop.run, host.MachineLoop._step

        def counted_run(*args):
            self.entries += 1
            return run(*args)

        def counted_step(*args):
            self.steps += 1
            return step(*args)

        with self._monkeypatch.context() as patch:
            patch.setattr(Policy, "eager", True)
            patch.setattr(host.MachineLoop, "run", counted_run)
            patch.setattr(host.MachineLoop, "_step", counted_step)
            if keeps:
                patch.setattr(instructions, "WORTH_OF_ENTRY", 10**15)
                patch.setattr(host, "GREATEST_CREDIT", 10**15)
            return pydml.run(text=text, inputs=inputs, outputs=["s"])["s"]

    def agrees(self, text, **inputs):
        on_machine = self.run(text, **inputs)
        assert self.entries
        in_python = pydml.run(text=text, inputs=inputs, outputs=["s"])["s"]
        assert type(on_machine) is type(in_python)
        np.testing.assert_array_equal(on_machine, in_python, strict=True)


@pytest.fixture
def machine(monkeypatch):
    return Watched(monkeypatch)


@pytest.mark.parametrize("product", ["A %*% B", "t(At) %*% B", "A %*% t(Bt)", "t(A) %*% A", "A %*% t(A)"])
def test_products_round_as_the_builtin_does(machine, product):
    for m, k, n in [*RNG.choice([1, 2, 3, 5, 8, 17, 33, 50], (60, 3)), (1, 4000, 1), (1, 1, 90), (90, 1, 1)]:
        if ("t(A)" in product and max(m, k) > 50) or (m, k) == (1, 1):
            continue
        A, B = RNG.normal(size=(m, k)), RNG.normal(size=(k, n))
        operands = {"A": A, "B": B, "At": A.T.copy(), "Bt": B.T.copy()}
        machine.agrees(f"for (i in 1:2) {{ s = {product}; A = A / 3; At = At / 3 }}", **operands)
    assert machine.steps == 0


@pytest.mark.parametrize(
    "aggregate", ["sum", "mean", "max", "rowSums", "colSums", "colMeans", "rowMins", "rowIndexMax"]
)
@pytest.mark.parametrize("shape", [(1, 2), (7, 1), (9, 13), (3, 700), (700, 3), (8192, 1), (64, 128)])
def test_aggregates_follow_one_order(machine, aggregate, shape):
    machine.agrees(f"for (i in 1:2) {{ X = X / 3; s = {aggregate}(X) }}", X=RNG.normal(size=shape))
    assert machine.steps == 0


@pytest.mark.parametrize("function", ["exp(X)", "log(X)", "tanh(X)", "sqrt(X)", "X ^ 2", "round(X)", "X %% 0.3"])
@pytest.mark.parametrize("cells", [2, 7, 2047, 2048, 5000])
def test_functions_round_as_the_builtin_does(machine, function, cells):
    machine.agrees(f"for (i in 1:2) {{ X = X / 3; s = {function} }}", X=RNG.normal(size=(cells, 1)) * 9)


@pytest.mark.parametrize("seed", [0, 42, -7, 2**31, 2**50])
@pytest.mark.parametrize("shape", [(1, 1), (8, 1), (3, 1000), (90, 91)])
@pytest.mark.parametrize("pdf", ["uniform", "normal"])
def test_seeded_draws(machine, monkeypatch, pdf, shape, seed):
    text = f"for (i in 1:2) s = rand({shape[0]}, {shape[1]}, min=-i, max=0.4, pdf='{pdf}', seed={seed} + i) * 2"
    machine.agrees(text)
    assert machine.steps == 0
    monkeypatch.setattr(Kernel, "pays", lambda *_: False)
    np.testing.assert_array_equal(machine.run(text), pydml.run(text=text, outputs=["s"], optimize=False)["s"])


@pytest.mark.parametrize(
    "text",
    [
        "s = X; for (i in 1:4) { Y = s; s[i, ] = 2 * s[i, ]; s = s + Y }",
        "s = X; for (i in 1:4) { if (i == 1) L = list(s); s[i, 1] = i; s = s * 2 - X / 7 }; s = s + as.matrix(L[1])",
        "s = X; for (i in 1:12) s = rbind(s, s) * 0.5",
        "s = X; for (i in 1:3) for (j in seq(4, 1, -1.5)) s = s * 0.5 + j",
        "s = 1; for (i in 1:61) { s = 2 * s + 1; X = X * 0.5 + 1 }",
        "s = 0; for (i in 1:9) { X = X * 0.5 + s; s = s + sum(S[i, ] * 2) + sum(X) }",
        "s = X; parfor (i in 1:4) { x = X[i, ]; for (j in 1:9) x = x * 0.5 + j; s[i, ] = x }",
        "f = function(Matrix[Double] X, Integer n) return (Matrix[Double] Y) {\n"
        "  Y = X; for (i in 1:2) { Y = Y * 0.5 + X * n - 1; if (n > 0) Y = f(Y, n - 1) } }\ns = f(X, 3)",
    ],
    ids=["alias", "list", "growth", "fractional range", "large ints", "sparse", "parfor", "recursion"],
)
def test_what_only_python_can_do(machine, text):
    X = RNG.normal(size=(4, 3))
    untouched = X.copy()
    machine.agrees(text, X=X, S=sparse.random_array((600, 600), density=0.01, format="csr", rng=RNG))
    np.testing.assert_array_equal(X, untouched)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("s = s + X[i, ]", "row 5 is outside a 4 x 3 matrix"),
        ("s = s %*% t(X) + 1", "4 columns against 3 rows"),
        ("s[1, i] = sum(s * s)", "column 4 is outside"),
    ],
)
def test_a_mistake_keeps_its_line(machine, statement, words):
    with pytest.raises(pydml.DMLError, match=words) as caught:
        machine.run(f"s = X[1, ]\nfor (i in 1:9) {{\n  s = s * 2\n  {statement}\n}}", X=np.ones((4, 3)))
    assert machine.entries
    assert caught.value.line == 4


def test_an_input_that_the_machine_copied_is_still_the_callers(machine):
    X = np.asfortranarray(np.ones((4, 3)))
    s = machine.run("Y = X; for (i in 1:2) { Z = X; Y = Y * 2 + Z }; X[1, 1] = 5; s = sum(X) + sum(Y) + sum(Z)", X=X)
    assert (s, X.sum()) == (16 + 84 + 12, 12)


def test_a_slower_loop_is_handed_back_between_iterations(machine, capsys):
    text = "s = X; for (i in 1:60) { s = s * 0.5 + X; s = s - colMeans(s) * 0.1 + i; if (i > 0) print(i) }"
    X = RNG.normal(size=(3000, 40))
    result = machine.run(text, keeps=False, X=X)
    assert machine.entries > 1
    assert capsys.readouterr().out.split() == [str(i) for i in range(1, 61)]
    np.testing.assert_array_equal(result, pydml.run(text=text, inputs={"X": X}, outputs=["s"])["s"])

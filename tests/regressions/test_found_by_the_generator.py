"""Programs that once gave a wrong result in some configuration, each with the right one."""

import numpy as np
import pytest
from differential.agreement import CONFIGURATIONS, QUICK
from differential.programs import Sample
from differential.running import Runner

A = np.array([[1.0, -2.0, 3.0], [4.0, 5.0, -6.0]])

RIGHT_VALUES = {
    "a fused maximum of cells that are stored nowhere": ("r = max(A + A) - min(A * 2)", 22.0),
    "a chain that holds an infinity, in the order of its brackets": (
        "v = A[, 1]; w = v * Inf; v[1, 1] = -1; r = max(w %*% (t(v) %*% v) %*% (t(v) %*% v))",
        np.inf,
    ),
    "a product of one term that is a negative zero": ("r = sum(1 / (A[1, 2] %*% (A[1, 1] - 1)))", np.inf),
    "a fused minimum of one column": ("r = sum(colMins(rowSums(A)))", 2.0),
    "a parfor that writes cells of its own matrix": (
        "B = A; parfor (i in 1:2) { z = B[i, ]; z[1, 2] = 10; B[i, ] = B[i, ] + z }; r = sum(B)",
        27.0,
    ),
}
RIGHT_ERRORS = {
    "an unused invariant of a scalar loop": (
        "r = 0\nfor (i in 1:4) {\n x = trace(A %*% matrix(1, rows=3, cols=5))\n}",
        (3, "trace needs a square matrix, not a 2 x 5 matrix"),
    ),
}


def outcomes(text):
    runner = Runner(Sample((text,), {"A": A}, ("r",)))
    return [runner.run(), *filter(None, (CONFIGURATIONS[name].run(runner) for name in QUICK))]


@pytest.mark.parametrize(("text", "value"), RIGHT_VALUES.values(), ids=RIGHT_VALUES)
def test_value(text, value):
    for outcome in outcomes(text):
        assert outcome.error is None
        assert outcome.values[0] == value


@pytest.mark.parametrize(("text", "error"), RIGHT_ERRORS.values(), ids=RIGHT_ERRORS)
def test_error(text, error):
    for outcome in outcomes(text):
        assert (outcome.error.line, outcome.error.message) == error

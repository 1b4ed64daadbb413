"""Each distributed operation gives the local result, however its operands are held, and never collects them."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from pydml import DMLError
from pydml.distributed import TINY, tiny_blocks
from pydml.distributed.blocked import Blocked
from pydml.program import Program
from pydml.runtime.matrices import Thresholds, dense

# X and Y are 12 x 7, S is 12 x 12, and v is a column of 12 whole numbers from 1 to 4.
EXPRESSIONS = """
X + Y; X * v; X - Y[1, ]; 2 ^ X; exp(-X) / (1 + abs(Y)); log(abs(X) + 1, 2); v + t(v); outer(v, t(v), "<")
ifelse(X > 0, X, Y); ifelse(v[1, 1] > 0, X, 1); max(X, Y, 0.1); min(X, 0); ppred(X, Y, ">"); bitwAnd(v, 6)
replace(target=X, pattern=0, replacement=5); rowIndexMax(X); rowVars(X); rowcumsum(X); bias_add(S, v[1:3, ])
sum(X); mean(X); mean(X, abs(Y)); prod(v); max(X); min(X); var(X); sd(X); contains(target=X, pattern=0)
rowSums(X); rowMeans(X); rowMaxs(X); colSums(X); colMeans(X); colMins(X); colProds(X); colVars(X); colSds(X)
(X - colMeans(X)) / sum(X ^ 2); exp(X) / rowSums(exp(X)); X * mean(X - max(X)) + colSums(Y * X)
sum(colSums(X * Y) ^ 2); rowCountDistinct(X); outer(v, X, "+")
X %*% t(Y[1, ]); t(v) %*% X; t(X) %*% X; t(X) %*% Y; X %*% t(Y); S %*% S; t(S) %*% t(S)
S %*% S %*% X %*% t(Y) %*% v
t(X) %*% (X %*% t(Y[1, ])); t(X) %*% (v * (X %*% t(Y[1, ]))); t(X) %*% (X %*% t(Y[1, ]) - v)
t(X) %*% (X %*% t(S[1:7, ] %*% Y))
trace(X %*% t(Y)); diag(X %*% t(Y)); sum(X %*% t(Y)); diag(v) %*% X; S %*% diag(v)
S * (X %*% t(Y)); X + v %*% matrix(1, 1, 7); t(X); t(X) + t(Y); X[3:11, 2:5]; X[, 3]; X[5, ]; as.scalar(X[9, 2])
X[2:9, ] + Y[4:11, ]; rbind(X, Y); rbind(X[1, ], Y, X[2, ]); cbind(X, v, Y); cbind(list(X, Y))
rbind(X, matrix(0, 0, 7))
cumsum(X); cumprod(X); cummin(X); cummax(X); cumsumprod(X[, 1:2]); table(v, rev_v); table(seq(1, 12), v); table(v, 2)
table(v, rev_v, X[, 1]); table(v, rev_v, 3, 9); table(v, rev_v, weights=0.5, odim1=6, odim2=2); table(7, v)
table(S > 0 | 1, 2); table(v, t(rev_v))
removeEmpty(target=X * (v > 2), margin="rows"); removeEmpty(target=X, margin="rows", select=v != 2)
removeEmpty(target=S * t(v > 2), margin="cols"); removeEmpty(target=S, margin="cols", select=v != 2)
removeEmpty(target=X * 0, margin="rows"); removeEmpty(target=X * 0, margin="cols", empty.return=FALSE)
rand(rows=2500, cols=3, seed=4); rand(rows=2500, cols=9, sparsity=0.05, pdf="normal", seed=4); seq(40, 1, -3)
matrix(2, 9, 4)
"""
STATEMENTS = [
    *(f"R = {text.strip()}" for line in EXPRESSIONS.strip().splitlines() for text in line.split(";")),
    "R = X; R[2:10, 3:4] = Y[3:11, 1:2]; R[12, 7] = 4; R[, 1] = v; R[1:6, 5:7] = 0; R = R + X",
    "R = X; for (i in 1:12) { R = rbind(R, Y[i, ]) }",
    "R = X; parfor (i in 1:12) { R[i, ] = Y[i, ] * i }",
    "L = append(list(X), Y); R = as.matrix(L[2]) - as.matrix(L[1])",
    "R = v; for (j in 1:7) { R = R + X[, j] * j }",
    "R = toString(X, rows=2, cols=3)",
    "P = X %*% t(Y); R = P[2:9, 3:4]",
]
# Nothing larger than a vector may be put together in one place.
STRICT = TINY._replace(collectable=8 * 12, budget=8 * 5)


def inputs(sparse):
    generator = np.random.default_rng(7)
    X, Y, S = (generator.normal(size=(12, n)) * (generator.random((12, n)) < 0.6) for n in (7, 7, 12))
    v = generator.integers(1, 5, (12, 1)).astype(float)
    store = csr_array if sparse else np.asarray
    return {"X": store(X), "Y": store(Y), "S": store(S), "v": v, "rev_v": v[::-1].copy()}


@pytest.mark.parametrize("layout", ["rows", "columns", "mixed", "sparse"])
@pytest.mark.parametrize("statement", STATEMENTS)
def test_same_as_local(statement, layout, monkeypatch):
    if layout == "sparse":
        monkeypatch.setattr(Thresholds, "least_cells", 0)
        monkeypatch.setattr(Thresholds, "density", 0.7)
    backend, given = tiny_blocks(limits=STRICT), inputs(layout == "sparse")
    turned = {"columns": ("X", "Y", "S"), "mixed": ("Y",)}.get(layout, ())
    placed = {name: backend.place(X.T).T if name in turned else backend.place(X) for name, X in given.items()}
    assert all(type(X) is Blocked for X in placed.values())
    (expected,) = Program(text=statement).run(given, ["R"])
    (actual,) = Program(text=statement, hooks=backend.hooks).run(placed, ["R"])
    if not hasattr(expected, "shape"):
        assert type(actual) is type(expected)
        assert actual == pytest.approx(expected)
        return
    assert actual.shape == expected.shape
    actual = backend.cluster.collect(actual) if type(actual) is Blocked else actual
    np.testing.assert_allclose(dense(actual), dense(expected), atol=1e-11, strict=True)


@pytest.mark.parametrize(
    "statement",
    [
        "R = X + S",
        "R = X + 'a'",
        "R = ppred(X, Y, '?')",
        "R = X %*% Y",
        "R = trace(S %*% X)",
        "R = X[13, ]",
        "R = X; R[1:2, ] = Y",
        "R = cbind(X, t(Y))",
        "R = cumsumprod(X)",
        "R = table(v, X)",
        "R = table(v - 2, v)",
        "R = removeEmpty(target=X, margin='cols', select=v)",
        "R = replace(target=X, pattern='a', replacement=1)",
        "R = as.scalar(X)",
    ],
)
def test_same_error_as_local(statement):
    backend, given = tiny_blocks(limits=STRICT), inputs(False)
    with pytest.raises(DMLError) as expected:
        Program(text=statement).run(given, ["R"])
    with pytest.raises(DMLError) as actual:
        Program(text=statement, hooks=backend.hooks).run({name: backend.place(X) for name, X in given.items()}, ["R"])
    assert str(actual.value) == str(expected.value)


def test_what_cannot_be_divided_or_collected_is_named():
    with pytest.raises(DMLError, match=r"median needs the whole of a 50 x 1 matrix .* 400 bytes") as refusal:
        Program(text="X = seq(1, 50)\nprint(median(X))", hooks=tiny_blocks(limits=STRICT).hooks).run()
    assert refusal.value.line == 2


def test_rows_added_one_by_one_share_blocks():
    backend = tiny_blocks(limits=TINY._replace(block=8 * 4 * 50))
    text = "R = matrix(1, 2, 4); for (i in 1:200) { R = rbind(R, matrix(i, 1, 4)) }"
    (R,) = Program(text=text, hooks=backend.hooks).run({}, ["R"])
    assert len(R.stripes.blocks) == 5

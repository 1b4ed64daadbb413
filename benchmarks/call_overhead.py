"""What calling a loaded DML function costs on 3 x 4 inputs, beside the same NumPy expression.

Run it with: python benchmarks/call_overhead.py
"""

import sys
import time
import timeit
from collections.abc import Callable

import numpy as np

import pydml

MOST_TIMES_NUMPY = 10

rng = np.random.default_rng(1)
X, dout, W, b = rng.normal(size=(3, 4)), rng.normal(size=(3, 4)), rng.normal(size=(4, 4)), rng.normal(size=(1, 4))
mask = (X > 0).astype(float)
affine, dropout, l2_loss, relu, sigmoid, softmax, tanh = (
    pydml.load(f"nn/layers/{name}.dml")
    for name in ("affine", "dropout", "l2_loss", "relu", "sigmoid", "softmax", "tanh")
)
sgd = pydml.load("nn/optim/sgd.dml")


def numpy_softmax() -> np.ndarray:
    exponentials = np.exp(X - X.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def numpy_dropout(generator: np.random.Generator = rng) -> tuple[np.ndarray, np.ndarray]:
    kept = (generator.random(X.shape) < 0.5).astype(float)
    return X * kept / 0.5, kept


PAIRS = {
    "relu forward": (lambda: relu.forward(X), lambda: np.maximum(X, 0)),
    "relu forward, by name": (lambda: relu.forward(X=X), lambda: np.maximum(X, 0)),
    "relu backward": (lambda: relu.backward(dout, X), lambda: (X > 0) * dout),
    "affine forward": (lambda: affine.forward(X, W, b), lambda: X @ W + b),
    "affine backward": (
        lambda: affine.backward(dout, X, W, b),
        lambda: (dout @ W.T, X.T @ dout, dout.sum(axis=0, keepdims=True)),
    ),
    "sigmoid forward": (lambda: sigmoid.forward(X), lambda: 1 / (1 + np.exp(-X))),
    "tanh forward": (lambda: tanh.forward(X), lambda: np.tanh(X)),
    "softmax forward": (lambda: softmax.forward(X), numpy_softmax),
    "dropout forward": (lambda: dropout.forward(X, 0.5, -1), numpy_dropout),
    "dropout forward, seeded": (lambda: dropout.forward(X, 0.5, 42), lambda: numpy_dropout(np.random.default_rng(42))),
    "dropout backward": (lambda: dropout.backward(dout, X, 0.5, mask), lambda: mask / 0.5 * dout),
    "l2_loss forward": (lambda: l2_loss.forward(X, dout), lambda: 0.5 * ((X - dout) ** 2).sum() / len(X)),
    "sgd update, int rate": (lambda: sgd.update(X, dout, 1), lambda: X - 1 * dout),
    "sgd update": (lambda: sgd.update(X, dout, 0.1), lambda: X - 0.1 * dout),
}


def microseconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.thread_time, number=500, repeat=15)) / 500 * 1e6


def main() -> int:
    print(f"{'':24}{'pydml':>10}{'NumPy':>10}{'ratio':>8}")
    worst = 0.0
    for name, (ours, theirs) in PAIRS.items():
        got, expected = (r if isinstance(r, tuple) else (r,) for r in (ours(), theirs()))
        if name.startswith("dropout forward"):  # each draws its own mask
            expected = X * got[1] / 0.5, got[1]
        for a, b in zip(got, expected, strict=True):
            np.testing.assert_allclose(a, b)
        mine, plain = microseconds(ours), microseconds(theirs)
        worst = max(worst, mine / plain)
        print(f"{name:24}{mine:7.2f} us{plain:7.2f} us{mine / plain:8.1f}")
    return int(worst >= MOST_TIMES_NUMPY)


if __name__ == "__main__":
    sys.exit(main())

"""The workloads as one would write them in NumPy or PyTorch: the same sizes and steps, on other random numbers.

python benchmarks/by_hand.py NAME
"""

import sys
import time
from typing import Any

import numpy as np

rng = np.random.default_rng(1)


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def cellwise() -> float:
    target, W = rng.uniform(-1, 1, (2, 2000, 2000))
    m, v = np.zeros_like(W), np.zeros_like(W)
    for step in range(1, 81):
        gap = W - target
        grad = gap / np.sqrt(1 + gap**2) + 0.01 * W
        m = 0.9 * m + 0.1 * grad
        v = 0.999 * v + 0.001 * grad**2
        W = W - 0.005 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * m / (np.sqrt(v) + 1e-8)
    return ((W - target) ** 2).sum()


def dropout_layer() -> float:
    X, dout = rng.uniform(-1, 1, (2, 2048, 2048))
    total = 0.0
    for step in range(1, 81):
        p = 0.1 if step % 4 == 0 else 0.5
        mask = rng.random(X.shape) < p
        total += ((X * mask / p) * (mask / p * dout)).sum()
    return total


def dropout_mlp() -> float:
    X = rng.uniform(-1, 1, (6400, 784))
    Y = np.eye(10)[(X @ rng.uniform(-1, 1, (784, 10))).argmax(1)]
    sizes = [(784, 1024), (1024, 1024), (1024, 10)]
    parameters = [[rng.normal(0, (2 / m) ** 0.5, (m, n)), np.zeros(n)] for m, n in sizes]
    speeds = [[np.zeros_like(p) for p in layer] for layer in parameters]
    for start in list(range(0, 6400, 128)) * 3:
        h, y, tape = X[start : start + 128], Y[start : start + 128], []
        for (W, b), keep in zip(parameters, (0.8, 0.5, 0.5), strict=True):
            mask = (rng.random(h.shape) < keep) / keep
            tape.append((h * mask, mask * (h > 0)))
            z = tape[-1][0] @ W + b
            h = np.maximum(z, 0)
        probs = softmax(z)
        dz = (probs - y) / 128
        for layer in (2, 1, 0):
            inputs, slope = tape[layer]
            gradients = inputs.T @ dz, dz.sum(0)
            dz = dz @ parameters[layer][0].T * slope if layer else dz
            for at, gradient in enumerate(gradients):
                speeds[layer][at] = 0.9 * speeds[layer][at] - 0.01 * gradient
                parameters[layer][at] = parameters[layer][at] + speeds[layer][at]
    return -(y * np.log(probs)).sum()


def linear_cg() -> float:
    X = rng.uniform(-1, 1, (200000, 400)) * np.arange(1, 401) / 400
    y = X @ rng.random(400) + rng.uniform(-1, 1, 200000)
    beta, r = np.zeros(400), -X.T @ y
    p, norm = -r, r @ r
    for _ in range(120):
        q = X.T @ (X @ p) + p
        step = norm / (p @ q)
        beta, r = beta + step * p, r + step * q
        p, norm = -r + (r @ r) / norm * p, r @ r
    return np.sqrt(((y - X @ beta) ** 2).mean())


def linear_direct() -> float:
    X = rng.uniform(-1, 1, (40000, 2000))
    y = X @ rng.random(2000) + rng.uniform(-1, 1, 40000)
    X = np.column_stack([X, np.ones(40000)])
    return np.linalg.norm(np.linalg.solve(X.T @ X + 0.001 * np.eye(2001), X.T @ y))


def page_rank() -> float:
    from scipy import sparse

    n, edges = 300000, 4500000
    ends = (n * rng.random(edges) ** 2).astype(int), rng.integers(0, n, edges)
    G = sparse.csr_array((np.ones(edges), ends), shape=(n, n))
    G = G @ sparse.diags_array(1 / np.maximum(G.sum(0), 1))
    p = np.full(n, 1 / n)
    for _ in range(400):
        p = 0.85 * (G @ p) + (1 - 0.85 * p.sum()) / n
    return n * p.max()


def parfor_pairs() -> float:
    X, total = rng.random((100000, 80)), 0.0
    for i in range(79):
        x = X[:, i].copy()
        for j in range(i + 1, 80):
            y = X[:, j].copy()
            counts = np.bincount((8 * x).astype(int) * 8 + (8 * y).astype(int))
            total += np.corrcoef(x, y)[0, 1] + counts.max() / len(X)
    return total


def scalar_loops() -> float:
    n = 1000
    a, b = rng.integers(1, 5, (2, n))
    D = np.zeros((n + 1, n + 1))
    D[:, 0] = D[0] = np.arange(n + 1)
    for i in range(n):
        for j in range(n):
            D[i + 1, j + 1] = D[i, j] if a[i] == b[j] else 1 + min(D[i, j], D[i, j + 1], D[i + 1, j])
    return D[n, n]


def lstm() -> float:
    N, T, D, M = 64, 40, 64, 128
    X, Y = rng.uniform(-1, 1, (T, N, D)), rng.uniform(-0.5, 0.5, (T, N, M))
    W, b = rng.uniform(-0.07, 0.07, (D + M, 4 * M)), np.zeros(4 * M)
    for _ in range(30):
        h, c, tape = np.zeros((N, M)), np.zeros((N, M)), []
        for t in range(T):
            inputs = np.hstack([X[t], h])
            z = inputs @ W + b
            (i, f, o), g = np.split(sigmoid(z[:, : 3 * M]), 3, 1), np.tanh(z[:, 3 * M :])
            before, c = c, f * c + i * g
            h = o * np.tanh(c)
            tape.append((inputs, i, f, o, g, before, c, h))
        dW, db, dh, dc = np.zeros_like(W), np.zeros_like(b), np.zeros((N, M)), np.zeros((N, M))
        for t in reversed(range(T)):
            inputs, i, f, o, g, before, c, h = tape[t]
            dh, squashed = dh + (h - Y[t]) / N, np.tanh(c)
            dc = dc + o * (1 - squashed**2) * dh
            dz = np.hstack(
                [i * (1 - i) * g * dc, f * (1 - f) * before * dc, o * (1 - o) * squashed * dh, (1 - g**2) * i * dc]
            )
            dW, db, dh, dc = dW + inputs.T @ dz, db + dz.sum(0), (dz @ W.T)[:, D:], f * dc
        W, b = W - 0.05 * dW, b - 0.05 * db
    return ((h - Y[0]) ** 2).sum()


def _train_in_torch(model: Any, X: Any, batch: int, epochs: int, **settings: float) -> float:
    """The seconds of the training loop alone."""
    import torch

    labels = torch.randint(10, (len(X),))
    optimizer = torch.optim.SGD(model.double().parameters(), **settings)
    started = time.perf_counter()
    for start in list(range(0, len(X), batch)) * epochs:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(X[start : start + batch]), labels[start : start + batch]).backward()
        optimizer.step()
    return time.perf_counter() - started


def dropout_mlp_in_torch() -> float:
    import torch
    from torch.nn import Dropout, Linear, ReLU, Sequential

    layers = Dropout(0.2), Linear(784, 1024), ReLU(), Dropout(), Linear(1024, 1024), ReLU(), Dropout(), Linear(1024, 10)
    return _train_in_torch(Sequential(*layers), torch.rand(6400, 784).double() * 2 - 1, 128, 3, lr=0.01, momentum=0.9)


def convnet_in_torch() -> float:
    import torch
    from torch.nn import Conv2d, Flatten, Linear, MaxPool2d, ReLU, Sequential

    stages = [layer for m, n in ((1, 32), (32, 64)) for layer in (Conv2d(m, n, 5, padding=2), ReLU(), MaxPool2d(2))]
    model = Sequential(*stages, Flatten(), Linear(64 * 7 * 7, 10))
    return _train_in_torch(model, torch.rand(2560, 1, 28, 28).double() * 2 - 1, 64, 1, lr=0.002)


IN_NUMPY = [cellwise, dropout_layer, dropout_mlp, linear_cg, linear_direct, lstm, page_rank, parfor_pairs, scalar_loops]
IN_TORCH = [dropout_mlp_in_torch, convnet_in_torch]

if __name__ == "__main__":
    print({function.__name__: function for function in IN_NUMPY + IN_TORCH}[sys.argv[1]]())

"""The long short-term memory layer, over N sequences of T steps, with D features and M units.

The weights are (D + M) x 4M, for the input, forget and output gates and the candidate, in that order.
Only the recurrence runs step by step: every other product is made once, for all steps together.
"""

import numpy as np

from pydml.builtins.products import matmul, product
from pydml.builtins.registry import Effect, builtin
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense
from pydml.runtime.values import Dense, Matrix, describe


def _shaped(X: Matrix, role: str, rows: int, cols: int) -> Dense:
    if X.shape != (rows, cols):
        raise DMLError(f"the {role} of this lstm must be a {rows} x {cols} matrix, not {describe(X)}")
    return dense(X)


def _sizes(X: Matrix, W: Matrix, b: Matrix, out0: Matrix, c0: Matrix) -> tuple[int, int, int, int]:
    """N, T, D and M."""
    N, M = X.shape[0], out0.shape[1]
    D = W.shape[0] - M
    if D < 1 or W.shape[1] != 4 * M:
        raise DMLError(f"an lstm of {M} units needs weights with over {M} rows and {4 * M} columns, not {describe(W)}")
    if X.shape[1] % D or not X.shape[1]:
        raise DMLError(f"lstm cannot divide the columns of {describe(X)} into steps of {D} features")
    _shaped(b, "bias", 1, 4 * M)
    _shaped(out0, "initial output", N, M)
    _shaped(c0, "initial cell state", N, M)
    return N, X.shape[1] // D, D, M


def _regroup(cells: Dense, outer: int, inner: int, width: int) -> Dense:
    """A copy with rows of `width` cells, ordered by step if they were ordered by sequence, and the reverse."""
    regrouped = memory.empty(inner * outer, width)
    regrouped.reshape(inner, outer, width)[...] = cells.reshape(outer, inner, width).swapaxes(0, 1)
    return regrouped


def _gates(step: Dense) -> Dense:
    """The four N x M parts of one step's N x 4M matrix."""
    return step.reshape(len(step), 4, step.shape[1] // 4).swapaxes(0, 1)


@builtin("lstm", effect=Effect.NONE, fresh=True)
def lstm(
    X: Matrix, W: Matrix, b: Matrix, out0: Matrix, c0: Matrix, return_sequences: bool, /
) -> tuple[Matrix, Matrix, Matrix, Matrix, Matrix]:
    """Runs an LSTM over the sequences in the rows of X, from the output out0 and the cell state c0.

    Gives every step's output or only the last, and the last cell state. Then, for lstm_backward, come the outputs,
    cell states and gates, with a row for each step.
    """
    N, T, D, M = _sizes(X, W, b, out0, c0)
    weights, out, cell = dense(W), dense(out0), dense(c0)
    gates = dense(matmul(_regroup(dense(X), N, T, D), weights[:D])).reshape(T, N, 4 * M)
    gates += dense(b)
    outs, cells = (memory.empty(T, N * M).reshape(T, N, M) for _ in range(2))
    for t, step in enumerate(gates):
        step += matmul(out, weights[D:])
        admit, keep, show, candidate = _gates(step)
        np.reciprocal(1 + np.exp(-step[:, : 3 * M]), out=step[:, : 3 * M])
        np.tanh(candidate, out=candidate)
        cell = np.add(keep * cell, admit * candidate, out=cells[t])
        out = np.multiply(show, np.tanh(cell), out=outs[t])
    result = _regroup(outs, T, N, M).reshape(N, T * M) if return_sequences else out.copy()
    return result, cell.copy(), outs.reshape(T, N * M), cells.reshape(T, N * M), gates.reshape(T, N * 4 * M)


@builtin("lstm_backward", effect=Effect.NONE, fresh=True)
def lstm_backward(
    X: Matrix,
    W: Matrix,
    b: Matrix,
    out0: Matrix,
    c0: Matrix,
    given_sequences: bool,
    dout: Matrix,
    dc: Matrix,
    cache_out: Matrix | None = None,
    cache_c: Matrix | None = None,
    cache_ifog: Matrix | None = None,
    /,
) -> tuple[Matrix, Matrix, Matrix, Matrix, Matrix]:
    """The gradients for X, W, b, out0 and c0, from those for lstm's first two results.

    Its other three results may follow; without them it is run again.
    """
    N, T, D, M = _sizes(X, W, b, out0, c0)
    given = _shaped(dout, "output gradient", N, T * M if given_sequences else M)
    dcell = _shaped(dc, "cell state gradient", N, M)
    if cache_out is None or cache_c is None or cache_ifog is None:
        cache_out, cache_c, cache_ifog = lstm(X, W, b, out0, c0, False)[2:]
    outs = _shaped(cache_out, "stored outputs", T, N * M).reshape(T, N, M)
    cells = _shaped(cache_c, "stored cell states", T, N * M).reshape(T, N, M)
    gates = _shaped(cache_ifog, "stored gates", T, N * 4 * M).reshape(T, N, 4 * M)
    weights = dense(W)
    dgates = memory.empty(T * N, 4 * M)
    dhidden = np.zeros((N, M)) if given_sequences else given
    for t in reversed(range(T)):
        if given_sequences:
            dhidden += given[:, t * M : (t + 1) * M]
        dstep = dgates[t * N : (t + 1) * N]
        admit, keep, show, candidate = _gates(gates[t]).copy()
        dadmit, dkeep, dshow, dcandidate = _gates(dstep)
        squashed = np.tanh(cells[t])
        shown = dhidden * show
        np.multiply(shown * squashed, 1 - show, out=dshow)
        dcell = dcell + shown * (1 - squashed * squashed)
        admitted = dcell * admit
        np.multiply(admitted * candidate, 1 - admit, out=dadmit)
        np.multiply(admitted, 1 - candidate * candidate, out=dcandidate)
        dcell *= keep
        np.multiply(dcell * (cells[t - 1] if t else dense(c0)), 1 - keep, out=dkeep)
        dhidden = dense(product(dstep, weights[D:], False, True))
    inputs = memory.empty(T * N, D + M)
    steps = inputs.reshape(T, N, D + M)
    steps[:, :, :D] = dense(X).reshape(N, T, D).swapaxes(0, 1)
    steps[0, :, D:], steps[1:, :, D:] = dense(out0), outs[:-1]
    dX = _regroup(dense(product(dgates, weights[:D], False, True)), T, N, D).reshape(N, T * D)
    return dX, product(inputs, dgates, True, False), dgates.sum(axis=0, keepdims=True), dhidden, dcell

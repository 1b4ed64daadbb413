"""Making matrices from numbers, text, lists and other matrices."""

import math

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.numerics import layout
from pydml.runtime import matrices, memory
from pydml.runtime.casts import to_double
from pydml.runtime.errors import DMLError
from pydml.runtime.lists import DMLList
from pydml.runtime.matrices import is_dense
from pydml.runtime.numerals import double_text, parse_double
from pydml.runtime.values import Dense, Matrix, Scalar, Sparse, Value, describe, is_matrix, is_scalar


@builtin("matrix", effect=Effect.NONE)
def matrix(
    data: Scalar | Matrix | DMLList, rows: int, cols: int, byrow: bool = True, dimnames: Value | None = None
) -> Matrix:
    """A matrix filled with one number, or with the cells of a string, a list or another matrix.

    With byrow=FALSE, a matrix or list is read and the result filled column by column. `dimnames` is ignored.

    dml> print(matrix("1 2 3 4", rows=2, cols=2))
    1.000 2.000
    3.000 4.000
    """
    matrices.require_size(rows, cols)
    if isinstance(data, float | int):
        return layout.filled(rows, cols, data) if data else matrices.all_zeros(rows, cols)
    if isinstance(data, str):
        return _from_text(data, rows, cols)
    return _reshaped(_from_list(data) if isinstance(data, DMLList) else data, rows, cols, byrow)


def _from_text(text: str, rows: int, cols: int) -> Dense:
    words = text.split()
    if "," in text:
        raise DMLError("the numbers in the string of matrix() are separated by spaces, not commas")
    if len(words) == 1:  # a number that was kept as text, in a frame perhaps
        return layout.filled(rows, cols, parse_double(words[0]))
    if len(words) != rows * cols:
        raise DMLError(f"a {rows} x {cols} matrix needs {rows * cols} values, and the string has {len(words)}")
    return np.array([parse_double(word) for word in words]).reshape(rows, cols)


def _from_list(entries: DMLList) -> Matrix:
    if len(entries) == 1 and is_matrix(entries[0]):
        return entries[0]
    for entry in entries:
        if not is_scalar(entry):
            raise DMLError(f"matrix() needs a list of scalars, and this one holds {describe(entry)}")
    return np.array([to_double(entry) for entry in entries]).reshape(len(entries), 1)


def _reshaped(X: Matrix, rows: int, cols: int, byrow: bool) -> Matrix:
    height, width = X.shape
    if height * width != rows * cols:
        counts = f"{height * width} cells against {rows * cols}"
        raise DMLError(f"cannot reshape {describe(X)} to {rows} x {cols}: {counts}")
    if is_dense(X):
        return layout.contiguous(X).reshape(rows, cols) if byrow else layout.contiguous(X.T).reshape(cols, rows).T
    if byrow and matrices.suits_sparse(rows, cols, X.nnz):
        return _reshaped_in_order(X, rows, cols)
    row_at, column_at = matrices.stored_rows(X).astype(np.int64), X.indices.astype(np.int64)
    if byrow:
        row_at, column_at = np.divmod(row_at * width + column_at, cols)
    else:
        column_at, row_at = np.divmod(column_at * height + row_at, rows)
    return matrices.from_cells(rows, cols, row_at, column_at, X.data)


def _reshaped_in_order(X: Sparse, rows: int, cols: int) -> Sparse:
    """Read and filled by rows, the stored cells keep their order."""
    memory.require_room(rows, cols, 24.0 * rows)
    offsets = (np.arange(X.shape[0]) * X.shape[1]).repeat(np.diff(X.indptr))
    offsets += X.indices
    row_starts = np.arange(rows + 1) * cols
    ends = offsets.searchsorted(row_starts)
    offsets -= row_starts[:-1].repeat(np.diff(ends))
    return matrices.canonical_csr((rows, cols), X.data, offsets, ends)


@builtin("seq", effect=Effect.NONE, fresh=True)
def seq(from_: float, to: float, incr: float | None = None) -> Matrix:
    """The column of numbers from `from` to `to`, in steps of `incr`: by default 1, or -1 if `to` is the smaller.

    dml> print(t(seq(1, 10, 4)))
    1.000 5.000 9.000
    """
    step = (1.0 if from_ <= to else -1.0) if incr is None else incr
    length = sequence_length(from_, to, step)
    is_exact = from_ % 1 == 0 and step % 1 == 0 and abs(from_) + abs(to) < 2**53
    if is_exact and length < layout.SMALL:
        return np.arange(from_, from_ + length * step, step, dtype=float).reshape(length, 1)
    if not is_exact:
        # Each value is the one before plus the step, so rounding errors add up just as they do in SystemDS.
        result = layout.filled(length, 1, step)
        result[:1] = from_
        return np.cumsum(result, 0, out=result)
    result = memory.empty(length, 1)
    cells, steps = result.reshape(-1), np.arange(min(length, layout.CHUNK)) * float(step)
    layout.in_chunks(lambda at: np.add(steps[: at.stop - at.start], from_ + at.start * step, cells[at]), length, 1e-9)
    return result


def sequence_length(first: float, last: float, step: float) -> int:
    """How many values seq(first, last, step) has. Counting by ones up to just before the start gives none."""
    if step == 1 and first - 1 <= last < first:
        return 0
    steps = last / step - first / step if step else math.nan
    if not math.isfinite(steps + step) or (last < first if step > 0 else last > first):
        raise DMLError(
            f"seq cannot get from {double_text(first)} to {double_text(last)} in steps of {double_text(step)}"
        )
    length = math.floor(steps) + 1
    beyond = first + length * step
    return length + (beyond <= last if step > 0 else beyond >= last)

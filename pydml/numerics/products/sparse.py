"""Products of two sparse matrices."""

from typing import Any

import numpy as np
import scipy.sparse

from pydml.numerics.products.pieces import arrays_of, mirror, replaces_scipy, rows_of, shares, spans, weighted_spans
from pydml.runtime import memory
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import settle, suits_sparse
from pydml.runtime.session import current_session
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Dense, Matrix, Sparse

CELLS_IN_CACHE = 1 << 20
SAMPLED_ROWS = 64
_SECONDS_PER_TERM = 6e-9  # for SciPy


@kernel
def _accumulate(
    a_indptr: Any,
    a_indices: Any,
    a_data: Any,
    b_indptr: Any,
    b_indices: Any,
    b_data: Any,
    transposed: bool,
    upper: bool,
    start: int,
    stop: int,
    out: Any,
) -> None:
    """Adds rows start to stop of A %*% B, or of t(A) %*% B, to `out`: if `upper`, only from the diagonal on."""
    b_indices, b_data = advance(b_indices, 0), advance(b_data, 0)
    for row in range(0 if transposed else start, len(a_indptr) - 1 if transposed else stop):
        for at in range(a_indptr[row], a_indptr[row + 1]):
            i, inner = (np.int64(a_indices[at]), row) if transposed else (row, np.int64(a_indices[at]))
            if start <= i < stop:
                weight, target, least = a_data[at], advance(out, i * out.shape[1]), i if upper else 0
                first, last = b_indptr[inner], b_indptr[inner + 1] - 1
                while last >= first and b_indices[last] >= least:
                    target[b_indices[last]] += weight * b_data[last]
                    last -= 1


def multiply(A: Sparse, B: Sparse, transpose_a: bool, transpose_b: bool) -> Matrix:
    """An operand is turned only where rows of its transpose are needed many times over, which outweighs the copy."""
    symmetric = A is B and transpose_a != transpose_b
    B = B.T.tocsr() if transpose_b else B
    rows, cols = A.shape[1 if transpose_a else 0], B.shape[1]
    if transpose_a:
        terms = float((np.diff(A.indptr) * np.diff(B.indptr).astype(float)).sum())
        if rows * cols <= CELLS_IN_CACHE and not suits_sparse(rows, cols, terms):
            return _dense_result(A, B, True, symmetric, terms)
        A = A.T.tocsr()
    terms_before = np.concatenate(([0], np.cumsum(np.diff(B.indptr)[A.indices], dtype=np.int64)))[A.indptr]
    nonzeros = terms = float(terms_before[-1])
    if not suits_sparse(rows, cols, terms):
        if rows * cols > CELLS_IN_CACHE and terms:
            nonzeros = _estimate_nonzeros(A, B, terms_before)
        if not suits_sparse(rows, cols, nonzeros):
            return _dense_result(A, B, False, symmetric, terms)
    memory.require_room(rows, cols, 24.0 * nonzeros)
    return _sparse_result(A, B, weighted_spans(terms_before, shares(terms * _SECONDS_PER_TERM)))


def _estimate_nonzeros(A: Sparse, B: Sparse, terms_before: np.ndarray) -> float:
    """How many cells the terms fall into, going by the rows that hold evenly spaced terms."""
    samples = min(SAMPLED_ROWS, A.shape[0] // 16 + 1)
    step = terms_before[-1] / samples
    rows = np.searchsorted(terms_before, ((np.arange(samples) + 0.5) * step).astype(np.int64), "right") - 1
    cells = np.diff((A[rows] @ B).indptr)
    return float(step * (cells / np.maximum(1, terms_before[rows + 1] - terms_before[rows])).sum())


def _dense_result(A: Sparse, B: Sparse, transposed: bool, symmetric: bool, terms: float) -> Dense:
    rows = A.shape[1 if transposed else 0]
    out = memory.empty(rows, B.shape[1])
    seconds = terms * _SECONDS_PER_TERM + out.size * 1e-9
    operands = *arrays_of(A), *arrays_of(B), transposed, symmetric
    if not replaces_scipy(_accumulate, seconds, *operands, 0, 0, out):
        return ((A.T if transposed else A) @ B).toarray(out=out)
    parts = shares(seconds / 4)
    if transposed:  # every band reads all of A, so there is one for each thread, of equal area
        lengths = np.arange(rows, 0, -1) if symmetric else np.ones(rows, int)
        bands = weighted_spans(np.concatenate(([0], np.cumsum(lengths))), min(parts, current_session().threads))
    else:
        bands = spans(rows, parts)

    def fill(at: int) -> None:
        out[bands[at]] = 0.0
        _accumulate(*operands, bands[at].start, bands[at].stop, out)

    run_tasks(fill, len(bands))
    if symmetric:
        mirror(out)
    return out


def _sparse_result(A: Sparse, B: Sparse, bands: list[slice]) -> Matrix:
    def band_of_product(at: int) -> Sparse:
        band = rows_of(A, bands[at]) @ B
        band.sort_indices()
        return band

    if A.nnz == A.shape[0] and (np.diff(A.indptr) == 1).all():  # it selects rows, which are in order already
        result = B[A.indices]
        if (A.data != 1.0).any():
            result.data *= np.repeat(A.data, np.diff(result.indptr))
        return settle(result)
    blocks = run_tasks(band_of_product, len(bands))
    return settle(blocks[0] if len(blocks) == 1 else scipy.sparse.vstack(blocks, format="csr"))

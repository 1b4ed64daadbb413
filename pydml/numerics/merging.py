"""Giving two sparse matrices one pattern, so that their stored cells line up."""

from typing import Any

import numpy as np

from pydml.numerics.layout import spread
from pydml.runtime import memory
from pydml.runtime.intrinsics import advance, select
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import canonical_csr, index_type, with_values
from pydml.runtime.values import Sparse

_SECONDS_PER_CELL = 3e-9
_SECONDS_PER_CELL_IN_SCIPY = 3e-8


@kernel
def _merge(
    start: int, stop: int, a_ends: Any, a_cols: Any, a_cells: Any, b_ends: Any, b_cols: Any, b_cells: Any,
    keeps_a: bool, keeps_b: bool, fills: bool, ends: Any, cols: Any, a_out: Any, b_out: Any,
) -> None:  # fmt: skip
    """Counts the cells of each row into `ends`, or fills them in from there."""
    a_cols, a_cells, b_cols, b_cells = advance(a_cols, 0), advance(a_cells, 0), advance(b_cols, 0), advance(b_cells, 0)
    cols, a_out, b_out = advance(cols, 0), advance(a_out, 0), advance(b_out, 0)
    for row in range(start, stop):
        i, j, to = np.int64(a_ends[row]), np.int64(b_ends[row]), np.int64(ends[row]) if fills else 0
        a_last, b_last = a_ends[row + 1] - 1, b_ends[row + 1] - 1
        while i <= a_last or j <= b_last:
            a_at, b_at = max(0, min(i, a_last)), max(0, min(j, b_last))
            a_col, b_col = select(i <= a_last, a_cols[a_at], 1 << 62), select(j <= b_last, b_cols[b_at], 1 << 62)
            in_a, in_b = a_col <= b_col, b_col <= a_col
            is_kept = (in_a | (keeps_b != 0)) & (in_b | (keeps_a != 0))
            if fills and is_kept:
                cols[to] = min(a_col, b_col)
                a_out[to], b_out[to] = select(in_a, a_cells[a_at], 0.0), select(in_b, b_cells[b_at], 0.0)
            i, j, to = i + in_a, j + in_b, to + is_kept
        if not fills:
            ends[row + 1] = to


def aligned(A: Sparse, B: Sparse, keeps_a: bool, keeps_b: bool) -> tuple[Sparse, Sparse] | None:
    """Both on the cells that they share, and on those that only A or only B stores if that one is kept.

    None if the kernel would not pay.
    """
    rows, most = A.shape[0], A.nnz + B.nnz
    operands = *[part.ravel() for X in (A, B) for part in (X.indptr, X.indices, X.data)], keeps_a, keeps_b
    ends, nothing = np.zeros(rows + 1, index_type(*A.shape, most)), np.empty(0)
    counting = *operands, False, ends, ends, nothing, nothing
    if not (A.nnz and B.nnz and _merge.pays(most * _SECONDS_PER_CELL_IN_SCIPY, 0, rows, *counting)):
        return None
    spread(_merge, rows, most * _SECONDS_PER_CELL, *counting)
    count = int(np.cumsum(ends, out=ends)[-1])
    cols, a_cells, b_cells = np.empty(count, ends.dtype), memory.empty(1, count)[0], memory.empty(1, count)[0]
    spread(_merge, rows, most * _SECONDS_PER_CELL, *operands, True, ends, cols, a_cells, b_cells)
    first = canonical_csr(A.shape, a_cells, cols, ends)
    return first, with_values(first, b_cells)

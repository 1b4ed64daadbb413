"""Single cells of a dense product."""

from typing import Any

import numpy as np

from pydml.numerics.row_kernels import four_dots, prefetch_row
from pydml.runtime import memory
from pydml.runtime.intrinsics import advance, sum_of_lanes
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import stored_rows
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import Dense, Sparse

_TERMS_AT_ONCE = 1 << 16


@kernel
def _sample(indptr: Any, indices: Any, U: Any, V: Any, row: int, start: int, stop: int, out: Any) -> None:
    """Stored cells start to stop, from `row` on, four at a time. Past the last of a row, that one is computed again."""
    indices, V, out, rank, at = advance(indices, 0), advance(V, 0), advance(out, 0), U.shape[1], start
    while at < stop:
        while indptr[row + 1] <= at:
            row += 1
        u, end = advance(U, row * rank), min(indptr[row + 1], stop)
        while at < end:
            for later in range(4):
                prefetch_row(V, indices, at + later, stop - 1, rank, 0, True)
            second, third, fourth = min(at + 1, end - 1), min(at + 2, end - 1), min(at + 3, end - 1)
            v0, v1 = advance(V, indices[at] * rank), advance(V, indices[second] * rank)
            v2, v3 = advance(V, indices[third] * rank), advance(V, indices[fourth] * rank)
            out[at], out[second], out[third], out[fourth] = four_dots(v0, v1, v2, v3, u, rank, 0)
            at = fourth + 1


def sampled_product(pattern: Sparse, U: Dense, V: Dense) -> Dense:
    """The cells of U %*% t(V) at the stored positions of `pattern`, in its storage order."""
    count, rank = pattern.nnz, U.shape[1]
    if not count or not rank:
        return np.zeros(count)
    out = memory.empty(count, 1).ravel()
    indptr, indices = pattern.indptr.ravel(), pattern.indices.ravel()
    U, V = np.ascontiguousarray(U), np.ascontiguousarray(V)
    terms = count * (rank + 4)
    if _sample.pays(terms * 6e-9, indptr, indices, U, V, 0, 0, 0, out):

        def fill(start: int, stop: int) -> None:
            row = int(indptr.searchsorted(indptr.dtype.type(start), "right")) - 1
            _sample(indptr, indices, U, V, row, start, stop, out)

        run_ranges(fill, count, terms * 4e-10)
        return out
    rows, step = stored_rows(pattern), _TERMS_AT_ONCE // rank + 1
    for start in range(0, count, step):
        cells = slice(start, start + step)
        terms_of_cells = U[rows[cells]] * V[indices[cells]]
        out[cells] = sum_of_lanes(terms_of_cells[:, : rank & -4], 4) if rank >= 4 else 0.0
        for leftover in terms_of_cells[:, rank & -4 :].T:
            out[cells] += leftover
    return out + 0.0

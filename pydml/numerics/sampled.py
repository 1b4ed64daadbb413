"""Single cells of a dense product."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydml.runtime import memory
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import stored_rows
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import Dense, Sparse

_TERMS_AT_ONCE = 1 << 16


@kernel
def _sample(indptr: Any, indices: Any, U: Any, V: Any, row: int, start: int, stop: int, out: Any) -> None:
    """Stored cells start to stop, from `row` on. Four are summed side by side; past a row's last, that one again."""
    indices, out, rank = advance(indices, 0), advance(out, 0), U.shape[1]
    at = start
    while at < stop:
        while indptr[row + 1] <= at:
            row += 1
        u, last = advance(U, row * rank), min(indptr[row + 1], stop) - 1
        while at <= last:
            at1, at2, at3 = min(at + 1, last), min(at + 2, last), min(at + 3, last)
            v0, v1 = advance(V, indices[at] * rank), advance(V, indices[at1] * rank)
            v2, v3 = advance(V, indices[at2] * rank), advance(V, indices[at3] * rank)
            s0 = s1 = s2 = s3 = 0.0
            for j in range(rank):
                s0 += u[j] * v0[j]
                s1 += u[j] * v1[j]
                s2 += u[j] * v2[j]
                s3 += u[j] * v3[j]
            out[at], out[at1], out[at2], out[at3] = s0, s1, s2, s3
            at += 4
        at = last + 1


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
        # A running sum adds in the kernel's order, which also starts from +0.
        out[cells] = np.cumsum(U[rows[cells]] * V[indices[cells]], axis=1)[:, -1] + 0.0
    return out

"""Products whose left operand is stored dense but is mostly zero, such as an indicator matrix made by a comparison."""

from typing import Any

from pydml.numerics.products.pieces import MOST_PARTIAL_SUMS, add_up, power_of_two, replaces_scipy, spans
from pydml.runtime import memory
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import estimate_nonzeros, sparse
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import Dense

LEAST_MULTIPLICATIONS = 1 << 25
MOST_DENSITY = 0.07
_SECONDS_PER_CELL = 3e-9  # for SciPy, most of it in finding the non-zeros


@kernel
def _add_rows(P: Any, B: Any, out: Any, transposed: bool) -> None:
    """Adds P %*% B, or t(P) %*% B, to `out`."""
    width = B.shape[1]
    for row in range(P.shape[0]):
        for col in range(P.shape[1]):
            weight = P[row, col]
            if weight != 0.0:
                source = advance(B, (row if transposed else col) * width)
                target = advance(out, (col if transposed else row) * width)
                for j in range(width):
                    target[j] += weight * source[j]


def suits(A: Dense, B: Dense) -> bool:
    width = B.shape[1]
    if width < 16 or A.size * width < LEAST_MULTIPLICATIONS or not (A.flags.forc and B.flags.c_contiguous):
        return False
    if not A.flags.c_contiguous and A.shape[1] < 4 * A.shape[0]:  # partial sums would outweigh the work
        return False
    return estimate_nonzeros(A) < MOST_DENSITY * A.size


def multiply(A: Dense, B: Dense) -> Dense:
    (m, k), n = A.shape, B.shape[1]
    transposed = not A.flags.c_contiguous
    compiled = replaces_scipy(_add_rows, A.size * _SECONDS_PER_CELL, B, B, B, transposed)

    def fill(P: Dense, right: Dense, out: Dense) -> None:
        if compiled:
            out.fill(0.0)
            _add_rows(P, right, out, transposed)
        else:
            out[:] = (sparse(P).T if transposed else sparse(P)) @ right

    if transposed:
        pieces = spans(k, power_of_two(min(MOST_PARTIAL_SUMS, max(2, A.size >> 18), k / (2 * m))))
        return add_up(lambda inner, out: fill(A.T[inner], B[inner], out), pieces, m, n)
    out = memory.empty(m, n)
    run_ranges(lambda start, stop: fill(A[start:stop], B, out[start:stop]), m, 1e-9 * (A.size + out.size))
    return out

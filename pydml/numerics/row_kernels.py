"""Parts of the kernels that multiply rows of dense matrices."""

from typing import Any

from pydml.runtime.intrinsics import add_product, load_quad, prefetch, quad_of, quad_sum

ROWS_AHEAD = 16


def prefetch_row(D: Any, indices: Any, at: int, last: int, width: int, col: int, two_lines: bool) -> None:
    """Part of the row of D that a later stored cell of a sparse matrix picks, which the processor cannot guess."""
    start = indices[min(at + ROWS_AHEAD, last)] * width + col
    prefetch(D, start)
    if two_lines:
        prefetch(D, start + 8)


def four_dots(x0: Any, x1: Any, x2: Any, x3: Any, v: Any, length: int, cells_ahead: int) -> tuple[float, ...]:
    """Four rows times v, each added in four lanes, and then its last few terms in order."""
    s0 = s1 = s2 = s3 = quad_of(0.0)
    j = 0
    while j + 4 <= length:
        quad = load_quad(v, j)
        s0, s1 = add_product(s0, load_quad(x0, j), quad), add_product(s1, load_quad(x1, j), quad)
        s2, s3 = add_product(s2, load_quad(x2, j), quad), add_product(s3, load_quad(x3, j), quad)
        if cells_ahead:
            for row in (x0, x1, x2, x3):
                prefetch(row, j + cells_ahead)
        j += 4
    d0, d1, d2, d3 = quad_sum(s0), quad_sum(s1), quad_sum(s2), quad_sum(s3)
    while j < length:
        d0, d1, d2, d3 = d0 + x0[j] * v[j], d1 + x1[j] * v[j], d2 + x2[j] * v[j], d3 + x3[j] * v[j]
        j += 1
    return d0, d1, d2, d3

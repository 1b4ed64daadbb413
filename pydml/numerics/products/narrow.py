"""A large dense matrix times a narrow one. BLAS would spend longer on repacking the large one than on multiplying."""

from typing import Any

from pydml.numerics.layout import contiguous
from pydml.numerics.products.pieces import MOST_PARTIAL_SUMS, add_up, power_of_two, spans
from pydml.runtime import memory
from pydml.runtime.intrinsics import add_fused_product, advance, load_quad, prefetch, quad_of, store_quad
from pydml.runtime.kernels import kernel
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import Dense

LEAST_CELLS = 1 << 21  # the kernel rounds differently from BLAS, so size alone decides between them
WIDTHS = range(4, 25)
ROWS_IN_CHUNK = 32  # of a transposed matrix, which stay in the cache while their columns are read
LEAST_CELLS_AHEAD = 512

type Quads = tuple[Any, Any, Any]


def _loaded(row: Any, cols: tuple[int, int, int]) -> Quads:
    return load_quad(row, cols[0]), load_quad(row, cols[1]), load_quad(row, cols[2])


def _added(sums: Quads, cell: float, terms: Quads) -> Quads:
    factor = quad_of(cell)
    first, second = add_fused_product(sums[0], factor, terms[0]), add_fused_product(sums[1], factor, terms[1])
    return first, second, add_fused_product(sums[2], factor, terms[2])


def _store(row: Any, cols: tuple[int, int, int], sums: Quads, quads: int) -> None:
    store_quad(row, cols[0], sums[0])
    if quads > 1:
        store_quad(row, cols[1], sums[1])
    if quads > 2:
        store_quad(row, cols[2], sums[2])


def _tile(
    A: Any, down: int, along: int, count: int, later: Any, B: Any, width: int, C: Any, last: int, col: int, quads: int,
    adds: bool,
) -> None:  # fmt: skip
    """Four rows of C, in registers. Past its `last` row or its last column, the same cells are computed again."""
    cols = col, min(col + 4, width - 4), min(col + 8, width - 4)
    r1, r2, r3 = min(1, last), min(2, last), min(3, last)
    c1, c2, c3 = advance(C, r1 * width), advance(C, r2 * width), advance(C, r3 * width)
    s0 = s1 = s2 = s3 = quad_of(0.0), quad_of(0.0), quad_of(0.0)
    if adds:
        s0, s1, s2, s3 = _loaded(C, cols), _loaded(c1, cols), _loaded(c2, cols), _loaded(c3, cols)
    at = 0
    while at < count:
        prefetch(later, 4 * at)
        cells, terms = advance(A, at * along), _loaded(advance(B, at * width), cols)
        s0, s1 = _added(s0, cells[0], terms), _added(s1, cells[r1 * down], terms)
        s2, s3 = _added(s2, cells[r2 * down], terms), _added(s3, cells[r3 * down], terms)
        at += 1
    _store(C, cols, s0, quads)
    _store(c1, cols, s1, quads)
    _store(c2, cols, s2, quads)
    _store(c3, cols, s3, quads)


@kernel
def _multiply(A: Any, down: int, along: int, chunk: int, ahead: int, B: Any, C: Any) -> None:
    """C = A %*% B, where A has these strides. It is read `chunk` columns at a time, and fetched from start to end."""
    (inner, width), rows = B.shape, len(C)
    later, quads = advance(A, ahead), (width + 3) >> 2
    passes = (quads + 2) // 3
    for start in range(0, inner, max(1, chunk)):  # a step of 0 would raise
        count, right = min(chunk, inner - start), advance(B, start * width)
        for row in range(0, rows, 4):
            left, out, last = advance(A, row * down + start * along), advance(C, row * width), rows - 1 - row
            done = 0
            for number in range(passes):
                size = 3 if quads - done > 2 * (passes - number) else min(2, quads - done)
                if size == 3:
                    _tile(left, down, along, count, later, right, width, out, last, 4 * done, 3, start > 0)
                elif size == 2:
                    _tile(left, down, along, count, later, right, width, out, last, 4 * done, 2, start > 0)
                else:
                    _tile(left, down, along, count, later, right, width, out, last, 4 * done, 1, start > 0)
                done += size
            later = advance(later, min(4, last + 1) * count)


def suits(A: Dense, width: int) -> bool:
    rows, cols = A.shape
    if A.size < LEAST_CELLS or width not in WIDTHS or min(rows, cols) < 8:
        return False
    return rows >= 256 if A.flags.c_contiguous else A.flags.f_contiguous and cols >= 2 * rows


def multiply(A: Dense, B: Dense) -> Dense:
    (m, k), n, B = A.shape, B.shape[1], contiguous(B)
    if A.flags.c_contiguous:
        C, ahead = memory.empty(m, n), max(4 * k, LEAST_CELLS_AHEAD)
        run_ranges(lambda top, bottom: _multiply(A[top:bottom], k, 1, k, ahead, B, C[top:bottom]), m, 5e-10 * A.size)
        return C

    def fill(inner: slice, out: Dense) -> None:
        _multiply(A.T[inner], 1, m, ROWS_IN_CHUNK, ROWS_IN_CHUNK * m, B[inner], out)

    return add_up(fill, spans(k, power_of_two(min(MOST_PARTIAL_SUMS, A.size >> 19, k / (16 * n))), ROWS_IN_CHUNK), m, n)

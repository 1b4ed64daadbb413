"""Instructions that compute. Each returns whether it could.

Products, aggregates and the C library's functions call the loops of NumPy's own ufuncs, and so round as it does.
"""

from typing import Any

from pydml.builtins.products import MOST_CELLS_OF_TINY_PRODUCT
from pydml.builtins.random import NO_SEED
from pydml.execution.machine import instructions
from pydml.execution.machine.formulas import apply_to_cells, apply_to_numbers
from pydml.execution.machine.moving import copy_cells, size_in
from pydml.execution.machine.registers import (
    ADDRESS,
    CALL,
    COLS,
    KIND,
    LARGEST_WHOLE,
    MOST_CELLS,
    ROWS,
    SCRATCH,
    SIZE,
    SPARE,
    deliver,
    is_small_matrix,
    number_in,
    set_number,
)
from pydml.numerics.random import distributions, normal
from pydml.numerics.random.blocks import BLOCK
from pydml.numerics.random.congruential import after_doubles, first_state
from pydml.numerics.random.well import draw_first_seed
from pydml.numerics.reductions import block_rows, tile_rows
from pydml.runtime.intrinsics import advance, as_double, call_inner_loop, cells_at, double_of
from pydml.runtime.kernels import out_of_line
from pydml.runtime.values import BOOLEAN, INT, MATRIX

_LARGEST_OF_FINITE_PRODUCT = 1e150  # the builtin takes a second look at a result whose squares do not add up


def deliver_number(target: Any, kind: int, number: float) -> bool:
    """Booleans are 0 or 1, and ints are whole, with no negative zero."""
    if kind == INT and not abs(number) < LARGEST_WHOLE:
        return False
    set_number(
        target, kind, float(int(number)) if kind == INT else as_double(number != 0) if kind == BOOLEAN else number
    )
    return True


def _call_ufunc(state: Any, loop: Any, size: int, a: int, b: int, out: int, step: int) -> None:
    """`out` and the first operand have a stride of `step` bytes."""
    call = advance(state, CALL)
    call[0], call[1], call[2], call[3] = a, b, out, size
    call[4], call[5], call[6] = step, 8, step
    call_inner_loop(loop, call, advance(call, 3), advance(call, 4))


def _broadcast(rows: int, cols: int, other: Any) -> tuple[int, int]:
    """As numerics.cellwise.broadcast_shape, with no cells where that fails."""
    if other[ROWS] in (1, rows) and other[COLS] in (1, cols):
        return rows, cols
    if rows * cols == 1 or (cols == 1 and other[ROWS] == 1):
        return rows * other[ROWS], other[COLS]
    return 0, 0


def _repeated(operand: Any, rows: int, cols: int, scratch: int) -> int:
    """The address of an operand's cells, with a number or a vector repeated to fill the shape."""
    if operand[SIZE] == rows * cols:
        return operand[ADDRESS]
    down, along = operand[COLS] * (operand[ROWS] > 1), int(operand[COLS] > 1)
    copy_cells(rows, cols, operand[ADDRESS], down, along, scratch, cols, 1)
    return scratch


def apply(state: Any, target: Any, a: Any, b: Any, c: Any, settings: Any) -> bool:
    """An operation of fewer operands is given its first one again."""
    on_ints, on_others, for_numbers, for_cells = settings[0], settings[1], settings[2], settings[3]
    least_cells, operands, loop = settings[4], settings[5], advance(settings, 6)
    kinds, sizes = a[KIND] | b[KIND] | c[KIND], a[SIZE] * b[SIZE] * c[SIZE]
    if sizes == 1 and (kinds & MATRIX == 0 or least_cells > 1):
        number = apply_to_numbers(for_numbers, number_in(a), number_in(b), number_in(c))
        return deliver_number(target, MATRIX if kinds & MATRIX else on_ints if kinds == INT else on_others, number)
    rows, cols = _broadcast(a[ROWS], a[COLS], b)
    rows, cols = _broadcast(rows, cols, c)
    size = rows * cols
    if sizes == 0 or not 0 < size <= MOST_CELLS or (size < least_cells and loop[0] == 0):
        return False
    x = _repeated(a, rows, cols, state[SCRATCH])
    y = _repeated(b, rows, cols, state[SCRATCH + 1]) if operands > 1 else state[SPARE]
    z = _repeated(c, rows, cols, state[SCRATCH + 2]) if operands > 2 else state[SPARE]
    if size >= least_cells:
        apply_to_cells(for_cells, cells_at(x), cells_at(y), cells_at(z), cells_at(state[SPARE]), size)
    else:
        _call_ufunc(state, loop, size, x, y, z, 8)
    deliver(state, target, rows, cols)
    return True


def _as_factor(X: Any, transposed: int) -> tuple[int, int, int, int]:
    """Its rows and columns, and their strides in bytes."""
    return (X[COLS], X[ROWS], 8, 8 * X[COLS]) if transposed else (X[ROWS], X[COLS], 8 * X[COLS], 8)


def multiply(state: Any, target: Any, A: Any, B: Any, settings: Any) -> bool:
    m, k, a_down, a_along = _as_factor(A, settings[0])
    inner, n, b_down, b_along = _as_factor(B, settings[1])
    if not (is_small_matrix(A) and is_small_matrix(B) and k == inner):
        return False
    if m * n > MOST_CELLS or A[SIZE] + B[SIZE] + m * n > MOST_CELLS_OF_TINY_PRODUCT:
        return False
    out, call = cells_at(state[SPARE]), advance(state, CALL)
    if k == 1:  # the ufunc has only a slow loop for this
        for row in range(m):
            cell, cells, products = cells_at(A[ADDRESS])[row], cells_at(B[ADDRESS]), advance(out, row * n)
            for col in range(n):
                products[col] = cell * cells[col] + 0.0
    else:
        call[0], call[1], call[2] = A[ADDRESS], B[ADDRESS], state[SPARE]
        call[3], call[4], call[5], call[6] = 1, m, k, n
        call[7], call[8], call[9], call[10], call[11], call[12] = 0, 0, 0, a_down, a_along, b_down
        call[13], call[14], call[15] = b_along, 8 * n, 8
        call_inner_loop(advance(settings, 2), call, advance(call, 3), advance(call, 7))
    ordinary = 0
    for at in range(m * n):
        ordinary += abs(out[at]) < _LARGEST_OF_FINITE_PRODUCT
    if ordinary == m * n:
        deliver(state, target, m, n)
    return ordinary == m * n


@out_of_line
def _reduce_runs(state: Any, settings: Any, cells: int, count: int, run: int, width: int, out: int) -> int:
    """Combines each `run` of `count` items, where an item is `width` cells. Returns the number of results."""
    identity, loop, results = double_of(settings[2]), advance(settings, 3), 0
    while count > 0:
        length, totals = min(run, count), out + 8 * results * width
        for col in range(width):
            cells_at(totals)[col] = identity
        if width == 1:
            _call_ufunc(state, loop, length, totals, cells, totals, 0)
        else:
            for row in range(length):
                _call_ufunc(state, loop, width, totals, cells + 8 * row * width, totals, 8)
        cells, count, results = cells + 8 * length * width, count - length, results + 1
    return results


def reduce(state: Any, target: Any, X: Any, settings: Any) -> bool:
    """In the order that numerics.reductions lays down."""
    if not is_small_matrix(X):
        return False
    axis, rows, cols = settings[0], X[ROWS], X[COLS]
    height, width = rows if axis == instructions.ROWS else 1, cols if axis == instructions.COLUMNS else 1
    run = cols if axis == instructions.ROWS else block_rows(cols) if width > 1 else tile_rows(cols) * cols
    parts = _reduce_runs(state, settings, X[ADDRESS], X[SIZE] // width, run, width, state[SPARE])
    if parts > height:
        state[SCRATCH], state[SPARE] = state[SPARE], state[SCRATCH]
        _reduce_runs(state, settings, state[SCRATCH], parts, parts, width, state[SPARE])
    if settings[1]:
        out, terms = cells_at(state[SPARE]), X[SIZE] // (height * width)
        for at in range(height * width):
            out[at] /= terms
    deliver(state, target, height, width)
    return True


def draw(state: Any, target: Any, height: Any, width: Any, low: Any, high: Any, seed: Any, is_normal: int) -> bool:
    """Cells from a seed, as numerics.random.blocks draws a single block. The operands are numbers."""
    rows, cols = size_in(height), size_in(width)
    if not (0 < rows <= BLOCK and 0 < cols <= BLOCK and rows * cols <= MOST_CELLS and seed[KIND] == INT):
        return False
    if number_in(seed) == NO_SEED or low[SIZE] * high[SIZE] != 1 or not number_in(low) < number_in(high):
        return False
    out, stream = cells_at(state[SPARE]), first_state(draw_first_seed(advance(state, CALL), int(number_in(seed))))
    if is_normal:
        normal.draw_run(out, rows * cols, stream, 1, cells_at(state[SCRATCH]))
    else:
        span = number_in(high) - number_in(low)
        distributions.draw_run(out, rows * cols, after_doubles(stream, 1), number_in(low), span, 1.0)
    deliver(state, target, rows, cols)
    return True


def locate(state: Any, target: Any, X: Any, sign: int) -> bool:
    if not is_small_matrix(X):
        return False
    for row in range(X[ROWS]):
        cells, best = advance(cells_at(X[ADDRESS]), row * X[COLS]), 0
        for col in range(X[COLS]):
            if cells[col] != cells[col]:
                return False
            if sign * cells[col] >= sign * cells[best]:
                best = col
        cells_at(state[SPARE])[row] = best + 1
    deliver(state, target, X[ROWS], 1)
    return True

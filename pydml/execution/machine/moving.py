"""Instructions that move cells without changing them. Each returns whether it could."""

from typing import Any

from pydml.execution.machine.registers import (
    ADDRESS,
    ALONG,
    COLS,
    DOWN,
    KIND,
    LARGEST_WHOLE,
    MOST_CELLS,
    PRIVATE,
    ROWS,
    SIZE,
    SPARE,
    deliver,
    is_small_matrix,
    number_in,
    set_number,
)
from pydml.runtime.intrinsics import advance, cells_at
from pydml.runtime.kernels import out_of_line
from pydml.runtime.values import ABSENT, MATRIX, NUMBER


@out_of_line
def copy_cells(rows: int, cols: int, source: int, down: int, along: int, to: int, to_down: int, to_along: int) -> None:
    """Between two addresses, each with its strides in cells."""
    if cols == 1:
        rows, cols, along, to_along = cols, rows, down, to_down
    elif down == cols * along and to_down == cols * to_along:
        rows, cols = 1, rows * cols
    for row in range(rows):
        cells, out = advance(cells_at(source), row * down), advance(cells_at(to), row * to_down)
        if to_along == 1 and along == 1:
            for col in range(cols):
                out[col] = cells[col]
        elif to_along == 1 and along == 0:
            cell = cells[0]
            for col in range(cols):
                out[col] = cell
        else:
            for col in range(cols):
                out[col * to_along] = cells[col * along]


def _deliver_copy(state: Any, target: Any, rows: int, cols: int, source: int, down: int, along: int) -> bool:
    if not (0 < rows <= MOST_CELLS and 0 < cols <= MOST_CELLS and rows * cols <= MOST_CELLS):
        return False
    if rows * cols == 1:
        set_number(target, MATRIX, cells_at(source)[0])
    else:
        copy_cells(rows, cols, source, down, along, state[SPARE], cols, 1)
        deliver(state, target, rows, cols)
    return True


def move(state: Any, target: Any, value: Any) -> bool:
    if value[KIND] == ABSENT:
        target[KIND], target[ROWS], target[SIZE], target[ADDRESS] = ABSENT, -1, 0, 0
        return True
    if value[SIZE] == 1:
        set_number(target, value[KIND], number_in(value))
        return True
    return value[SIZE] > 0 and _deliver_copy(state, target, value[ROWS], value[COLS], value[ADDRESS], value[COLS], 1)


def transpose(state: Any, target: Any, X: Any) -> bool:
    return X[KIND] == MATRIX and _deliver_copy(state, target, X[COLS], X[ROWS], X[ADDRESS], X[ALONG], X[DOWN])


def size_in(register: Any) -> int:
    """A size or a subscript, or else 0, which will serve as neither."""
    return int(number_in(register)) if register[SIZE] == 1 and abs(number_in(register)) < LARGEST_WHOLE else 0


def shape(state: Any, target: Any, data: Any, height: Any, width: Any) -> bool:
    rows, cols, stride = size_in(height), size_in(width), int(data[KIND] == MATRIX)
    fits = data[KIND] & NUMBER != 0 or (is_small_matrix(data) and data[SIZE] == rows * cols)
    return fits and _deliver_copy(state, target, rows, cols, data[ADDRESS], cols * stride, stride)


def bind(state: Any, target: Any, A: Any, B: Any, axis: int) -> bool:
    if not (is_small_matrix(A) and is_small_matrix(B)) or A[SIZE] + B[SIZE] > MOST_CELLS:
        return False
    if A[ROWS] != B[ROWS] if axis else A[COLS] != B[COLS]:
        return False
    cols, second = A[COLS] + axis * B[COLS], A[COLS] if axis else A[SIZE]
    copy_cells(A[ROWS], A[COLS], A[ADDRESS], A[COLS], 1, state[SPARE], cols, 1)
    copy_cells(B[ROWS], B[COLS], B[ADDRESS], B[COLS], 1, state[SPARE] + 8 * second, cols, 1)
    deliver(state, target, (A[SIZE] + B[SIZE]) // cols, cols)
    return True


def _extent(first: Any, last: Any, length: int) -> tuple[int, int]:
    """The 0-based start and the length, which is 0 if the subscript is wrong."""
    if first[KIND] == ABSENT:
        return 0, length
    low = size_in(first)
    high = low if last[KIND] == ABSENT else size_in(last)
    return low - 1, high - low + 1 if 1 <= low <= high <= length else 0


def part_of(X: Any, row: Any, last_row: Any, col: Any, last_col: Any) -> tuple[int, int, int]:
    """Its rows, its columns and its address. It is empty if there is no such part."""
    top, rows = _extent(row, last_row, X[ROWS])
    left, cols = _extent(col, last_col, X[COLS])
    return rows if X[KIND] == MATRIX else 0, cols, X[ADDRESS] + 8 * (top * X[DOWN] + left * X[ALONG])


def index(state: Any, target: Any, X: Any, rows: int, cols: int, address: int) -> bool:
    return _deliver_copy(state, target, rows, cols, address, X[DOWN], X[ALONG])


def update(X: Any, value: Any, rows: int, cols: int, address: int) -> bool:
    stride = int(value[KIND] == MATRIX)
    fits = value[KIND] & NUMBER != 0 or (is_small_matrix(value) and value[ROWS] == rows and value[COLS] == cols)
    if not (fits and X[PRIVATE] and 0 < rows * cols <= MOST_CELLS):
        return False
    if rows * cols == 1:
        cells_at(address)[0] = number_in(value)
    else:
        copy_cells(rows, cols, value[ADDRESS], cols * stride, stride, address, X[DOWN], X[ALONG])
    return True

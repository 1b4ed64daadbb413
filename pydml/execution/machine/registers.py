"""The machine's registers, as its kernel and as Python see them.

Each has a buffer of its own, for a number or a small matrix. It may instead point into an array that Python keeps, or
only stand for an object of Python's.
"""

import ctypes
from struct import Struct
from typing import Any

import numpy as np
from numpy import ndarray

from pydml.runtime.intrinsics import DATA_WORD, cells_at
from pydml.runtime.values import ABSENT, BOOLEAN, DOUBLE, INT, MATRIX, Kind, Value

MOST_CELLS = 1 << 13
LARGEST_WHOLE = 1 << 52  # below this, doubles do the arithmetic of ints exactly

# SIZE is 0 unless the cells are few and lie row after row. PRIVATE says that nothing else can reach them.
KIND, ROWS, COLS, SIZE, ADDRESS, DOWN, ALONG, PRIVATE, BUFFER = range(9)
FIELDS = 9
OPAQUE, RANGE = 0, ABSENT << 1  # kinds, beside those of numbers and dense matrices
LEFT, CURRENT, STRIDE = ROWS, COLS, DOWN  # the fields of a range

# The state of the machine as a whole. It ends in room for the arguments of a ufunc's loop, or the state of a generator.
PLACE, BALANCE, FUEL, SPARE, SCRATCH = range(5)
SCRATCH_BUFFERS = 3
CALL = SCRATCH + SCRATCH_BUFFERS
_STATE_WORDS = CALL + 40

_BUFFER_CELLS = MOST_CELLS + 40  # so that the buffers begin in different sets of the processor's cache
_write_fields, _read_fields = Struct(f"{BUFFER}q").pack_into, Struct(f"{FIELDS}q").unpack_from
_NUMBERS: dict[type, Kind] = {bool: BOOLEAN, int: INT, float: DOUBLE}
_word_at = ctypes.c_int64.from_address


def number_in(register: Any) -> Any:
    return cells_at(register[ADDRESS])[0]


def is_small_matrix(register: Any) -> Any:
    return register[KIND] == MATRIX and register[SIZE] > 0


def _holds(register: Any, kind: Kind, rows: int, cols: int) -> None:
    register[KIND], register[ROWS], register[COLS], register[SIZE] = kind, rows, cols, rows * cols
    register[ADDRESS], register[DOWN], register[ALONG], register[PRIVATE] = register[BUFFER], cols, 1, 1


def set_number(register: Any, kind: Kind, number: float) -> None:
    cells_at(register[BUFFER])[0] = number
    _holds(register, kind, 1, 1)


def deliver(state: Any, register: Any, rows: int, cols: int) -> None:
    """Makes the spare buffer, where a result has been written, the register's."""
    register[BUFFER], state[SPARE] = state[SPARE], register[BUFFER]
    _holds(register, MATRIX, rows, cols)


class Registers:
    def __init__(self, count: int) -> None:
        self._heap = np.empty((count + 1 + SCRATCH_BUFFERS) * _BUFFER_CELLS)
        self._base = self._heap.ctypes.data
        buffers = self._base + 8 * np.arange(0, len(self._heap), _BUFFER_CELLS)
        self.table, self.state = np.zeros((count, FIELDS), np.int64), np.zeros(_STATE_WORDS, np.int64)
        self.table[:, BUFFER], self.state[SPARE:CALL] = buffers[:count], buffers[count:]
        self._cells: Any = self._heap.data
        self._words = self.table.reshape(-1).data
        self.objects: dict[int, Value] = {}

    def field(self, register: int, field: int) -> int:
        return self._words[register * FIELDS + field]

    def share(self, register: int) -> None:
        self._words[register * FIELDS + PRIVATE] = False

    def fetch(self, register: int) -> Value:
        kind, rows, cols, size, address, _, _, _, buffer = _read_fields(self._words, 8 * FIELDS * register)
        if address != buffer:
            return None if kind == ABSENT else self.objects[register]
        at = (buffer - self._base) >> 3
        if kind == MATRIX:
            return self._heap[at : at + size].reshape(rows, cols).copy()
        number = self._cells[at]
        return number if kind == DOUBLE else int(number) if kind == INT else bool(number)

    def store(self, register: int, value: Value, private: bool = False) -> None:
        words, offset = self._words, 8 * FIELDS * register
        if type(value) is ndarray:
            is_small = value.size <= MOST_CELLS
            if is_small and not private and not value.flags.c_contiguous:
                value, private = value.copy(), True
            size = value.size if is_small and value.flags.c_contiguous else 0
            address, (down, along) = _word_at(id(value) + 8 * DATA_WORD).value, value.strides
            _write_fields(words, offset, MATRIX, *value.shape, size, address, down >> 3, along >> 3, private)
        elif (kind := _NUMBERS.get(type(value))) and (kind != INT or abs(value) < LARGEST_WHOLE):
            buffer = words[register * FIELDS + BUFFER]
            self._cells[(buffer - self._base) >> 3] = value
            _write_fields(words, offset, kind, 1, 1, 1, buffer, 1, 1, False)
        else:
            rows, cols = getattr(value, "shape", (-1, -1))
            _write_fields(words, offset, ABSENT if value is None else OPAQUE, rows, cols, 0, 0, 0, 0, private)
        self.objects[register] = value

    def store_range(self, register: int, first: int, stride: int, turns: int) -> None:
        _write_fields(self._words, 8 * FIELDS * register, RANGE, turns, first, 0, 0, stride, 0, False)

"""Operations that kernels need and Python lacks. Each works on NumPy arrays here, and on one value when compiled."""

import ctypes
from typing import Any

import numpy as np

DATA_WORD = object.__basicsize__ // 8  # where NumPy's C interface keeps an array's address, in words from its start


def select(test: Any, yes: Any, no: Any) -> Any:
    """A choice without a branch, so that loops around it vectorise."""
    return np.where(test, yes, no)


def as_double(value: Any) -> Any:
    return np.asarray(value, np.float64)


def bits_of(value: Any) -> Any:
    """The 64 bits of a double, as an int."""
    return np.asarray(value, np.float64).view(np.int64)


def double_of(bits: Any) -> Any:
    return np.asarray(bits, np.int64).view(np.float64)


def advance(cells: Any, offset: int) -> Any:
    """The cells from `offset` on, of a pointer or a 1-D array. Indexing the result skips the test for negatives."""
    return cells[offset:]


def prefetch(cells: Any, offset: int) -> None:
    """Starts to bring a cell into the cache. It need not exist."""


def call_address(address: int) -> int:
    """Calls the C function `int64 f(void)`."""
    return int(ctypes.CFUNCTYPE(ctypes.c_int64)(address)())


def cells_at(address: int) -> Any:
    """A pointer to the doubles there."""
    return ctypes.cast(address, ctypes.POINTER(ctypes.c_double))


def call_inner_loop(loop: Any, arrays: Any, sizes: Any, strides: Any) -> None:
    """Calls the loop of a ufunc. Each argument is a run of words, and `loop` is what inner_loops.inner_loop gives."""
    function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(int(loop[0]))
    function(arrays.ctypes.data, sizes.ctypes.data, strides.ctypes.data, int(loop[1]))


def maximum(a: Any, b: Any) -> Any:
    """NaN wins. A loop that keeps a running maximum with it vectorises."""
    return np.maximum(a, b)


def minimum(a: Any, b: Any) -> Any:
    return np.minimum(a, b)


def sum_by_eights(cells: Any, count: int) -> float:
    """The sum of a positive multiple of eight cells: in eight running totals, which are then added in pairs."""
    return float(sum_of_lanes(cells[:count], 8))


def sum_of_lanes(cells: Any, lanes: int) -> Any:
    """Along the last axis, in the order of the function above."""
    totals = np.add.accumulate(np.reshape(cells, (*np.shape(cells)[:-1], -1, lanes)), -2)[..., -1, :]
    while totals.shape[-1] > 1:
        totals = totals[..., ::2] + totals[..., 1::2]
    return totals[..., 0]


def load_quad(cells: Any, offset: int) -> Any:
    """Four cells, which a kernel keeps in one vector register."""
    return cells[offset : offset + 4].copy()


def store_quad(cells: Any, offset: int, quad: Any) -> None:
    cells[offset : offset + 4] = quad


def quad_of(value: float) -> Any:
    return np.full(4, value)


def add_product(total: Any, a: Any, b: Any) -> Any:
    """For quads. It rounds twice."""
    return total + a * b


def add_fused_product(total: Any, a: Any, b: Any) -> Any:
    """The same, but a kernel rounds once if the processor can. So it is only for kernels that always run compiled."""
    return total + a * b


def quad_sum(quad: Any) -> float:
    return float(sum_of_lanes(quad, 4))


def quotient(a: int, b: int) -> int:
    """Cut towards zero. The caller makes sure that it exists."""
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def add_overflows(a: int, b: int) -> bool:
    return not -(2**63) <= a + b < 2**63


def subtract_overflows(a: int, b: int) -> bool:
    return not -(2**63) <= a - b < 2**63


def multiply_overflows(a: int, b: int) -> bool:
    return not -(2**63) <= a * b < 2**63

"""Allocating dense matrices: refusing what cannot fit, and reusing large buffers."""

import os
import sys
import threading
from functools import cache

import numpy as np

from pydml.runtime.errors import DMLError
from pydml.runtime.values import Dense

SMALLEST_POOLED_CELLS = 1 << 14
LARGEST_POOLED_CELLS = 1 << 24
MOST_IDLE_CELLS = 1 << 24
MOST_POOLED_BUFFERS = 96

_CELLS_PER_LINE = 8

_pool: list[Dense] = []
_pool_lock = threading.Lock()


@cache
def machine_bytes() -> int:
    """The machine's memory, where the system tells it."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 1 << 42


def require_room(rows: int, cols: int, size: float | None = None) -> None:
    """Refuses a matrix of `size` bytes (by default, a dense one) that this machine could never hold."""
    size = 8.0 * rows * cols if size is None else size
    if size > machine_bytes():
        raise DMLError(
            f"a {rows} x {cols} matrix needs {size / 1e9:,.1f} GB, and this machine has {machine_bytes() / 1e9:.1f} GB",
            hint="with --cluster, a large matrix is kept in blocks that can spill to disk or spread over machines",
        )


def zeros(rows: int, cols: int) -> Dense:
    require_room(rows, cols)
    return np.zeros((rows, cols))


def empty(rows: int, cols: int) -> Dense:
    """An uninitialised C-ordered matrix. Large ones reuse a buffer, since fresh pages cost more than most kernels."""
    cells = rows * cols
    if cells < SMALLEST_POOLED_CELLS:
        return np.empty((rows, cols))
    if cells > LARGEST_POOLED_CELLS:
        require_room(rows, cols)
        release_buffers()
        return np.empty((rows, cols))
    with _pool_lock:
        buffer = _take(cells + _CELLS_PER_LINE)
    start = -buffer.ctypes.data // 8 % _CELLS_PER_LINE  # a vector that straddles two cache lines loads slowly
    return buffer[start : start + cells].reshape(rows, cols)


def release_buffers() -> None:
    with _pool_lock:
        _pool.clear()


def _references(pool: list[Dense], at: int) -> int:
    return sys.getrefcount(pool[at])


# Every view holds its buffer, so a buffer with no more references than this is out of the program's reach.
_UNUSED = _references([np.empty(0)], 0)


def _take(cells: int) -> Dense:
    for at in range(len(_pool) - 1, -1, -1):  # the last one used is the likeliest to be in the CPU's cache
        if cells <= _pool[at].size <= cells + cells // 4 and _references(_pool, at) == _UNUSED:
            _pool.append(_pool.pop(at))
            return _pool[-1]
    idle = cells
    for at in range(len(_pool) - 1, -1, -1):
        if _references(_pool, at) == _UNUSED:
            idle += _pool[at].size
            if idle > MOST_IDLE_CELLS:
                del _pool[at]
    del _pool[:-MOST_POOLED_BUFFERS]
    _pool.append(np.empty(cells))
    return _pool[-1]


def is_whole_buffer(X: Dense) -> bool:
    """Whether X came from `empty`, or is as good as that: it keeps little more memory alive than its own."""
    base = X.base
    return type(base) is np.ndarray and X.flags.carray and base.size <= X.size + X.size // 4

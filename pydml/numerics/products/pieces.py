"""Cutting a product into pieces, and adding up their results."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from pydml.runtime import memory
from pydml.runtime.kernels import Kernel
from pydml.runtime.matrices import csr
from pydml.runtime.session import current_session
from pydml.runtime.threads import LEAST_SECONDS_TO_SHARE, run_tasks
from pydml.runtime.values import Dense, Sparse

MOST_PARTIAL_SUMS = 32
MOST_CELLS_OF_PARTIAL_SUMS = 1 << 22  # held at once
ABSENT = np.empty(0)  # stands for an optional argument of a kernel


def flat(X: Dense | None) -> Dense:
    return ABSENT if X is None else X.ravel()


@cache
def _scipy_fuses() -> bool:
    """Whether SciPy was built to multiply and add with one rounding, as on ARM. Kernels round twice."""
    return bool((csr([[1.0, 1 + 2.0**-30]]) @ np.array([-1.0, 1 - 2.0**-30]))[0])


def replaces_scipy(kernel: Kernel, seconds: float, *args: Any) -> bool:
    """Whether to use a kernel that adds its terms in the same order as SciPy, which would take about `seconds`."""
    return seconds >= 1e-3 if _scipy_fuses() else kernel.pays(seconds, *args)


def power_of_two(at_most: float) -> int:
    """The greatest power of two within the bound, or 1. So many pieces divide evenly over most machines."""
    return 1 << max(0, int(at_most).bit_length() - 1)


def spans(length: int, parts: int, multiple: int = 1) -> list[slice]:
    """Nearly equal slices that cover range(length), each starting at a multiple of `multiple`."""
    starts = sorted({length * part // parts // multiple * multiple for part in range(parts)})
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], length], strict=True)]


def weighted_spans(running_total: np.ndarray, parts: int) -> list[slice]:
    """Slices of nearly equal weight that cover all items, where running_total[i] is the weight before item i."""
    length = len(running_total) - 1
    if parts == 1:
        return [slice(0, length)]
    shares = (np.arange(parts) * (running_total[-1] / parts)).astype(running_total.dtype)
    starts = sorted(set(np.searchsorted(running_total[:-1], shares).tolist()) - {length} | {0})
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], length], strict=True)]


def shares(seconds: float) -> int:
    """Into how many pieces to cut work whose result does not depend on the cuts."""
    threads = 1 if seconds < LEAST_SECONDS_TO_SHARE else current_session().threads
    spare = min(4, int(seconds / 4e-3)) if threads > 1 else 1  # they even out a slow core
    return threads * max(1, spare, int(seconds / 0.25))  # Ctrl-C gets through between pieces


def rows_of(S: Sparse, rows: slice) -> Sparse:
    return S if rows.stop - rows.start == S.shape[0] else S[rows]


def add_up(fill: Callable[[slice, Dense], object], pieces: list[slice], rows: int, cols: int) -> Dense:
    """The sum, in order, of the rows x cols matrices that fill(piece, out) writes."""

    def term(piece: slice) -> Dense:
        fill(piece, out := memory.empty(rows, cols))
        return out

    def terms(some: list[slice]) -> list[Dense]:
        return run_tasks(lambda at: term(some[at]), len(some))

    at_once = max(current_session().threads, MOST_CELLS_OF_PARTIAL_SUMS // max(1, rows * cols))
    total, *others = terms(pieces[:at_once])
    for start in range(at_once, len(pieces) + at_once, at_once):
        while others:
            total += others.pop(0)
        others = terms(pieces[start : start + at_once])
    return total


def mirror(out: Dense) -> None:
    """Copies the upper triangle of a square matrix onto the lower, in tiles that stay in the cache."""
    tiles = spans(len(out), len(out) // 256 + 1)

    def copy_band(at: int) -> None:
        band = tiles[at]
        corner = out[band, band]
        np.copyto(corner, corner.T, where=np.tri(len(corner), k=-1, dtype=bool))
        for tile in tiles[at + 1 :]:
            out[tile, band] = out[band, tile].T

    run_tasks(copy_band, len(tiles))


def arrays_of(S: Sparse) -> tuple[np.ndarray, np.ndarray, Dense]:
    """The three arrays of CSR, as kernels take them."""
    return S.indptr.ravel(), S.indices.ravel(), S.data.ravel()

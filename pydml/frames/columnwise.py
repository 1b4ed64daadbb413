"""Doing the same job on every column of a frame."""

from collections.abc import Callable, Sequence

from pydml.runtime.errors import DMLError
from pydml.runtime.threads import run_ranges, run_tasks

LEAST_ROWS_TO_SHARE = 10_000  # in shorter columns the time goes to Python, where threads only wait for each other
CELLS_PER_TILE = 1 << 16
LEAST_ROWS_PER_TILE = 4096


def numbered_names(cols: int) -> list[str]:
    return [f"C{number}" for number in range(1, cols + 1)]


def given_names(names: Sequence[str]) -> Sequence[str] | None:
    """None for C1, C2 ..., which are no names but follow the columns' positions."""
    return None if list(names) == numbered_names(len(names)) else names


def each_column[T](task: Callable[[int], T], names: Sequence[str], rows: int) -> list[T]:
    """[task(0), task(1) ...], on several threads if the columns are long. An error names its column."""

    def named(at: int) -> T:
        try:
            return task(at)
        except DMLError as error:
            raise in_column(error, names, at) from None

    return run_tasks(named, len(names), None if rows >= LEAST_ROWS_TO_SHARE else 1)


def in_column(error: DMLError, names: Sequence[str], at: int) -> DMLError:
    if error.location is not None:  # from a DML function, which has said where
        return error
    name = "" if names[at] == f"C{at + 1}" else f" ({names[at]})"
    return DMLError(f"column {at + 1}{name}: {error.message}", hint=error.hint)


def in_tiles(copy: Callable[[slice], None], rows: int, cols: int) -> None:
    """Calls `copy` on runs of rows short enough to stay in the cache while one column after another is written."""
    step = max(LEAST_ROWS_PER_TILE, CELLS_PER_TILE // max(cols, 1))
    if rows <= step:
        copy(slice(0, rows))
        return

    def run(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            copy(slice(first, min(first + step, stop)))

    run_ranges(run, rows, 4e-9 * rows * cols if rows >= LEAST_ROWS_TO_SHARE else 0)

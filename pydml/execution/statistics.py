"""-stats: where a run's time went, by DML line and by operation."""

import sys
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np

from pydml.builtins import control, partial_products, products
from pydml.builtins.registry import record_of
from pydml.execution.linking import Hooks
from pydml.execution.tracebacks import site_of
from pydml.execution.wrapping import WrappingHooks
from pydml.runtime.errors import Location

WIDEST_LABEL = 90

# The optimizer's own operations, by what the script says.
_WRITTEN_AS = {
    "total": "sum",
    "average": "mean",
    "largest": "max",
    "larger": "max",
    "smallest": "min",
    "smaller": "min",
    "natural_log": "log",
    "negate": "-",
    "select_cells": "ifelse",
    "grow_rows": "rbind",
    "grow_columns": "cbind",
    **dict.fromkeys(("index", "index_copy", "cell", "column", "columns_of"), "indexing"),
    **dict.fromkeys(("update", "replaced"), "left-indexing"),
}


@dataclass
class Tally:
    seconds: float = 0.0
    calls: int = 0
    largest_bytes: int = 0

    def add(self, seconds: float, calls: int, size: int) -> None:
        self.seconds += seconds
        self.calls += calls
        self.largest_bytes = max(self.largest_bytes, size)


class _Nested(threading.local):
    seconds = 0.0  # of the operations that have finished inside the one now running, as they do in eval


class Statistics(WrappingHooks):
    def __init__(self, inner: Hooks | None = None) -> None:
        super().__init__(inner)
        self._tallies: dict[tuple[str, Any], Tally] = {}
        self._lock = threading.Lock()
        self._nested = _Nested()
        self._untimed: dict[Any, Any] = {}
        self._started = perf_counter()

    def operation(self, function: Any) -> Any:
        inner = super().operation(function)
        if function is control.stand_in:  # it is handed another operation, whose declaration it looks up
            return lambda operation, *args, **kwargs: inner(self._untimed.get(operation, operation), *args, **kwargs)
        name = _operation_name(function)
        if name is None:
            return inner
        timed = self._timed(name, inner)
        self._untimed[timed] = inner
        return timed

    def region(self, description: Any) -> Any:
        return self._timed("fused kernel", super().region(description), may_decline=True)

    def loop(self, description: Any, sites: tuple[int, ...]) -> Any:
        loop = super().loop(description, sites)
        finish = self._timed("compiled loop", loop.finish, may_decline=True)
        return SimpleNamespace(enter=loop.enter, due=loop.due, finish=finish)

    def _timed(self, name: str, function: Any, may_decline: bool = False) -> Any:
        def timed(*args: Any, **kwargs: Any) -> Any:
            earlier, self._nested.seconds = self._nested.seconds, 0.0
            result, start = None, perf_counter()
            try:
                result = function(*args, **kwargs)
                return result
            finally:
                seconds = perf_counter() - start
                own, self._nested.seconds = seconds - self._nested.seconds, earlier + seconds
                if (result is not None or not may_decline) and (site := site_of(sys._getframe(1))):
                    with self._lock:
                        self._tallies.setdefault((name, site[0]), Tally()).add(own, 1, _bytes_in(result))

        return timed

    def report(self, most: int) -> str:
        summary = f"Total time: {perf_counter() - self._started:.3f} s"
        if peak := _peak_bytes():
            summary += f"\nPeak memory: {_size_text(peak)}"
        lines = self._table("Heaviest lines", most, lambda _, at: f"{at.file}:{at.line}  {at.text.strip()}")
        return "\n\n".join([summary, lines, self._table("Heaviest operations", most, lambda name, _: name)])

    def _table(self, title: str, most: int, label_of: Callable[[str, Location], str]) -> str:
        totals: dict[Hashable, Tally] = {}
        with self._lock:
            for (name, place), tally in self._tallies.items():
                total = totals.setdefault(label_of(name, Location(*place)), Tally())
                total.add(tally.seconds, tally.calls, tally.largest_bytes)
        heaviest = sorted(totals.items(), key=lambda entry: -entry[1].seconds)[:most]
        rows = [
            f"{t.seconds:9.3f} {t.calls:11,} {_size_text(t.largest_bytes):>15}  {label:.{WIDEST_LABEL}}"
            for label, t in heaviest
        ]
        return "\n".join([title, f"{'seconds':>9} {'calls':>11} {'largest result':>15}", *rows])


def _operation_name(function: Any) -> str | None:
    """None for what is only the compiler's bookkeeping."""
    try:
        record = record_of(function)
    except KeyError:
        return None
    if function.__module__ == control.__name__:
        return None
    if function.__module__ in (products.__name__, partial_products.__name__):
        return "%*%"
    return record.name if record.names else _WRITTEN_AS.get(record.name, record.name.replace("_", " "))


def _bytes_in(value: Any) -> int:
    if type(value) is np.ndarray:
        return value.nbytes
    if type(value) is tuple or type(value) is list:
        return sum(map(_bytes_in, value))
    if hasattr(value, "indptr"):
        return _bytes_in([value.data, value.indices, value.indptr])
    return 0


def _size_text(size: int) -> str:
    for unit, name in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if size >= unit:
            return f"{size / unit:.1f} {name}"
    return f"{size} B" if size else "-"


def _peak_bytes() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

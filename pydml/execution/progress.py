"""A progress bar for the outermost counted loop. A thread of its own draws it, so the loop pays next to nothing."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import length_hint
from time import monotonic
from types import SimpleNamespace
from typing import Any, TextIO

from pydml.execution.linking import Hooks
from pydml.execution.wrapping import WrappingHooks

SECONDS_BEFORE_SHOWING = 2.0
SECONDS_BETWEEN_DRAWINGS = 0.2
BAR_WIDTH = 30
_ERASE = "\r\x1b[K"


class _Loop:
    def __init__(self, values: Any, finished: Callable[[], int]) -> None:
        self.values = values
        self.finished = finished
        self.left_python_at: int | None = None  # a loop that is compiled whole does not say how far it has got
        self.started = monotonic()

    def text(self) -> str:
        total, done, seconds = len(self.values), self.finished(), monotonic() - self.started
        if done == self.left_python_at:
            return f"running {total:,} iterations as native code  {_clock(seconds)}"
        filled = BAR_WIDTH * done // total
        left = f", {_clock(seconds * (total - done) / done)} left" if done else ""
        bar = "#" * filled + "-" * (BAR_WIDTH - filled)
        return f"{100 * done // total:3}% [{bar}] {done:,}/{total:,}  {_clock(seconds)}{left}"


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


class Progress(WrappingHooks):
    """A context, inside which the bar is drawn on `terminal`."""

    def __init__(self, terminal: TextIO, inner: Hooks | None = None) -> None:
        super().__init__(inner)
        self._terminal = terminal
        self._loop: _Loop | None = None
        self._visible = False
        self._lock = threading.RLock()
        self._stopped = threading.Event()

    def __enter__(self) -> Progress:
        threading.Thread(target=self._keep_drawing, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        with self._lock:
            self._loop = None
            self._erase()

    def beneath(self, write: Callable[[str], object]) -> Callable[[str], None]:
        """A `write` whose text does not land on the bar."""

        def write_above(text: str) -> None:
            with self._lock:
                self._erase()
                write(text)

        return write_above

    def outer_loop(self, values: Iterable[Any]) -> Iterable[Any]:
        values = super().outer_loop(values)
        return self._followed(values) if self._loop is None and isinstance(values, Sequence) and values else values

    def _followed(self, values: Sequence[Any]) -> Iterator[Any]:
        remaining = iter(values)
        with self._showing(_Loop(values, lambda: max(0, len(values) - length_hint(remaining) - 1))):
            yield from remaining

    def operation(self, function: Any) -> Any:
        inner = super().operation(function)
        if inner is not function or getattr(function, "__name__", None) != "run_parfor":
            return inner

        def run_parfor(iterate: Any, values: Sequence[Any], *shared: Any) -> Any:
            if self._loop is not None or not values:
                return inner(iterate, values, *shared)
            chunks: list[int] = []

            def iterate_and_count(chunk: Sequence[Any], *sums: Any) -> Any:
                results = iterate(chunk, *sums)
                chunks.append(len(chunk))
                return results

            with self._showing(_Loop(values, lambda: sum(chunks))):
                return inner(iterate_and_count, values, *shared)

        return run_parfor

    def loop(self, description: Any, sites: tuple[int, ...]) -> Any:
        inner = super().loop(description, sites)

        def finish(inputs: Any, owned: Any, steps: Any, *position: Any) -> Any:
            shown = self._loop
            if shown is None or not position or position[0] is not shown.values:
                return inner.finish(inputs, owned, steps, *position)
            shown.left_python_at = shown.finished()
            results = inner.finish(inputs, owned, steps, *position)
            shown.left_python_at = None
            return results

        return SimpleNamespace(enter=inner.enter, due=inner.due, finish=finish)

    @contextmanager
    def _showing(self, loop: _Loop) -> Iterator[None]:
        self._loop = loop
        try:
            yield
        finally:
            with self._lock:
                self._loop = None
                self._erase()

    def _keep_drawing(self) -> None:
        while not self._stopped.wait(SECONDS_BETWEEN_DRAWINGS):
            self.draw()

    def draw(self) -> None:
        with self._lock:
            if (loop := self._loop) and monotonic() - loop.started >= SECONDS_BEFORE_SHOWING:
                self._visible = True
                self._send(_ERASE + loop.text()[: self._columns() - 1])

    def _columns(self) -> int:
        try:
            return os.get_terminal_size(self._terminal.fileno()).columns or 80
        except OSError:
            return 80

    def _erase(self) -> None:
        if self._visible:
            self._visible = False
            self._send(_ERASE)

    def _send(self, text: str) -> None:
        self._terminal.write(text)
        self._terminal.flush()

"""Running the iterations of a parfor on the pool's threads.

The iterations are cut into chunks by their number alone. Output, seeds, sums and errors all go by chunk, in order, so
nothing that a program shows depends on the number of threads.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from itertools import count
from time import perf_counter
from typing import Any

from pydml.builtins.control import zeros_like
from pydml.builtins.operators import add
from pydml.runtime.blas import single_threaded
from pydml.runtime.matrices import is_dense
from pydml.runtime.session import Session, active_session, current_session
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Value, is_matrix

MOST_CHUNKS = 64
MOST_CHUNKS_WITH_SUMS = 16
SECONDS_PER_STRETCH = 0.2
MOST_SLEEPS_PER_SECOND = 12_000

writing = threading.Lock()


def _times_slept() -> int:
    """How often this thread has waited, where the system counts that."""
    if sys.platform != "linux":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def chunks_of(values: Sequence[Any], with_sums: bool) -> list[Sequence[Any]]:
    length = len(values)
    parts = min(length, MOST_CHUNKS_WITH_SUMS if with_sums else MOST_CHUNKS)
    return [values[length * part // parts : length * (part + 1) // parts] for part in range(parts)]


class _Chunks:
    def __init__(
        self, iterate: Callable[..., tuple[Value, ...]], values: Sequence[Any], sums: tuple[Value, ...]
    ) -> None:
        self._values = chunks_of(values, bool(sums))
        self.count = len(self._values)
        self.sums = sums
        self.last_wanted = self.count
        self.failures: dict[int, Exception] = {}
        self._tickets = count()
        self._iterate = iterate
        self._session = current_session()
        self._seed = self._session.next_seed() if self._session.is_seeded else None
        self._lock = threading.Lock()
        self._delivered = 0
        self._printed: list[list[str]] = [[] for _ in range(self.count)]
        self._finished: dict[int, tuple[Value, ...]] = {}

    def run_while_it_pays(self, caller: int) -> None:
        """Takes chunks until there are none. Threads that do little but hand each other the GIL are slower than one,
        so a helper leaves if it keeps being put to sleep.
        """
        strikes = 0
        while strikes < 2 and (number := next(self._tickets)) <= min(self.last_wanted, self.count - 1):
            started, sleeps = perf_counter(), _times_slept()
            try:
                self.run(number)
            except Exception as failure:
                self.failures[number] = failure
            crowded = _times_slept() - sleeps > MOST_SLEEPS_PER_SECOND * (perf_counter() - started) + 8
            strikes = strikes + 1 if crowded and threading.get_ident() != caller else 0

    def run(self, number: int, threads: int = 1) -> None:
        def write(text: str) -> None:
            with self._lock:
                (self._session.write if number == self._delivered else self._printed[number].append)(text)

        token = active_session.set(Session(write, None if self._seed is None else self._seed + number, threads))
        try:
            sums = self._run_until_abandoned(number, self._values[number])
        except Exception:
            self.last_wanted = min(self.last_wanted, number)
            raise
        except BaseException:
            self.last_wanted = -1
            raise
        finally:
            active_session.reset(token)
        if number > self.last_wanted:
            return
        with self._lock:
            self._finished[number] = sums
            self._deliver()

    def _run_until_abandoned(self, number: int, values: Sequence[Any]) -> tuple[Value, ...]:
        """In short stretches, so that it ends soon after an earlier chunk has failed."""
        sums, length = tuple(map(zeros_like, self.sums)), 1
        while values and number <= self.last_wanted:
            started = perf_counter()
            sums, values = self._iterate(values[:length], *sums), values[length:]
            length *= 8 if perf_counter() - started < SECONDS_PER_STRETCH / 8 else 1
        return sums

    def _deliver(self) -> None:
        while self._delivered in self._finished:
            self.sums = tuple(map(add, self.sums, self._finished.pop(self._delivered), strict=True))
            self._delivered += 1
            if self._delivered < self.count and self._printed[self._delivered]:
                self._session.write("".join(self._printed[self._delivered]))
                self._printed[self._delivered].clear()


def run_parfor(
    iterate: Callable[..., tuple[Value, ...]],
    values: Sequence[Any],
    written: tuple[Value, ...],
    sums: tuple[Value, ...],
    remote: bool = False,
) -> tuple[Value, ...]:
    """`iterate(values, *zeros)` runs some iterations, and returns what they added to each of `sums`.

    `remote` matters only to a cluster, which puts a function of its own in this one's place.
    """
    chunks, threads = _Chunks(iterate, values, sums), current_session().threads
    if threads == 1 or chunks.count == 1 or any(is_matrix(X) and not is_dense(X) for X in written):
        for number in range(chunks.count):
            chunks.run(number, threads)
    else:
        caller = threading.get_ident()
        try:
            with single_threaded():
                run_tasks(lambda _: chunks.run_while_it_pays(caller), min(threads, chunks.count), threads)
        finally:
            chunks.last_wanted = -1
        if chunks.failures:
            raise chunks.failures[min(chunks.failures)]
    return chunks.sums

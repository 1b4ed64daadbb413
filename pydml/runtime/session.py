"""What one run of a program carries with it: where it prints, its random seeds and its threads."""

import os
import sys
from collections.abc import Callable
from contextvars import ContextVar

from pydml.runtime.errors import DMLError

_MASK = 2**64 - 1


def default_threads() -> int:
    if setting := os.environ.get("PYDML_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise DMLError(f"PYDML_THREADS must be a positive whole number, not {setting!r}")
        return int(setting)
    return os.process_cpu_count() or 1


def _write_to_stdout(text: str) -> None:
    sys.stdout.write(text)


def scramble(state: int) -> int:
    """SplitMix64's finaliser: nearby states give unrelated results."""
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9 & _MASK
    state = (state ^ (state >> 27)) * 0x94D049BB133111EB & _MASK
    return state ^ (state >> 31)


class Session:
    __slots__ = ("_seed", "_threads", "write")

    def __init__(
        self, write: Callable[[str], object] | None = None, seed: int | None = None, threads: int | None = None
    ) -> None:
        self.write = write or _write_to_stdout
        self._seed = None if seed is None else scramble(seed & _MASK)
        self._threads = threads

    @property
    def threads(self) -> int:
        """How many threads an operation may use. It is 1 inside a parallel loop."""
        return self._threads or default_threads()

    @property
    def is_seeded(self) -> bool:
        return self._seed is not None

    def next_seed(self) -> int:
        """A 63-bit seed for one unseeded draw: from the system, or from the run's own seed if it has one."""
        if self._seed is None:
            return int.from_bytes(os.urandom(8)) >> 1
        self._seed = (self._seed + 0x9E3779B97F4A7C15) & _MASK
        return scramble(self._seed) >> 1


active_session: ContextVar[Session] = ContextVar("session", default=Session())  # noqa: B039 - unseeded, so stateless
current_session = active_session.get

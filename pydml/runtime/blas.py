"""Keeping BLAS to one thread, so that our own pool has the processors to itself."""

from __future__ import annotations

import os
import threading
from functools import cache
from typing import Any

_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def prepare_process(threads: int) -> None:
    """For a process that only runs DML, before it imports NumPy: BLAS starts no threads of its own."""
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _SingleThreaded:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _libraries().limit(limits=1)
            self._users += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_single_threaded = _SingleThreaded()


def single_threaded() -> _SingleThreaded:
    """A context in which BLAS uses only the calling thread. It nests, and any number of threads may be inside."""
    return _single_threaded

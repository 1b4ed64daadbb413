"""How many threads BLAS uses: one, so that our own pool has the processors, except during a large factorization.

Idle BLAS threads spin, and its rounding varies with their number, so products are divided over our own pool instead.
This module is imported before NumPy is.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NamedTuple

from pydml.runtime.session import current_session

_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_OPENBLAS_NAMES = [f"{prefix}openblas_%s_num_threads{suffix}" for prefix in ("scipy_", "") for suffix in ("64_", "")]
_GETTERS_AND_SETTERS = [
    *[(name % "get", name % "set") for name in _OPENBLAS_NAMES],
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
]


class _Library(NamedTuple):
    path: str
    get_threads: Callable[[], int]
    set_threads: Callable[[int], object]


def _library(controller: Any) -> _Library:
    # Where we can, we call the library itself: threadpoolctl's setter may heed only one thread, or affect only one.
    for getter, setter in _GETTERS_AND_SETTERS:
        if hasattr(controller.dynlib, setter):
            return _Library(controller.filepath, getattr(controller.dynlib, getter), getattr(controller.dynlib, setter))
    return _Library(controller.filepath, controller.get_num_threads, controller.set_num_threads)


@cache
def _libraries(with_scipy: bool) -> list[_Library]:
    """The BLAS libraries in this process. SciPy brings its own, so they are looked for again once it is loaded."""
    from threadpoolctl import ThreadpoolController

    return [_library(controller) for controller in ThreadpoolController().select(user_api="blas").lib_controllers]


class _Setting:
    """The process-wide thread count: the least that anyone now asks for, or else what it was before."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.requests: list[int] = []
        self.starts_at_one = False
        self._before: dict[str, tuple[_Library, int]] = {}
        self._applied: tuple[int, bool] | None = None

    def update(self) -> None:
        if not self.requests or (self.starts_at_one and 1 in self.requests):
            self._restore()
        elif (wanted := (min(self.requests), "scipy.linalg._fblas" in sys.modules)) != self._applied:
            self._applied = wanted
            for library in _libraries(wanted[1]):
                self._before.setdefault(library.path, (library, library.get_threads()))
                library.set_threads(wanted[0])

    def _restore(self) -> None:
        self._applied = None
        while self._before:
            library, threads = self._before.popitem()[1]
            library.set_threads(threads)


_setting = _Setting()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_setting, "lock", threading.Lock()))


class _Request:
    def __init__(self, threads: int) -> None:
        self._threads = threads

    def __enter__(self) -> None:
        try:
            with _setting.lock:
                _setting.requests.append(self._threads)
                _setting.update()
        except BaseException:  # Ctrl-C while the libraries are being looked for
            self.__exit__()
            raise

    def __exit__(self, *failure: object) -> None:
        with _setting.lock:
            if self._threads in _setting.requests:
                _setting.requests.remove(self._threads)
            _setting.update()


_ONE_THREAD = _Request(1)
_NO_CHANGE = nullcontext()


def prepare_process(threads: int) -> None:
    """For a process that only runs DML: BLAS starts no threads. It does nothing once NumPy is imported."""
    if "numpy" in sys.modules:
        return
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    _setting.starts_at_one = True
    if threads > 1:  # those that a factorization starts go to sleep after 2^20 cycles, not 2^28
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")


def single_threaded() -> AbstractContextManager[None]:
    """A context in which BLAS uses only the calling thread. It nests, and any number of threads may be inside."""
    return _NO_CHANGE if _setting.starts_at_one and not _setting.requests else _ONE_THREAD


def session_threads() -> AbstractContextManager[None]:
    """A context in which LAPACK may use the session's threads, at the price of rounding that varies with their number.

    Import scipy.linalg before entering it.
    """
    threads = current_session().threads
    return single_threaded() if threads == 1 else _Request(threads)

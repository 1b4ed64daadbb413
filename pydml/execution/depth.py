"""Room for deep recursion, for as long as DML is being compiled or run."""

import sys
import threading

DEEPEST_CALLS = 12_000


class _DeepRecursion:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._usual = 0

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._usual = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._usual, DEEPEST_CALLS))

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                sys.setrecursionlimit(self._usual)


deep_recursion = _DeepRecursion()

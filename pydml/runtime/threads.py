"""One pool of threads, shared by kernels and parallel loops."""

import os
import threading
from collections.abc import Callable
from contextvars import copy_context
from itertools import count
from queue import SimpleQueue
from typing import Any

from pydml.runtime.session import current_session

LEAST_SECONDS_TO_SHARE = 3e-4  # waking another thread takes a sixth to a half of this, more the longer it has slept


class _Invitation:
    """An offer of work to the pool. Whoever takes its lock first wins, so nobody waits for a worker busy elsewhere."""

    __slots__ = ("_context", "_job", "_taken")

    def __init__(self, job: Callable[[], None]) -> None:
        self._job = job
        self._context = copy_context()  # carries the session and np.errstate
        self._taken = threading.Lock()

    def accept(self) -> None:
        if self._taken.acquire(blocking=False):
            self._context.run(self._job)
            self._taken.release()

    def close(self) -> None:
        """Waits for the worker, if one came, and lets go of the job: its buffers are reused only once unreferenced."""
        self._taken.acquire()
        del self._job


_invitations: SimpleQueue[_Invitation] = SimpleQueue()
_workers: list[threading.Thread] = []
_hiring = threading.Lock()


def _forget_workers() -> None:
    global _invitations, _hiring
    _invitations, _hiring = SimpleQueue(), threading.Lock()
    _workers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)


def _work() -> None:
    while True:
        _invitations.get().accept()


def _hire(wanted: int) -> None:
    with _hiring:
        while len(_workers) < wanted:
            _workers.append(threading.Thread(target=_work, name="pydml", daemon=True))
            _workers[-1].start()


def run_tasks(task: Callable[[int], Any], tasks: int, threads: int | None = None) -> list[Any]:
    """[task(0), task(1) ...], computed by this thread and the pool. The earliest task to fail raises its error."""
    helpers = min(threads or current_session().threads, tasks) - 1
    if helpers <= 0:
        return [task(number) for number in range(tasks)]
    if len(_workers) < helpers:
        _hire(helpers)
    results: list[Any] = [None] * tasks
    failures: dict[int, BaseException] = {}
    tickets = count()

    def drain() -> None:
        while not failures and (number := next(tickets)) < tasks:
            try:
                results[number] = task(number)
            except BaseException as failure:
                failures[number] = failure

    invitations = [_Invitation(drain) for _ in range(helpers)]
    try:
        for invitation in invitations:
            _invitations.put(invitation)
        drain()
        for failure in failures.copy().values():
            if not isinstance(failure, Exception):
                raise failure
        for invitation in invitations:
            invitation.close()
    except BaseException as interruption:
        failures[-1] = interruption
        raise
    if failures:
        raise failures[min(failures)]
    return results


def run_ranges(task: Callable[[int, int], Any], length: int, seconds: float) -> None:
    """Calls task(start, stop) on ranges that cover range(length), in parallel if `seconds` of work repay that.

    The ranges depend on the thread count, so no result may depend on them: reduce over fixed blocks instead.
    """
    threads = 1 if seconds < LEAST_SECONDS_TO_SHARE else current_session().threads
    if threads == 1 and seconds < 0.25:
        task(0, length)
        return
    # More parts than threads even out a slow core, and let Ctrl-C through in between.
    parts = min(length, threads * max(1, min(4, int(seconds / 4e-3)), int(seconds / 0.25)))
    run_tasks(lambda part: task(length * part // parts, length * (part + 1) // parts), parts, threads)

"""Running tasks on Dask's workers. This is the only module that knows how a task is sent and its result fetched."""

import sys
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from types import FrameType, TracebackType
from typing import Any, Protocol
from uuid import uuid4

import numpy as np

from pydml.execution.tracebacks import SITES, located
from pydml.runtime.errors import CallSite, DMLError, Location
from pydml.runtime.memory import release_buffers
from pydml.runtime.session import Session, active_session

type Handle = Any  # stands for the result of a task, and can be an argument of another
type Origin = tuple[Location | None, list[CallSite]]

MEMORY_SHARE_FOR_POOLING = 0.4  # Dask starts to spill at 0.6
MOST_STEPS_AHEAD = 100  # or a loop that fetches nothing would queue all its turns at once

_WORKER_SESSION = Session(threads=1)  # Dask runs a task on each of a worker's threads


class Workers(Protocol):
    def start(self, function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> list[Handle]:
        """Starts function(*arguments) for each of `calls`, and does not wait. Nothing may change an argument later."""

    def fetch(self, handles: Sequence[Handle]) -> list[Any]:
        """Waits for the results, which the caller must not change."""


def _origin() -> Origin:
    """The DML that this thread is running, as an error would give it."""
    frame: FrameType | None = sys._getframe()
    trace = None
    while frame:
        if SITES in frame.f_globals:
            trace = TracebackType(trace, frame, frame.f_lasti, frame.f_lineno)
        frame = frame.f_back
    error = located(DMLError("").with_traceback(trace))
    return error.location, error.calls


class _Job:
    """A function whose errors name the line that asked for it, though the program may have moved on by then."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._origin = _origin()

    def __call__(self, *args: Any) -> Any:
        token = active_session.set(_WORKER_SESSION)
        try:
            with np.errstate(all="ignore"):
                return self._function(*args)
        except OSError as failure:
            error = DMLError(f"a worker cannot use {failure.filename or 'a file'}: {failure.strerror or failure}")
        except Exception as failure:
            error = located(failure)
        finally:
            active_session.reset(token)
        error.location, error.calls = error.location or self._origin[0], error.calls + self._origin[1]
        raise error.with_traceback(None)


class _DaskJob(_Job):
    def __call__(self, *args: Any) -> Any:
        """The pool of buffers holds on to results, so a worker that may have to spill them must not keep one."""
        from distributed import get_worker

        result, worker = super().__call__(*args), get_worker()
        limit = worker.memory_manager.memory_limit
        if limit and worker.monitor.get_process_memory() > MEMORY_SHARE_FOR_POOLING * limit:
            release_buffers()
        return result


def _finished(_: Any) -> None:
    """A task to wait for in place of one whose result is too large to fetch."""


class DaskWorkers:
    """All that a task needs is in its graph, and nothing is scattered, so Dask can compute any lost block again."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self._steps_ahead = 0
        warnings.filterwarnings("ignore", "Sending large graph", UserWarning)

    def start(self, function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> list[Handle]:
        from dask.task_spec import Task

        # Dask learns how long tasks take by the first part of their names.
        name = f"{getattr(getattr(function, 'func', function), '__name__', 'task').strip('_')}-{uuid4().hex}"
        job = _DaskJob(function)
        graph = {(name, number): Task((name, number), job, *args) for number, args in enumerate(calls)}
        if self.client.status != "running":
            raise _lost_cluster()
        futures = list(self.client.get(graph, list(graph), sync=False)) if graph else []
        self._steps_ahead += 1
        if self._steps_ahead >= MOST_STEPS_AHEAD:
            self._steps_ahead = 0
            self.fetch(self.start(_finished, [[future] for future in futures]))
        return futures

    def fetch(self, handles: Sequence[Handle]) -> list[Any]:
        from distributed import KilledWorker

        self._steps_ahead = 0
        try:
            for future in handles:  # in order, so that the error is always that of the first block to have one
                if future.status != "finished" and (error := future.exception()):
                    raise error
            return list(self.client.gather(list(handles), direct=self.client.cluster is not None or None))
        except KilledWorker:
            hint = "they may have run out of memory: give them more, or lower the memory budget for smaller blocks"
            raise DMLError("several workers died while computing the same block", hint=hint) from None
        except CancelledError, OSError:
            raise _lost_cluster() from None


def _lost_cluster() -> DMLError:
    return DMLError("the connection to the cluster was lost, and its matrices with it")


class InlineWorkers:
    """Runs each task at once in this thread, so a handle is the result itself. It serves to test the executors."""

    def start(self, function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> list[Handle]:
        job = _Job(function)
        return [job(*args) for args in calls]

    def fetch(self, handles: Sequence[Handle]) -> list[Any]:
        return list(handles)

"""Starting a cluster on this machine, or joining one. Either lasts as long as the process, and its results with it."""

import atexit
import logging
import math
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

from pydml.runtime.errors import DMLError
from pydml.runtime.session import current_session

LOOPBACK = "127.0.0.1"
SECONDS_TO_CONNECT = 3
SECONDS_TO_WAIT_FOR_WORKERS = 10
SHARE_OF_FREE_MEMORY = 0.25

# With no dashboard to show them, these would only take time from the tasks.
_NO_DIAGNOSTICS = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.disk": False,
    "distributed.admin.tick.interval": "500ms",
}

_clients: dict[str, Any] = {}
_connecting = threading.Lock()


def _distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise DMLError("a cluster needs Dask, which is not installed", hint="install pydml's extra `dask`") from None
    return distributed


def local_client(workers: int, memory_limit: Any = "auto", processes: bool = True) -> Any:
    """A client of new workers with one thread each. Nothing listens beyond loopback, and there is no dashboard."""
    distributed = _distributed()
    import dask

    with dask.config.set(_NO_DIAGNOSTICS), _interrupts_held_back():
        cluster = distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=processes,
            memory_limit=memory_limit,
            host=LOOPBACK,
            protocol="tcp://",
            dashboard_address=f"{LOOPBACK}:0",  # the scheduler always has an HTTP port, for its health
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
    return distributed.Client(cluster, set_as_default=False)


@contextmanager
def _interrupts_held_back() -> Iterator[None]:
    """Ctrl-C reaches every process of the terminal, but it is the driver that ends the workers.

    The threads and processes that start in this context never get the signal.
    """
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would let the signal through again
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def close(client: Any) -> None:
    """Closes a client, and the workers that were started for it."""
    cluster = client.cluster
    client.close()
    if cluster is not None:
        cluster.close()


def _joined(address: str) -> Any:
    hint = 'give "local", or the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786'
    try:
        return _distributed().Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except OSError:
        raise DMLError(f"cannot reach a Dask scheduler at {address}", hint=hint) from None
    except (ValueError, TypeError, RuntimeError) as failure:
        raise DMLError(f"cannot use {address!r} as the address of a Dask scheduler: {failure}", hint=hint) from None


def capacity(client: Any) -> tuple[float, int]:
    """The least memory that a worker has for each of its threads, and the threads of all the workers."""
    if client.status != "running":
        raise DMLError("the Dask client is closed")
    try:
        if not client.nthreads():
            client.wait_for_workers(1, timeout=SECONDS_TO_WAIT_FOR_WORKERS)
    except TimeoutError:
        address = client.scheduler.address
        raise DMLError(f"the scheduler at {address} has no workers", hint=f"start one: dask worker {address}") from None
    workers = client.scheduler_info()["workers"].values()
    memory = min(((worker["memory_limit"] or math.inf) / worker["nthreads"] for worker in workers), default=math.inf)
    return memory, max(1, sum(client.nthreads().values()))


def client_for(cluster: Any, threads: int | None = None) -> Any:
    if not isinstance(cluster, str):
        if not isinstance(cluster, _distributed().Client):
            raise DMLError(f'a cluster is "local", an address or a distributed.Client, not {type(cluster).__name__}')
        return cluster
    with _connecting:
        if cluster not in _clients or _clients[cluster].status != "running":
            workers = threads or current_session().threads
            _clients[cluster] = local_client(workers) if cluster == "local" else _joined(cluster)
            atexit.register(close, _clients[cluster])
        return _clients[cluster]


def budget_in_bytes(budget: int | float | str | None) -> int:
    _distributed()
    import psutil
    from dask.utils import parse_bytes
    from distributed.system import MEMORY_LIMIT

    if budget is None:
        return int(SHARE_OF_FREE_MEMORY * min(psutil.virtual_memory().available, MEMORY_LIMIT))
    try:
        size = parse_bytes(budget) if any(map(str.isdigit, str(budget))) else 0
    except ValueError, OverflowError, AttributeError:
        size = 0
    if size < 8:
        raise DMLError(f"the memory budget must be a size such as 256MB or 2GB, not {budget!r}")
    return int(size)

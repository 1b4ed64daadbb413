"""Matrices that are larger than a budget, as blocks of rows on a Dask cluster. docs/scaling.md is the manual."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydml.distributed.backend import Backend
from pydml.distributed.blocked import Limits
from pydml.distributed.cluster import Cluster
from pydml.distributed.connection import budget_in_bytes, capacity, client_for
from pydml.distributed.workers import DaskWorkers, InlineWorkers

TINY = Limits(budget=32, block=16, collectable=math.inf, small=0, most_blocks=3)


@contextmanager
def connect(cluster: Any, memory_budget: int | str | None = None, threads: int | None = None) -> Iterator[Backend]:
    """`cluster` is the address of a scheduler, a distributed.Client, or "local" for a worker to each of `threads`."""
    budget, client = budget_in_bytes(memory_budget), client_for(cluster, threads)
    yield Backend(Cluster(DaskWorkers(client), Limits.within(budget, *capacity(client))))


def tiny_blocks(client: Any = None, limits: Limits = TINY) -> Backend:
    """For tests: every matrix of more than four cells is in up to three blocks, and any can be collected.

    Run a script with `Program(..., hooks=tiny_blocks().hooks)`. Without a client, tasks run at once in this thread.
    """
    return Backend(Cluster(InlineWorkers() if client is None else DaskWorkers(client), limits))

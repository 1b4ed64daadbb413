"""Whether a call from Python runs on a Dask cluster. Nothing here imports Dask unless it does."""

import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple


class Placement(NamedTuple):
    cluster: Any = None  # a Client, an address or "local"
    memory_budget: int | str | None = None

    def or_environment(self) -> Placement:
        return self if self.cluster is not None else self._replace(cluster=os.environ.get("PYDML_CLUSTER") or None)

    def given(self, values: Iterable[Any]) -> Placement:
        """A Dask array brings its cluster with it. If there is no Client, it is computed like any other array."""
        if self.cluster is None and (distributed := sys.modules.get("distributed")) and any(map(is_dask_array, values)):
            try:
                return self._replace(cluster=distributed.Client.current())
            except ValueError:
                pass
        return self

    def connect(self, threads: int | None = None) -> AbstractContextManager[Any]:
        from pydml.distributed import connect

        return connect(self.cluster, self.memory_budget or os.environ.get("PYDML_MEMORY_BUDGET") or None, threads)


def is_dask_array(value: Any) -> bool:
    arrays = sys.modules.get("dask.array")
    return arrays is not None and isinstance(value, arrays.Array)

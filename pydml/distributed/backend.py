"""What the command line and the Python API use of a cluster."""

from functools import partial, update_wrapper
from typing import Any

from pydml.builtins.registry import record_of
from pydml.distributed import parfor
from pydml.distributed.blocked import Blocked
from pydml.distributed.cluster import Cluster
from pydml.distributed.dispatch import apply
from pydml.distributed.executors.plumbing import INDIFFERENT
from pydml.distributed.regions import BlockedRegion
from pydml.execution import parallel
from pydml.execution.linking import Hooks
from pydml.runtime.values import DMLList, Value


class ClusterHooks(Hooks):
    """Compiled loops need nothing: they decline any matrix that is not a local array."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def operation(self, function: Any) -> Any:
        if function is parallel.run_parfor:
            return update_wrapper(partial(parfor.run_parfor, self._cluster), function)
        try:
            record_of(function)
        except KeyError:  # one of the compiler's helpers, which reads no cells
            return function
        if function in INDIFFERENT:
            return function
        return update_wrapper(partial(apply, self._cluster, function), function)

    def region(self, description: Any) -> Any:
        return BlockedRegion(self._cluster, description)


class Backend:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.hooks = ClusterHooks(cluster)

    def place(self, value: Value) -> Value:
        """A local input as a program should get it: on the workers, if it is a matrix over the budget."""
        return self.cluster.placed(value)

    def from_dask(self, array: Any) -> Value:
        from pydml.distributed.dask_arrays import from_dask

        return from_dask(self.cluster, array)

    def export(self, value: Value) -> Any:
        """The value with each blocked matrix as a Dask array, or as a local matrix if it is within the budget."""
        if type(value) is DMLList:
            return DMLList(map(self.export, value), value.names)
        if type(value) is Blocked and type(value := self.cluster.delivered(value)) is Blocked:
            from pydml.distributed.dask_arrays import to_dask

            return to_dask(value)
        return value

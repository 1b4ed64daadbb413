"""Fused regions on blocks. A region is divided into passes where it uses an aggregate over all the rows."""

from functools import partial
from itertools import repeat
from operator import getitem
from typing import Any

from pydml.distributed.blocked import Blocked, Shape, blocked, dense_bytes, is_by_columns
from pydml.distributed.cluster import Cluster
from pydml.distributed.dispatch import apply, stays_local
from pydml.distributed.executors.aggregates import closed, for_blocks, reduction_of
from pydml.execution.fusion_plan import Step, result_shapes
from pydml.execution.linking import find_object
from pydml.execution.regions import region_for
from pydml.runtime.values import MATRIX, NUMBER, Value, is_matrix, kind_of


def _on_block(description: Any, *inputs: Value) -> Any:
    """The outputs of a region, or the only one. Where its kernels decline, the steps run one by one."""
    _, steps, outputs = description
    results = region_for(description)(inputs, ())
    if results is None:
        values = list(inputs)
        last_uses = {operand: number for number, step in enumerate(steps) for operand in step[2]}
        for number, (module, name, operands, *_) in enumerate(steps):
            values.append(find_object(module, name)(*[values[operand] for operand in operands]))
            for operand in operands:
                if last_uses[operand] == number and operand not in outputs:
                    values[operand] = None
        results = [values[output] for output in outputs]
    return results[0] if len(outputs) == 1 else tuple(results)


class _Run:
    """One run of a region, whose steps on matrices of `rows` rows go to the workers."""

    def __init__(self, cluster: Cluster, steps: dict[int, Step], shapes: list[Shape | None], rows: int) -> None:
        self._cluster = cluster
        self._steps = steps
        self._shapes = shapes
        self._rows = rows

    def _is_split(self, value: int) -> bool:
        return (shape := self._shapes[value]) is not None and shape[0] == self._rows

    def _function(self, value: int) -> Any:
        return find_object(self._steps[value].module, self._steps[value].name)

    def outputs(self, inputs: tuple[Value, ...], outputs: tuple[int, ...]) -> list[Value]:
        """Each round runs the steps on small values here, and then as many others as one pass over the blocks can."""
        known, waiting = dict(enumerate(inputs)), dict(self._steps)
        while waiting:
            members: list[int] = []
            for value, step in list(waiting.items()):
                if not any(map(self._is_split, step.operands)):
                    if all(operand in known for operand in step.operands):
                        known[value] = apply(self._cluster, self._function(value), *map(known.get, step.operands))
                        del waiting[value]
                elif all(x in known or (x in members and self._is_split(x)) for x in step.operands):
                    members.append(value)
                    del waiting[value]
            needed = {*outputs, *(operand for step in waiting.values() for operand in step.operands)}
            if wanted := [value for value in members if value in needed]:
                known.update(self._pass(members, wanted, known))
        return [known[output] for output in outputs]

    def _described(self, inputs: list[int], members: list[int], wanted: list[int]) -> Any:
        number = {value: at for at, value in enumerate(inputs + members)}
        steps = []
        for value in members:
            step = self._steps[value]
            if step.averages and not self._is_split(value):
                step = step._replace(name=for_blocks(self._reduction(value)).__name__, averages=False)
            steps.append(tuple(step._replace(operands=tuple(number[operand] for operand in step.operands))))
        return len(inputs), tuple(steps), tuple(number[value] for value in wanted)

    def _reduction(self, value: int) -> Any:
        return reduction_of(self._function(value))

    def _pass(self, members: list[int], wanted: list[int], known: dict[int, Value]) -> dict[int, Value]:
        cluster, shapes = self._cluster, [shape or (1, 1) for shape in self._shapes]
        inputs = sorted({operand for value in members for operand in self._steps[value].operands} - set(members))
        operands, split = [known[value] for value in inputs], list(map(self._is_split, inputs))
        divided = [known[value] for value in inputs if self._is_split(value)]
        bounds = cluster.bounds_for(divided, self._rows, max(shapes[value][1] for value in members))
        work = partial(_on_block, self._described(inputs, members, wanted))
        done = cluster.map(work, *cluster.arguments(operands, split, bounds, "a cell-wise operation"))
        columns = [done] if len(wanted) == 1 else [cluster.map(getitem, done, repeat(at)) for at in range(len(wanted))]
        del done  # so that the workers need not keep the outputs twice
        results: dict[int, Value] = {}
        for value, parts in zip(wanted, columns, strict=True):
            if self._is_split(value):
                results[value] = blocked(parts, bounds, shapes[value][1])
            else:
                reduction = self._reduction(value)
                combined = cluster.combined(reduction.combine, parts, dense_bytes(shapes[value]))
                results[value] = closed(reduction, combined, shapes[self._steps[value].operands[0]])
        return results


class BlockedRegion:
    def __init__(self, cluster: Cluster, description: Any) -> None:
        self._cluster = cluster
        self._local = region_for(description)
        count, steps, self._outputs = description
        self._steps = {value: Step(*step) for value, step in enumerate(steps, count)}

    def __call__(self, inputs: tuple[Value, ...], donors: tuple[tuple[int, bool], ...]) -> list[Value] | None:
        """As a local region: the outputs, or None to have the operations run one by one."""
        cluster = self._cluster
        if stays_local.get():
            return self._local(inputs, donors)
        if (collected := cluster.collected_if_small(inputs)) is not inputs:
            inputs, donors = collected, ()  # a collected matrix is shared, so none is overwritten
        held = [x for x in inputs if type(x) is Blocked]
        given = [x.shape if is_matrix(x) else None for x in inputs]
        if not held:
            tallest, widest = (max((shape[axis] for shape in given if shape), default=0) for axis in (0, 1))
            if not cluster.is_large((tallest, widest)):
                return self._local(inputs, donors)
        if not all(kind_of(x) & (NUMBER | MATRIX) for x in inputs) or any(map(is_by_columns, held)):
            return None
        if (shapes := result_shapes(tuple(self._steps.values()), given)) is None:
            return None
        largest = max(filter(None, shapes), key=dense_bytes)
        if not held and (not cluster.is_large(largest) or largest in given):
            return self._local(inputs, donors)
        if largest[0] == 1 or any(X.shape[0] not in (1, largest[0]) for X in held):
            return None
        results = _Run(cluster, self._steps, shapes, largest[0]).outputs(inputs, self._outputs)
        return [cluster.placed(result) for result in results]

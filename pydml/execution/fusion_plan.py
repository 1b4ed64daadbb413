"""Divides a region's steps into kernels, once the shapes of its inputs are known."""

from __future__ import annotations

from typing import NamedTuple

from pydml.numerics.cellwise import Shape, broadcast_shape


class Step(NamedTuple):
    """One operation of a region. Operands are numbered: the region's inputs, and then the steps."""

    module: str
    name: str
    operands: tuple[int, ...]
    formula: str  # for an aggregate, the name of the ufunc that combines cells
    least_cells: int = 0
    axis: str | None = None
    averages: bool = False


class Group(NamedTuple):
    """Steps that share one pass over `shape`. Without a shape, it is one step, which its own builtin runs."""

    level: int
    shape: Shape | None
    members: list[int]


def result_shapes(steps: tuple[Step, ...], inputs: list[Shape | None]) -> list[Shape | None] | None:
    """The shape of every value, where a scalar has none. None if a step would fail, or a matrix is empty."""
    shapes = list(inputs)
    for step in steps:
        matrices = [shape for operand in step.operands if (shape := shapes[operand])]
        result = matrices[0] if matrices else None
        for other in matrices[1:]:
            if (result := broadcast_shape(result, other)) is None:  # type: ignore[arg-type]
                return None
        if result and step.axis:
            result = {"all": None, "rows": (result[0], 1), "columns": (1, result[1])}[step.axis]
        shapes.append(result)
    return None if any(shape and 0 in shape for shape in shapes) else shapes


def groups_of(steps: tuple[Step, ...], shapes: list[Shape | None]) -> list[Group]:
    """In the order in which they run. A column of values, one to a row, stays in the pass that works on those rows."""
    first = len(shapes) - len(steps)
    homes: dict[int, tuple[int, Shape | None]] = {}
    groups: dict[tuple[int, object], Group] = {}
    for value, step in enumerate(steps, first):
        shape = shapes[step.operands[0]] if step.axis else shapes[value]
        if shape and shape[0] * shape[1] < step.least_cells:
            shape = None
        made_here = [operand for operand in step.operands if operand >= first]
        at_hand = [x for x in made_here if homes[x][1] and steps[x - first].axis in (None, "rows")]
        if shape and shape[1] == 1 and not step.axis:
            wider = [homes[x] for x in at_hand if shapes[x] == shape]
            shape = max(wider)[1] if wider else shape
        level = max((homes[x][0] + (x not in at_hand or homes[x][1] != shape) for x in made_here), default=0)
        homes[value] = level, shape
        groups.setdefault((level, shape or value), Group(level, shape, [])).members.append(value)
    return sorted(groups.values(), key=lambda group: group.level)

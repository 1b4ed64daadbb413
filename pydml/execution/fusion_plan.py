"""Divides a region's steps into kernels, once the shapes of its inputs are known."""

from typing import Any, NamedTuple

from pydml.numerics import elementary
from pydml.numerics.cellwise import Shape, broadcast_shape

NARROWEST_VECTORISED = 24


class Step(NamedTuple):
    """One operation of a region. Operands are numbered: the region's inputs, and then the steps."""

    module: str
    name: str
    operands: tuple[int, ...]
    formula: str  # for an aggregate, the name of the ufunc that combines cells
    least_cells: int = 0
    axis: str | None = None
    averages: bool = False

    @property
    def is_transcendental(self) -> bool:
        return self.least_cells == elementary.LEAST_CELLS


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


def _wants_flat_pass(steps: tuple[Step, ...], shapes: list[Shape | None]) -> dict[int, bool]:
    """exp and its kin vectorise only along a long loop. So on narrow matrices they, and their plain neighbours, get a
    pass that ignores rows, apart from the steps that broadcast or aggregate.
    """
    first = len(shapes) - len(steps)
    wishes: dict[int, bool] = {}
    for value, step in enumerate(steps, first):
        shape, operands = shapes[value], [shapes[operand] for operand in step.operands]
        if shape and step.is_transcendental and shape[1] < NARROWEST_VECTORISED:
            wishes[value] = True
        elif step.axis in ("rows", "columns") or (not step.axis and set(operands) - {shape, None, (1, 1)}):
            wishes[value] = False
        elif inherited := [wishes[operand] for operand in step.operands if operand in wishes]:
            wishes[value] = inherited[0]
    for value in reversed(range(first, len(shapes))):
        for operand in steps[value - first].operands:
            wishes.setdefault(operand, wishes.get(value, False))
    return wishes


def groups_of(steps: tuple[Step, ...], shapes: list[Shape | None]) -> list[Group]:
    """In the order in which they run. A column of values, one to a row, stays in the pass that works on those rows."""
    first = len(shapes) - len(steps)
    flat = _wants_flat_pass(steps, shapes)
    homes: dict[int, tuple[int, Any]] = {}
    groups: dict[tuple[int, object], Group] = {}
    for value, step in enumerate(steps, first):
        shape = shapes[step.operands[0]] if step.axis else shapes[value]
        if shape and shape[0] * shape[1] < step.least_cells:
            shape = None
        made_here = [operand for operand in step.operands if operand >= first]
        at_hand = [x for x in made_here if homes[x][1] and steps[x - first].axis in (None, "rows")]
        home = shape and (shape, flat.get(value, False) and shape[1] > 1)
        if shape and shape[1] == 1 and not step.axis and not step.is_transcendental:
            home = max([homes[x] for x in at_hand if shapes[x] == shape], default=(0, home))[1]
        level = max((homes[x][0] + (x not in at_hand or homes[x][1] != home) for x in made_here), default=0)
        homes[value] = level, home
        groups.setdefault((level, home or value), Group(level, home and home[0], [])).members.append(value)
    return sorted(groups.values(), key=lambda group: group.level)

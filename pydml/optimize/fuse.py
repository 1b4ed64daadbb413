"""Gathers cell-wise operations and aggregates into regions, which run as a few kernels and keep no intermediates.

An operation that can be fused is held back until something else needs its result, and joins those that it shares a
matrix with. How a region divides into kernels depends on shapes, and so is left to the run.
"""

from collections.abc import Iterable
from typing import Any

from pydml.analysis.liveness import flow_of, map_runs
from pydml.builtins.cellwise import Formula
from pydml.builtins.registry import Effect
from pydml.execution.fusion_plan import Step
from pydml.ir.nodes import UNDEFINED, Assign, Block, Call, Expr, Function, Fused, Names, Statement, Var
from pydml.numerics.reductions import Reduction
from pydml.optimize.formulas import formula_of
from pydml.runtime.values import MATRIX

LARGEST_REGION = 48


def fuse(function: Function) -> Function:
    return map_runs(function, _fused)


def _formula(node: Expr) -> Formula | Reduction | None:
    if not isinstance(node, Call) or any(arg.kind & UNDEFINED for arg in node.args):
        return None
    formula = formula_of(node)
    if isinstance(formula, Reduction):
        return formula if node.args[0].kind == MATRIX and formula.combine.__name__ != "multiply" else None
    return formula if formula and formula.cells and node.kind & MATRIX else None


class _Held:
    """Statements held back, each with its place in the run."""

    def __init__(self, statements: Iterable[tuple[int, Assign]] = ()) -> None:
        self.statements: list[tuple[int, Assign]] = []
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        for entry in sorted(statements, key=lambda entry: entry[0]):
            self.add(*entry)

    def add(self, place: int, statement: Assign) -> None:
        self.statements.append((place, statement))
        self.reads |= statement.value.reads
        self.writes |= _writes(statement)

    def must_precede(self, statement: Assign) -> bool:
        reads, writes = statement.value.reads, _writes(statement)
        return not (self.writes.isdisjoint(reads) and self.writes.isdisjoint(writes) and self.reads.isdisjoint(writes))


def _writes(statement: Assign) -> set[str]:
    return {*statement.targets, *["the random seeds"] * (statement.value.effect is Effect.RANDOM)}


class _Schedule:
    """Regions wait to grow. Other statements that need their results wait behind them, until a region needs those."""

    def __init__(self) -> None:
        self.ordered: list[Statement | _Held] = []
        self._regions: list[_Held] = []
        self._followers = _Held()

    def release(self, everything: bool = False) -> None:
        followers = [statement for _, statement in self._followers.statements]
        needed = [region for region in self._regions if everything or any(map(region.must_precede, followers))]
        self.ordered += [*needed, *followers]
        self._regions = [region for region in self._regions if region not in needed]
        self._followers = _Held()

    def add(self, place: int, statement: Statement) -> None:
        if not isinstance(statement, Assign) or statement.value.effect is Effect.WORLD:
            self.release(everything=True)
            self.ordered.append(statement)
            return
        value, fusable = statement.value, len(statement.targets) == 1 and _formula(statement.value) is not None
        waits = self._followers.must_precede(statement)
        if fusable and waits:
            self.release()
        related = [region for region in self._regions if region.must_precede(statement)]
        renames = isinstance(value, Var) and statement.targets and any(value.name in r.writes for r in related)
        if fusable or (renames and not waits):
            self._join(place, statement, related)
        elif waits or related:
            self._followers.add(place, statement)
        else:
            self.ordered.append(statement)

    def _join(self, place: int, statement: Assign, related: list[_Held]) -> None:
        matrices = {x.name for x in getattr(statement.value, "args", ()) if isinstance(x, Var) and x.kind == MATRIX}
        joined = [region for region in self._regions if region in related or not matrices.isdisjoint(region.reads)]
        self._regions = [region for region in self._regions if region not in joined]
        if sum(len(region.statements) for region in joined) >= LARGEST_REGION and isinstance(statement.value, Call):
            self.ordered += joined
            joined = []
        self._regions.append(_Held([(place, statement), *(entry for region in joined for entry in region.statements)]))


def _fused(run: Block, live: Names) -> list[Statement]:
    schedule = _Schedule()
    for place, statement in enumerate(run):
        schedule.add(place, statement)
    schedule.release(everything=True)
    result: list[Statement] = []
    for item in reversed(schedule.ordered):
        result.append(_region(tuple(s for _, s in item.statements), live) if isinstance(item, _Held) else item)
        live = flow_of(result[-1]).live_before(live)
    return result[::-1]


def _region(body: tuple[Assign, ...], live: Names) -> Fused:
    """Values are numbered: the inputs first, and then one for each step."""
    inputs: list[Expr] = []
    values: dict[str, int] = {}  # an input counts down from -1 until the number of inputs is known
    kinds: dict[str, Var] = {}
    steps: list[tuple[Call, list[int]]] = []

    def number(operand: Expr) -> int:
        if isinstance(operand, Var) and operand.name in values:
            return values[operand.name]
        inputs.append(operand)
        if isinstance(operand, Var):
            values[operand.name] = -len(inputs)
        return -len(inputs)

    for statement in body:
        (target,), value = statement.targets, statement.value
        if isinstance(value, Call):
            steps.append((value, [number(arg) for arg in value.args]))
        values[target] = len(steps) - 1 if isinstance(value, Call) else number(value)
        kinds[target] = Var(target, statement.at, value.kind)

    def final(value: int) -> int:
        return -value - 1 if value < 0 else len(inputs) + value

    outputs = tuple(variable for name, variable in kinds.items() if name in live)
    described = tuple(tuple(_step(node, tuple(map(final, operands)))) for node, operands in steps)
    description = len(inputs), described, tuple(final(values[output.name]) for output in outputs)
    return Fused(description, tuple(inputs), outputs, body, body[0].at)


def _step(node: Call, operands: tuple[int, ...]) -> Step:
    formula: Any = _formula(node)
    place = node.op.__module__, node.op.__name__
    if isinstance(formula, Reduction):
        return Step(*place, operands, formula.combine.__name__, 0, formula.axis.value, formula.averages)
    return Step(*place, operands, formula.cells, formula.least_cells)

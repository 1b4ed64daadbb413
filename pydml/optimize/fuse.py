"""Gathers cell-wise operations and aggregates into regions, which run as a few kernels and keep no intermediates.

An operation that can be fused is held back until something else needs its result, and joins those that it shares a
matrix with. How a region divides into kernels depends on shapes, and so is left to the run.
"""

from __future__ import annotations

from typing import Any

from pydml.analysis.liveness import flow_of, map_runs
from pydml.builtins import operators, selection
from pydml.builtins.cellwise import Formula
from pydml.builtins.registry import Effect
from pydml.execution.fusion_plan import Step
from pydml.ir.nodes import UNDEFINED, Assign, Block, Call, Const, Expr, Function, Fused, Names, Statement, Var
from pydml.ir.walk import expressions_of, targets_of
from pydml.numerics.reductions import Reduction
from pydml.runtime.values import MATRIX, NUMBER

LARGEST_REGION = 48
_REPLACE = Formula("select(({0} == {1}) | (({0} != {0}) & ({1} != {1})), {2}, {0})")


def fuse(function: Function) -> Function:
    return map_runs(function, _fused)


def _formula(node: Expr) -> Formula | Reduction | None:
    if not isinstance(node, Call) or any(arg.kind & UNDEFINED for arg in node.args):
        return None
    formula = node.record.formula
    if isinstance(formula, Reduction):
        return formula if node.args[0].kind == MATRIX and formula.combine.__name__ != "multiply" else None
    match node:
        case Call(operators.power, (_, Const(int(exponent) | float(exponent)))) if exponent in operators.POWER_FORMULAS:
            formula = Formula(operators.POWER_FORMULAS[exponent][1], least_cells=2)
        case Call(selection.replace, (_, old, new)) if not (old.kind | new.kind) & ~NUMBER:
            formula = _REPLACE
    return formula if formula and formula.cells and node.kind & MATRIX else None


class _Pending:
    """Statements held back, each with its place in the run."""

    def __init__(self, statements: list[tuple[int, Assign]]) -> None:
        self.statements = sorted(statements, key=lambda entry: entry[0])
        self.writes = {statement.targets[0] for _, statement in statements}
        self.reads = {name for _, statement in statements for name in statement.value.reads}

    def must_precede(self, statement: Statement) -> bool:
        reads, writes = flow_of(statement).exposed, targets_of(statement)
        return not (self.writes.isdisjoint(reads) and self.writes.isdisjoint(writes) and self.reads.isdisjoint(writes))


def _fused(run: Block, live: Names) -> list[Statement]:
    ordered: list[Statement | _Pending] = []
    pending: list[_Pending] = []

    def release(regions: list[_Pending]) -> None:
        ordered.extend(regions)
        pending[:] = [region for region in pending if region not in regions]

    for place, statement in enumerate(run):
        related = [region for region in pending if region.must_precede(statement)]
        if isinstance(statement, Assign) and len(statement.targets) == 1:
            value = statement.value
            renames = isinstance(value, Var) and any(value.name in region.writes for region in related)
            if renames or _formula(value):
                matrices = {
                    arg.name for arg in getattr(value, "args", ()) if isinstance(arg, Var) and arg.kind == MATRIX
                }
                joined = [region for region in pending if region in related or not matrices.isdisjoint(region.reads)]
                if sum(len(region.statements) for region in joined) >= LARGEST_REGION and not renames:
                    release(joined)
                    joined = []
                pending[:] = [region for region in pending if region not in joined]
                pending.append(_Pending([(place, statement), *(entry for r in joined for entry in r.statements)]))
                continue
        has_effects = not isinstance(statement, Assign) or any(
            e.effect is Effect.WORLD for e in expressions_of(statement)
        )
        release(pending[:] if has_effects else related)
        ordered.append(statement)
    release(pending[:])

    result: list[Statement] = []
    for item in reversed(ordered):
        result.append(_region(tuple(s for _, s in item.statements), live) if isinstance(item, _Pending) else item)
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

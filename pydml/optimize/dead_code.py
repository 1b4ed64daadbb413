"""Drops work whose result nothing reads, but keeps its errors: a dead product still has its shapes compared."""

from dataclasses import replace

from pydml.analysis.liveness import flow_of, map_live_blocks, reads_of
from pydml.builtins import control, conversions, indexing, operators
from pydml.builtins.registry import Effect, Pattern
from pydml.ir.nodes import UNDEFINED, Assign, Block, Call, Const, Expr, Function, If, Names, Statement, call
from pydml.ir.walk import is_straight, targets_of
from pydml.runtime.values import INT, MATRIX, NUMBER

_SIZES = (conversions.nrow, conversions.ncol, conversions.length)
_MAY_OVERFLOW = (operators.add, operators.subtract, operators.multiply, operators.integer_divide, operators.negate)


def remove_dead_code(function: Function) -> Function:
    return function.with_body(_block(function.body, frozenset(function.results)))


def _has_declared_kinds(node: Call) -> bool:
    if node.record.pattern is Pattern.CELLWISE:
        return all(not arg.kind & ~(MATRIX | NUMBER) for arg in node.args)
    parameters = node.record.signature.parameters_for(len(node.args) - len(node.keywords), node.keywords)
    return all(not arg.kind & ~p.kind for arg, p in zip(node.args, parameters, strict=True))


def _cannot_fail(node: Expr) -> bool:
    if not isinstance(node, Call):
        return not node.kind & UNDEFINED
    if node.effect is not Effect.NONE or not all(map(_cannot_fail, node.args)) or not _has_declared_kinds(node):
        return False
    if node.op in _MAY_OVERFLOW and node.kind & INT:
        return False
    matrices = sum(bool(arg.kind & MATRIX) for arg in node.args)
    return node.op in _SIZES or (node.record.shape is not None and node.record.formula is not None and matrices <= 1)


def _only_shapes_matter(node: Expr) -> bool:
    return (
        isinstance(node, Call) and node.record.shape is not None and node.kind == MATRIX and _has_declared_kinds(node)
    )


def _without_cells(node: Expr, cells: set[str]) -> Expr:
    """An expression with the same shape and errors. Notes the variables whose values it still needs."""
    if isinstance(node, Call) and _only_shapes_matter(node):
        args = [_without_cells(arg, cells) for arg in node.args]
        return call(control.stand_in, Const(node.op), *args, at=node.at, keywords=node.keywords)
    if isinstance(node, Call) or node.kind & ~UNDEFINED != MATRIX:
        cells |= node.reads
    return node


def _block(block: Block, live: Names) -> list[Statement]:
    cells = set(live)  # live variables whose cells, and not only whose shapes, may be read
    kept: list[Statement] = []
    for statement in reversed(block):
        if isinstance(statement, Assign) and len(statement.targets) <= 1:
            value, wanted = statement.value, not cells.isdisjoint(statement.targets)
            if live.isdisjoint(statement.targets):
                if _cannot_fail(value):
                    continue
                statement = statement if wanted or _is_store(value) else replace(statement, targets=())
            cells.difference_update(statement.targets)
            if isinstance(value, Call) and value.op in _SIZES:
                statement = replace(statement, value=value.with_args([_without_cells(value.args[0], cells)]))
            elif wanted:
                cells |= value.reads
            else:
                statement = replace(statement, value=_without_cells(value, cells))
        elif is_straight(statement):
            cells = cells.difference(targets_of(statement)) | reads_of(statement)
        else:
            statement = map_live_blocks(statement, live, _block)
            if isinstance(statement, If) and not statement.then + statement.otherwise and _cannot_fail(statement.test):
                continue
            cells = set(flow_of(statement).live_before(live))
        live = flow_of(statement).live_before(live)
        kept.append(statement)
    return kept[::-1]


def _is_store(value: Expr) -> bool:
    """Left-indexing keeps its target, or it could not be done in place."""
    return isinstance(value, Call) and value.op is indexing.replaced

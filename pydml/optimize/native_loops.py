"""Finds loops of scalars and single cells, and describes them as plain data for execution.hot_loops to compile."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from pydml.analysis.liveness import block_flow, flow_of, map_live_blocks, with_liveness
from pydml.builtins import aggregates, choices, control, conversions, indexing
from pydml.builtins.cellwise import Formula
from pydml.ir.nodes import (
    UNDEFINED,
    Assign,
    Block,
    Call,
    Const,
    Expr,
    For,
    Function,
    Fused,
    If,
    Names,
    NativeLoop,
    Statement,
    Var,
    While,
)
from pydml.ir.walk import assigned_in, blocks_of, nodes_under, statements_in, updated_in
from pydml.runtime.values import ABSENT, ANY, BOOLEAN, DOUBLE, INT, MATRIX, NUMBER
from pydml.syntax.source import Span

LARGEST_LOOP = 600  # nodes; Numba's time grows faster than a function's size
DEEPEST_LOOPS, DEEPEST_BRANCHES = 9, 70  # a kernel is Python source, which may nest only so far

_CASTS = {
    conversions.as_scalar: 0,
    conversions.as_double: DOUBLE,
    conversions.as_integer: INT,
    conversions.as_logical: BOOLEAN,
    conversions.as_matrix: MATRIX,
    control.condition: BOOLEAN,
    **dict.fromkeys([aggregates.total, aggregates.average, aggregates.largest, aggregates.smallest], DOUBLE),
}
_SIZES = {conversions.nrow: "rows", conversions.ncol: "cols", conversions.length: "length"}


class _Unsuitable(Exception):
    pass


def mark_native_loops(function: Function) -> Function:
    def visit(block: Block, live: Names, nested: bool) -> list[Statement]:
        result = []
        for statement, after in with_liveness(block, live):
            native = _described(statement, after, nested) if isinstance(statement, While | For) else None
            statement = map_live_blocks(statement, after, partial(visit, nested=nested or bool(native)))
            result.append(replace(statement, native=native) if isinstance(statement, While | For) else statement)
        return result

    return function.with_body(visit(function.body, frozenset(function.results), False))


def _depth(statement: Statement, counted: tuple[type, ...]) -> int:
    inner = [_depth(child, counted) for block in blocks_of(statement) for child in block]
    return isinstance(statement, counted) + max(inner, default=0)


def _described(loop: While | For, live: Names, nested: bool) -> NativeLoop | None:
    if _depth(loop, (While, For)) > DEEPEST_LOOPS or _depth(loop, (If,)) > DEEPEST_BRANCHES:
        return None
    describer = _Describer()
    try:
        if isinstance(loop, While):
            body, flow = describer.statement(loop), flow_of(loop)
        elif isinstance(loop.values, Call) and loop.values.op is control.counted:
            body, flow = ("resume", loop.variable, describer.block(loop.body)), block_flow(loop.body)
            flow = flow._replace(exposed=flow.exposed - {loop.variable}, killed=flow.killed | {loop.variable})
        else:
            return None
    except _Unsuitable:
        return None
    if not describer.arrays.isdisjoint(describer.assigned):
        return None
    assigned, updated = assigned_in((loop,)), tuple(sorted(updated_in((loop,))))
    live |= frozenset(loop.sharing.summed if isinstance(loop, For) and loop.sharing else ())
    outputs = tuple(sorted((assigned & live - describer.kept) | set(updated)))
    nodes = list(nodes_under((loop,)))
    certain = {n.name for n in nodes if isinstance(n, Var)} - {
        n.name for n in nodes if isinstance(n, Var) and n.kind & UNDEFINED
    }
    names = sorted((flow.exposed & describer.read) | (set(outputs) - flow.killed))
    inputs = tuple(
        Var(name, loop.at, ANY if name in certain and name in flow.exposed else ANY | UNDEFINED) for name in names
    )
    innermost = not any(isinstance(statement, While | For) for statement in statements_in(loop.body))
    description = body, tuple(names), outputs, tuple(sorted(describer.arrays)), updated, nested, innermost
    return NativeLoop(description, inputs, outputs, updated, tuple(describer.sites))


class _Describer:
    def __init__(self) -> None:
        self.sites: list[Span] = []
        self.arrays: set[str] = set()  # indexed; any other matrix must be one cell
        self.kept: set[str] = set()
        self.assigned: set[str] = set()
        self.read: set[str] = set()

    def _site(self, node: Call) -> int:
        self.sites.append(node.at)
        if len(self.sites) > LARGEST_LOOP:
            raise _Unsuitable
        return len(self.sites) - 1

    def _array(self, name: str) -> str:
        self.arrays.add(name)
        self.read.add(name)
        return name

    def block(self, block: Block) -> tuple[Any, ...]:
        return tuple([self.statement(statement) for statement in block])

    def statement(self, node: Statement) -> tuple[Any, ...]:
        match node:
            case Assign((name,), Call(indexing.replaced, (_, value, row, Const(None), col, Const(None))) as write):
                return "write", self._site(write), self._array(name), self.expression(value), *self._position(row, col)
            case Assign((name,), value):
                self.assigned.add(name)
                return "assign", name, self.expression(value)
            case Assign((), value) if value.kind != ABSENT:
                return "assign", "", self.expression(value)
            case If(Call(control.absent, (Var(name),))) if name.startswith("kept."):  # an input: it is set by now
                self.kept.add(name)
                self.read.add(name)
                return ("block", ())
            case If():
                return "if", self.expression(node.test), self.block(node.then), self.block(node.otherwise)
            case While():
                return "while", self.block(node.setup), self.expression(node.test), self.block(node.body)
            case For(values=Call(control.counted, bounds) as values, sharing=None):
                limits = tuple(self.expression(bound) for bound in bounds if bound.kind != ABSENT)
                return "for", self._site(values), node.variable, limits, self.block(node.body)
            case Fused():
                return "block", self.block(node.body)
        raise _Unsuitable

    def _position(self, row: Expr, col: Expr) -> tuple[Any, Any]:
        """An absent subscript is fine if the matrix turns out to have one row or column."""
        return tuple(None if bound.kind == ABSENT else self.expression(bound) for bound in (row, col))  # type: ignore[return-value]

    def expression(self, node: Expr) -> tuple[Any, ...]:
        if not node.kind & (NUMBER | MATRIX):
            raise _Unsuitable
        match node:
            case Const(bool(value) | int(value) | float(value)):
                return "constant", value
            case Var(name):
                self.read.add(name)
                return "variable", name
            case Call(indexing.cell, (Var(name), row, col)):
                return "cast", DOUBLE, ("read", self._site(node), self._array(name), *self._position(row, col))
            case Call(indexing.index, (Var(name), row, Const(None), col, Const(None))):
                return "read", self._site(node), self._array(name), *self._position(row, col)
            case Call(op, (Var(name),)) if op in _SIZES:
                return "size", self._array(name), _SIZES[op]
            case Call(op, (value,)) if op in _CASTS:
                return "cast", _CASTS[op], self.expression(value)
            case Call(control.conform, (value, Const(kind), _)) if not kind & ~NUMBER:
                return "cast", kind, self.expression(value)
            case Call(choices.ifelse | choices.select_cells, args):
                return "choose", *[self.expression(arg) for arg in args]
            case Call(op, args) if isinstance(node.record.formula, Formula):
                return "apply", self._site(node), op.__module__, op.__name__, *[self.expression(arg) for arg in args]
        raise _Unsuitable

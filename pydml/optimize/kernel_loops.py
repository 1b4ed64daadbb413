"""Describes a loop of scalars and single cells as plain data, from which execution.loop_source writes a kernel."""

from collections.abc import Sequence
from typing import Any

from pydml.builtins import aggregates, choices, control, conversions, indexing
from pydml.builtins.cellwise import Formula
from pydml.execution.loop_source import KernelLoop
from pydml.ir.nodes import Assign, Block, Call, Const, Expr, For, Fused, If, Statement, Var, While
from pydml.ir.walk import blocks_of, updated_in
from pydml.runtime.values import ABSENT, BOOLEAN, DOUBLE, INT, MATRIX, NUMBER
from pydml.syntax.source import Span

LARGEST_LOOP = 600  # nodes; Numba's time grows faster than a function's size
DEEPEST_LOOPS, DEEPEST_BRANCHES = 9, 70  # a kernel is Python source, which may nest only so far

_CASTS = {
    conversions.as_scalar: 0,
    conversions.as_double: DOUBLE,
    conversions.as_integer: INT,
    conversions.as_logical: BOOLEAN,
    conversions.as_matrix: MATRIX,
    control.settled: MATRIX,
    control.condition: BOOLEAN,
    **dict.fromkeys([aggregates.total, aggregates.average, aggregates.largest, aggregates.smallest], DOUBLE),
}
_SIZES = {conversions.nrow: "rows", conversions.ncol: "cols", conversions.length: "length"}


class _Unsuitable(Exception):
    pass


def describe_loop(
    loop: While | For, inputs: Sequence[str], outputs: Sequence[str]
) -> tuple[KernelLoop, tuple[Span, ...]] | None:
    """With the places of the operations that can fail. None if it is certainly not such a loop."""
    if _depth(loop, (While, For)) > DEEPEST_LOOPS or _depth(loop, (If,)) > DEEPEST_BRANCHES:
        return None
    describer = _Describer()
    try:
        if isinstance(loop, For):
            body: tuple[Any, ...] = ("resume", loop.variable, describer.block(loop.body))
        else:
            body = describer.statement(loop)
    except _Unsuitable:
        return None
    if not describer.arrays.isdisjoint(describer.assigned) or not describer.arrays.issubset(inputs):
        return None
    written = tuple(name for name in outputs if name not in describer.kept)
    read = tuple(name for name in inputs if name in describer.read or name in written)
    arrays, updated = tuple(sorted(describer.arrays)), tuple(sorted(updated_in((loop,))))
    return KernelLoop(body, read, written, arrays, updated), tuple(describer.sites)


def _depth(statement: Statement, counted: tuple[type, ...]) -> int:
    inner = [_depth(child, counted) for block in blocks_of(statement) for child in block]
    return isinstance(statement, counted) + max(inner, default=0)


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

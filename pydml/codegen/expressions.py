"""Python expressions for the IR's. A node's line number is the index of its DML position in a table of sites."""

import ast
import keyword
import re
from typing import Any

from pydml.builtins import control, operators
from pydml.execution.units import Link
from pydml.ir.nodes import UNDEFINED, Call, Const, Expr, Var
from pydml.runtime import casts, numerals
from pydml.runtime.errors import DMLError
from pydml.runtime.signatures import Parameter
from pydml.runtime.values import ANY, BOOLEAN, DOUBLE, INT, NUMBER, SCALAR, STRING
from pydml.syntax.source import Span

_ARITHMETIC: dict[Any, ast.operator] = {
    operators.add: ast.Add(),
    operators.subtract: ast.Sub(),
    operators.multiply: ast.Mult(),
}
_LOGICAL: dict[Any, ast.operator] = {operators.both: ast.BitAnd(), operators.either: ast.BitOr()}
_COMPARISONS: dict[Any, ast.cmpop] = {
    operators.less: ast.Lt(),
    operators.less_or_equal: ast.LtE(),
    operators.greater: ast.Gt(),
    operators.greater_or_equal: ast.GtE(),
    operators.equal: ast.Eq(),
    operators.not_equal: ast.NotEq(),
}


def python_name(name: str) -> str:
    """DML names never begin with an underscore, which leaves those to generated code."""
    if name.isidentifier() and name[0] != "_" and not keyword.iskeyword(name):
        return name
    stem, _, suffix = name.partition(".")
    return "_" + re.sub(r"\W", "_", f"{suffix or 'v'}_{stem}".rstrip("_"))


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def store(name: str) -> ast.Name:
    return ast.Name(name, ast.Store())


class ExpressionWriter:
    def __init__(self) -> None:
        self.links: dict[Link, str] = {}
        self.sites: dict[Span, int] = {}

    def site(self, at: Span) -> int:
        return self.sites.setdefault(at, len(self.sites) + 1)

    def located[N: ast.AST](self, node: N, at: Span) -> N:
        """Nodes under it that have no position of their own take this one."""
        node.lineno = node.end_lineno = self.site(at)  # type: ignore[attr-defined]
        node.col_offset = node.end_col_offset = 0  # type: ignore[attr-defined]
        return node

    def linked(self, link: Link, name: str) -> ast.Name:
        if link not in self.links:
            name = "_" + re.sub(r"\W", "_", name)
            taken = name in self.links.values()
            self.links[link] = f"{name}{len(self.links)}" if taken else name
        return load(self.links[link])

    def helper(self, function: Any) -> ast.Name:
        return self.linked(Link("object", (function.__module__, function.__name__)), function.__name__)

    def apply(self, function: Any, *args: ast.expr) -> ast.Call:
        return ast.Call(self.helper(function), list(args), [])

    def expression(self, node: Expr) -> ast.expr:
        if isinstance(node, Const):
            return self.helper(node.value) if callable(node.value) else ast.Constant(node.value)
        if isinstance(node, Var):
            name = load(python_name(node.name))
            return self.located(name, node.at) if node.kind & UNDEFINED else name
        return self.located(self._native(node) or self._call(node), node.at)

    def value_if_any(self, variable: Var) -> ast.expr:
        if not variable.kind & UNDEFINED:
            return self.expression(variable)
        return ast.Call(
            ast.Attribute(self.apply(locals), "get", ast.Load()), [ast.Constant(python_name(variable.name))], []
        )

    def _native(self, node: Call) -> ast.expr | None:
        """Python's own operator, where the kinds of the operands make it mean the same."""
        op, kinds = node.op, [arg.kind & ~UNDEFINED or ANY for arg in node.args]
        if op is control.exists and isinstance(variable := node.args[0], Var):
            return ast.Compare(ast.Constant(python_name(variable.name)), [ast.In()], [self.apply(locals)])
        if op is control.absent:
            return ast.Compare(self.expression(node.args[0]), [ast.Is()], [ast.Constant(None)])
        if op is operators.logical_not and kinds == [BOOLEAN]:
            return ast.UnaryOp(ast.Not(), self.expression(node.args[0]))
        if len(kinds) != 2 or (kinds[0] | kinds[1]) & ~SCALAR:
            return None
        numbers = not (kinds[0] | kinds[1]) & ~NUMBER
        if op is operators.add and STRING in kinds:
            return ast.BinOp(self._text(node.args[0]), ast.Add(), self._text(node.args[1]))
        if op in _COMPARISONS and (numbers or kinds == [STRING, STRING]):
            return ast.Compare(self.expression(node.args[0]), [_COMPARISONS[op]], [self.expression(node.args[1])])
        symbol = _LOGICAL.get(op) if kinds == [BOOLEAN, BOOLEAN] else _ARITHMETIC.get(op)
        if symbol is None or not numbers or (op in _ARITHMETIC and DOUBLE not in kinds and kinds != [INT, INT]):
            return None
        result = ast.BinOp(self.expression(node.args[0]), symbol, self.expression(node.args[1]))
        return self.apply(casts.checked_int, result) if kinds == [INT, INT] else result

    def _text(self, node: Expr) -> ast.expr:
        return self.expression(node) if node.kind == STRING else self.apply(numerals.scalar_text, self.expression(node))

    def _call(self, node: Call) -> ast.expr:
        if hasattr(node.op, "on_numbers") and all(not arg.kind & ~NUMBER for arg in node.args):
            place = node.op.__module__, node.op.__name__
            function = self.linked(Link("on numbers", place), f"scalar_{place[1]}")
            return ast.Call(function, [self.expression(arg) for arg in node.args], [])
        signature = node.record.signature
        count = len(node.args) - len(node.keywords)
        parameters = signature.parameters_for(count, node.keywords)
        args = [self._argument(node, arg, p) for arg, p in zip(node.args, parameters, strict=True)]
        scope = [self.linked(Link("scope", node.at.source.path), "scope")] if signature.takes_scope else []
        keywords = [
            ast.keyword(name, value)
            if name.isidentifier() and not keyword.iskeyword(name)
            else ast.keyword(None, ast.Dict([ast.Constant(name)], [value]))
            for name, value in zip(node.keywords, args[count:], strict=True)
        ]
        return ast.Call(self.helper(node.op), scope + args[:count], keywords)

    def _argument(self, node: Call, arg: Expr, parameter: Parameter) -> ast.expr:
        """Converted to the kind that the builtin declares, unless it is known to have that already."""
        if not arg.kind & ~(parameter.kind | UNDEFINED) or (isinstance(arg, Const) and callable(arg.value)):
            return self.expression(arg)
        record = node.record
        role = record.signature.role(parameter) if record.names and record.name[0].isalpha() else "this operand"
        if isinstance(arg, Const):
            try:
                return ast.Constant(casts.conform(arg.value, parameter.kind, role))
            except DMLError:
                pass  # it is raised if the call is reached
        return self.apply(casts.conform, self.expression(arg), ast.Constant(parameter.kind), ast.Constant(role))

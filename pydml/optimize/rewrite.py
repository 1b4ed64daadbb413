"""Applies the rules to every expression, from its root down, so that the largest pattern wins."""

from dataclasses import replace

from pydml.builtins import binding
from pydml.ir.nodes import Assign, Block, Call, Expr, For, Function, Statement, Var, While
from pydml.ir.walk import bottom_up, map_blocks, map_expressions
from pydml.optimize.rules import RULES, SPECIALISATIONS

_GROWING = {binding.rbind: binding.grow_rows, binding.cbind: binding.grow_columns}


def rewrite(function: Function) -> Function:
    return function.with_body(_block(function.body, in_loop=False))


def _block(block: Block, in_loop: bool) -> list[Statement]:
    result = []
    for statement in block:
        inside = in_loop or isinstance(statement, While | For)
        statement = map_blocks(statement, lambda inner: _block(inner, inside))  # noqa: B023
        match statement := map_expressions(statement, lambda e: _rewritten(bottom_up(e, _specialised))):
            case Assign((target,), Call(op, (Var(name), _)) as value) if in_loop and op in _GROWING and name == target:
                statement = replace(statement, value=replace(value, op=_GROWING[op]))
        result.append(statement)
    return result


def _first_match(node: Expr, rules: list) -> Expr:
    for rule in rules if isinstance(node, Call) else ():
        if (replacement := rule(node)) is not None:
            return replace(replacement, label=node.label) if isinstance(replacement, Call) else replacement  # type: ignore[union-attr]
    return node


def _specialised(node: Expr) -> Expr:
    return _first_match(node, SPECIALISATIONS)


def _rewritten(node: Expr) -> Expr:
    while (replacement := _first_match(node, RULES)) is not node:
        node = replacement
    return node.with_args([_rewritten(arg) for arg in node.args]) if isinstance(node, Call) else node

"""Gives every operation a statement of its own, so that each value has a name."""

from dataclasses import replace

from pydml.builtins import control
from pydml.builtins.registry import Effect
from pydml.ir.nodes import Assign, Block, Call, Expr, Function, Invoke, Statement, Var, While
from pydml.ir.walk import FreshNames, expressions_of, map_blocks, map_expressions
from pydml.runtime.values import FRAME, LIST, MATRIX


def name_random_draws(function: Function) -> Function:
    """Rules repeat operands, so they leave alone an expression that holds a draw."""
    return flatten(function, only=Effect.RANDOM)


def flatten(function: Function, only: Effect | None = None) -> Function:
    fresh = FreshNames(function)

    def with_atoms(node: Expr, before: list[Statement]) -> Expr:
        if not isinstance(node, Call) or node.op is control.exists:
            return node
        return node.with_args([atom(arg, before) for arg in node.args])

    def atom(node: Expr, before: list[Statement]) -> Expr:
        if not isinstance(node, Call):
            return node
        value, name = with_atoms(node, before), fresh(node.label)
        before.append(Assign((name,), value, node.at))
        return Var(name, node.at, node.kind)

    def test(node: Expr, before: list[Statement]) -> Expr:
        """What involves only scalars gains nothing from having a name."""
        if not isinstance(node, Call) or node.op in (control.exists, control.absent):
            return node
        if any(arg.kind & (MATRIX | FRAME | LIST) for arg in node.args):
            return atom(node, before)
        return node.with_args([test(arg, before) for arg in node.args])

    def visit(block: Block) -> list[Statement]:
        result: list[Statement] = []
        for statement in block:
            statement = map_blocks(statement, visit)
            if only and not any(expression.effect is only for expression in expressions_of(statement)):
                pass
            elif isinstance(statement, While):
                setup = list(statement.setup)
                statement = replace(statement, test=test(statement.test, setup), setup=tuple(setup))
            elif isinstance(statement, Assign):
                statement = map_expressions(statement, lambda value: with_atoms(value, result))
            elif isinstance(statement, Invoke):
                statement = map_expressions(statement, lambda value: atom(value, result))
            else:
                statement = map_expressions(statement, lambda value: test(value, result))
            result.append(statement)
        return result

    return function.with_body(visit(function.body))

"""Settles how each ifelse runs: one side only if its test is a scalar, and otherwise both."""

from dataclasses import replace

from pydml.builtins import choices, control
from pydml.ir.nodes import UNDEFINED, Assign, Block, Call, Const, Expr, Function, If, Statement, Var, call
from pydml.ir.walk import map_blocks, same_expression
from pydml.runtime.values import MATRIX, NUMBER, SCALAR


def settle_choices(function: Function) -> Function:
    return function.with_body(_settled(function.body))


def _settled(block: Block) -> Block:
    result: list[Statement] = []
    for statement in block:
        statement = map_blocks(statement, _settled)
        result += _choice(statement) if isinstance(statement, If) and statement.is_ifelse else [statement]
    return tuple(result)


def _choice(node: If) -> Block:
    yes, no = node.then[-1], node.otherwise[-1]
    assert isinstance(yes, Assign) and isinstance(no, Assign)
    a, b = yes.value.kind, no.value.kind
    # A number that is chosen over a matrix takes that matrix's shape, so then both are needed.
    if node.test.kind & ~(SCALAR | UNDEFINED) or (a & NUMBER and b & MATRIX) or (a & MATRIX and b & NUMBER):
        both = call(choices.ifelse, node.test, yes.value, no.value, at=node.at)
        return *node.then[:-1], *node.otherwise[:-1], replace(yes, value=both)
    if len(node.then) == len(node.otherwise) == 1 and (merged := _one_call(node.test, yes.value, no.value)):
        return (replace(yes, value=merged),)
    return (If(call(control.condition, node.test, at=node.at), node.then, node.otherwise, node.at),)


def _one_call(test: Expr, yes: Expr, no: Expr) -> Expr | None:
    """ifelse(t, f(x, 1), f(x, 2)) as f(x, ifelse(t, 1, 2)), which leaves no branch in the way of fusion."""
    if not isinstance(yes, Call) or not isinstance(no, Call):
        return None
    if (yes.op, yes.keywords, len(yes.args)) != (no.op, no.keywords, len(no.args)):
        return None
    args = []
    for a, b in zip(yes.args, no.args, strict=True):
        if same_expression(a, b):
            args.append(a)
        elif all(isinstance(side, Const | Var) and not side.kind & ~SCALAR for side in (a, b)):
            args.append(call(choices.ifelse, test, a, b, at=yes.at))
        else:
            return None
    return yes.with_args(args)

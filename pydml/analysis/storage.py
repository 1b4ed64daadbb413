"""Has a loop look at how full its constant matrices are, so that it does not pass over their zeros again and again.

A comparison or left-indexing gives a dense matrix, however few cells it sets. Storage decides what zero times NaN is,
so this is no optimization: it is done at -O0 too.
"""

from collections.abc import Iterator
from functools import partial

from pydml.builtins import control, indexing, operators, products, reorganize
from pydml.ir.nodes import NO_NAMES, Assign, Block, Call, Expr, For, Function, Names, Statement, Var, While, call
from pydml.ir.walk import FreshNames, assigned_in, map_blocks, nodes_under, rename
from pydml.runtime.values import MATRIX


def settle_storage(function: Function) -> Function:
    return function.with_body(_block(function.body, NO_NAMES, FreshNames(function)))


def _block(block: Block, done: Names, fresh: FreshNames) -> list[Statement]:
    """The loop reads such a matrix under a new name, so the variable itself stays as it is."""
    result: list[Statement] = []
    for statement in block:
        names: dict[str, str] = {}
        for X in _constant_factors(statement, done) if isinstance(statement, While | For) else ():
            names[X.name] = fresh(X.name)
            result.append(Assign((names[X.name],), call(control.settled, X, at=X.at), statement.at))
        inside = partial(_block, done=done.union(names.values()), fresh=fresh)
        result.append(map_blocks(rename(statement, names) if names else statement, inside))
    return result


def _constant_factors(loop: While | For, done: Names) -> list[Var]:
    """Those that are indexed too are left out, since cells are reached sooner in a dense matrix."""
    calls = [node for node in nodes_under((loop,)) if isinstance(node, Call)]
    excluded = done.union(assigned_in((loop,)), *[node.args[0].reads for node in calls if node.op is indexing.index])
    found = {X.name: X for node in calls for X in _factors(node) if X.kind == MATRIX and X.name not in excluded}
    return list(found.values())


def _factors(node: Expr) -> Iterator[Var]:
    """The variables whose zeros the operation would skip."""
    match node:
        case Call(products.matmul | operators.multiply, operands):
            pass
        case Call(operators.divide, (numerator, _)):
            operands = (numerator,)
        case _:
            return
    for X in operands:
        if isinstance(X, Call) and X.op is reorganize.transpose:
            X = X.args[0]
        if isinstance(X, Var):
            yield X

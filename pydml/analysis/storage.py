"""Has a loop look at how full its constant matrices are, so that it does not pass over their zeros again and again.

A comparison or left-indexing gives a dense matrix, however few cells it sets. Storage decides what zero times NaN is,
so this is no optimization: it is done at -O0 too.
"""

from collections.abc import Iterator

from pydml.builtins import control, indexing, operators, products, reorganize
from pydml.ir.nodes import NO_NAMES, Assign, Block, Call, Expr, For, Function, Names, Statement, Var, While, call
from pydml.ir.walk import assigned_in, map_blocks, nodes_under, statements_in
from pydml.runtime.values import MATRIX


def settle_storage(function: Function) -> Function:
    loops = [statement for statement in statements_in(function.body) if isinstance(statement, While | For)]
    return function.with_body(_block(function.body, _indexed(loops))) if loops else function


def _indexed(loops: list[While | For]) -> Names:
    """These stay as they are, since cells are reached sooner in a dense matrix."""
    parts = (node for node in nodes_under(loops) if isinstance(node, Call))
    return NO_NAMES.union(*[node.args[0].reads for node in parts if node.op in (indexing.index, indexing.replaced)])


def _block(block: Block, done: Names) -> list[Statement]:
    result: list[Statement] = []
    for statement in block:
        factors: dict[str, Var] = {}
        if isinstance(statement, While | For):
            excluded = done | assigned_in((statement,))
            found = (X for node in nodes_under((statement,)) for X in _factors(node))
            factors = {X.name: X for X in found if X.kind == MATRIX and X.name not in excluded}
        result += [Assign((name,), call(control.settled, X, at=X.at), statement.at) for name, X in factors.items()]
        result.append(map_blocks(statement, lambda inner: _block(inner, done.union(factors))))  # noqa: B023
    return result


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

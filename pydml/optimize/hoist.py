"""Computes a loop's invariant values once.

Each is computed where the loop first needs it, and kept. So a loop that never runs, or a branch that is never taken,
costs nothing and raises nothing.
"""

from pydml.builtins import columns, control, conversions, indexing, partial_products
from pydml.builtins.registry import Effect, Pattern
from pydml.ir.nodes import NOTHING, Assign, Block, Call, Const, Expr, For, Function, If, Statement, Var, While, call
from pydml.ir.walk import FreshNames, assigned_in, is_update, map_blocks, map_expressions, nodes_in, updated_in
from pydml.runtime.values import ABSENT, FRAME, MATRIX

# These cost no more than looking up a kept value.
_FREE = {
    indexing.index,
    indexing.cell,
    conversions.nrow,
    conversions.ncol,
    conversions.length,
    conversions.as_scalar,
    conversions.as_matrix,
    conversions.as_double,
    conversions.as_integer,
    control.conform,
    control.condition,
    control.exists,
    control.absent,
    control.counted,
    control.stand_in,
    partial_products.sampling_pattern,
}


def hoist_invariants(function: Function) -> Function:
    return function.with_body(_Hoister(function).block(function.body, []))


def _is_costly(node: Expr) -> bool:
    """Cell-wise work alone is left in the loop, where it fuses with the rest and needs no memory."""
    return any(
        isinstance(part, Call)
        and part.op not in _FREE
        and part.record.pattern is not Pattern.CELLWISE
        and any(x.kind & (MATRIX | FRAME) for x in (part, *part.args))
        for part in nodes_in(node)
    )


class _Loop:
    def __init__(self, node: While | For) -> None:
        self.varying = assigned_in((node,))
        self.kept: list[Statement] = []


class _Hoister:
    def __init__(self, function: Function) -> None:
        self._fresh = FreshNames(function)
        self._updated = updated_in(function.body)

    def block(self, block: Block, loops: list[_Loop]) -> list[Statement]:
        result: list[Statement] = []
        start = 0  # tests for kept values go where they interrupt nothing that could be fused
        for statement in block:
            if isinstance(statement, While | For):
                inner = [*loops, _Loop(statement)]
                statement = map_blocks(statement, lambda body: self.block(body, inner))  # noqa: B023
                result += inner[-1].kept
            elif isinstance(statement, If):
                statement = map_blocks(statement, lambda body: self.block(body, loops))
            elif loops and not self._starts_an_update(statement):
                guards: list[Statement] = []
                statement = map_expressions(statement, lambda e: self._hoisted(e, loops, guards))  # noqa: B023
                result[start:start] = guards
                start += len(guards)
            result.append(statement)
            if not isinstance(statement, Assign) or statement.value.effect is Effect.WORLD:
                start = len(result)
        return result

    def _starts_an_update(self, statement: Statement) -> bool:
        """A matrix that is about to be written into would only have to be copied."""
        return (
            isinstance(statement, Assign)
            and not is_update(statement)
            and not self._updated.isdisjoint(statement.targets)
        )

    def _hoisted(self, node: Expr, loops: list[_Loop], guards: list[Statement]) -> Expr:
        if not isinstance(node, Call):
            return node
        match node:
            case Call(indexing.index, (Var(name) as X, Const(None), Const(None), col, Const(None))):
                if (
                    X.kind == MATRIX
                    and col.kind != ABSENT
                    and name not in loops[-1].varying
                    and col.reads & loops[-1].varying
                ):
                    node = call(columns.column, X, call(columns.columns_of, X, at=node.at), col, at=node.at)
        loop = next((loop for loop in loops if loop.varying.isdisjoint(node.reads)), None)
        single = len(node.record.signature.results) == 1 and not node.kind & ABSENT
        if loop is None or node.effect is not Effect.NONE or not single or node.op is control.stand_in:
            return node.with_args([self._hoisted(arg, loops, guards) for arg in node.args])
        if not _is_costly(node):
            return node
        name = self._fresh("kept")
        loop.kept.append(Assign((name,), NOTHING, node.at))
        missing = call(control.absent, Var(name, node.at, node.kind | ABSENT), at=node.at)
        guards.append(If(missing, (Assign((name,), node, node.at),), (), node.at))
        return Var(name, node.at, node.kind)

"""Copies small functions into their callers, where they can be fused, specialised and compiled with the loop."""

from dataclasses import replace

from pydml.analysis.frontend import Frontend
from pydml.analysis.kinds import infer_kinds
from pydml.builtins import control
from pydml.ir.nodes import UNDEFINED, Assign, Block, Call, Expr, For, Function, Invoke, Statement, Var
from pydml.ir.walk import (
    FreshNames,
    assigned_in,
    bottom_up,
    map_blocks,
    map_expressions,
    map_statements,
    nodes_under,
    rename,
    statements_in,
    substitute,
)
from pydml.modules.resolver import FunctionName
from pydml.runtime.values import ABSENT

LARGEST_INLINED = 160  # nodes
LARGEST_GROWTH = 6000
DEEPEST_INLINING = 6


def inline_calls(function: Function, frontend: Frontend) -> Function:
    inliner = _Inliner(function, frontend)
    body = inliner.block(function.body, ())
    return infer_kinds(function.with_body(body)) if inliner.growth else function


def _size_if_inlinable(callee: Function) -> int | None:
    statements, nodes = list(statements_in(callee.body)), list(nodes_under(callee.body))
    # A variable that may have no value would keep the one from the call before.
    if any(node.kind & UNDEFINED or (isinstance(node, Call) and node.op is control.unassigned) for node in nodes):
        return None
    if any(isinstance(statement, For) and statement.sharing for statement in statements):
        return None
    return len(nodes) if len(nodes) <= LARGEST_INLINED else None


class _Inliner:
    def __init__(self, function: Function, frontend: Frontend) -> None:
        self._frontend = frontend
        self._fresh = FreshNames(function)
        self.growth = 0

    def block(self, block: Block, active: tuple[FunctionName, ...]) -> list[Statement]:
        result: list[Statement] = []
        for statement in block:
            if isinstance(statement, Invoke) and (body := self._expansion(statement, active)) is not None:
                result += self.block(body, (*active, statement.function))
            else:
                result.append(map_blocks(statement, lambda inner: self.block(inner, active)))
        return result

    def _expansion(self, site: Invoke, active: tuple[FunctionName, ...]) -> Block | None:
        if len(active) >= DEEPEST_INLINING or self.growth > LARGEST_GROWTH:
            return None
        if self._frontend.modules.outline(site.function.file).functions[site.function.name].size > 3 * LARGEST_INLINED:
            return None  # not even worth parsing
        callee = self._frontend.function(site.function)
        recursive = any(
            isinstance(s, Invoke) and s.function in (site.function, *active) for s in statements_in(callee.body)
        )
        if recursive or (size := _size_if_inlinable(callee)) is None:
            return None
        self.growth += size + 1
        assigned = assigned_in(callee.body)
        names = {name: self._fresh(name) for name in sorted(assigned | {name for name, _ in callee.parameters})}
        before: list[Statement] = []
        constants: dict[str, Expr] = {}
        for (parameter, _), arg in zip(callee.parameters, site.args, strict=True):
            if parameter not in assigned and not isinstance(arg, Call) and not arg.kind & (UNDEFINED | ABSENT):
                constants[names[parameter]] = arg
            else:
                before.append(Assign((names[parameter],), arg, site.at))
        body = map_statements(callee.body, lambda statement: _called_from(statement, site))
        body = tuple(rename(statement, names) for statement in body)
        body = map_statements(body, lambda statement: map_expressions(statement, lambda e: substitute(e, constants)))
        results = [constants.get(names[name]) or Var(names[name], site.at) for name in callee.results]
        return (
            *before,
            *body,
            *[Assign((t,), result, site.at) for t, result in zip(site.targets, results, strict=False)],
        )


def _called_from(statement: Statement, site: Invoke) -> Statement:
    """It keeps its own file and line, and remembers the call, so that errors read as they would without inlining."""
    calls = ((site.signature.name, site.at._replace(inlined=())), *site.at.inlined)

    def moved(node: Expr) -> Expr:
        return replace(node, at=node.at._replace(inlined=calls)) if isinstance(node, Call) else node

    statement = map_expressions(statement, lambda expression: bottom_up(expression, moved))
    return replace(statement, at=statement.at._replace(inlined=calls))

"""Moves a value that is used once into the expression that uses it: for rules to match, and for Python's speed."""

from collections import Counter
from dataclasses import replace

from pydml.analysis.liveness import map_runs, with_liveness
from pydml.builtins import control
from pydml.builtins.registry import Effect
from pydml.ir.nodes import Assign, Block, Call, Expr, Function, Fused, Names, Statement, Var
from pydml.ir.walk import expressions_of, is_update, map_expressions, nodes_in, stem_of, substitute, targets_of

DEEPEST = 24


def nest_all(function: Function) -> Function:
    return map_runs(function, lambda run, live: _nested(run, live, named_too=True))


def nest_temporaries(function: Function) -> Function:
    return map_runs(function, lambda run, live: _nested(run, live, named_too=False))


def _depth(node: Expr) -> int:
    return 1 + max(map(_depth, node.args), default=0) if isinstance(node, Call) else 0


def _uses(statement: Statement) -> Counter[str]:
    nodes = [node for expression in expressions_of(statement) for node in nodes_in(expression)]
    uses = Counter(node.name for node in nodes if isinstance(node, Var))
    for node in nodes:  # these want the variable itself
        if isinstance(node, Call) and (node.op is control.exists or (is_update(statement) and node is nodes[0])):
            uses.update(node.args[0].reads)
    return uses


def _nested(run: Block, live: Names, named_too: bool) -> list[Statement]:
    result: dict[int, Statement] = {}
    movable: dict[str, tuple[int, Call]] = {}
    for number, (statement, after) in enumerate(with_liveness(run, live)):
        uses, targets = _uses(statement), targets_of(statement)
        if isinstance(statement, Fused):
            statement = replace(statement, body=tuple(_nested(statement.body, after, named_too)))
        moved: dict[str, Expr] = {}
        for name in uses.keys() & movable.keys():
            place, value = movable.pop(name)
            if uses[name] == 1 and (name not in after or name in targets) and not isinstance(statement, Fused):
                moved[name] = replace(value, label=stem_of(name) or None)
                del result[place]
        result[number] = statement = map_expressions(statement, lambda e: substitute(e, moved))  # noqa: B023
        if not isinstance(statement, Assign | Fused) or any(
            e.effect is Effect.WORLD for e in expressions_of(statement)
        ):
            movable.clear()
        for name in [
            name for name, (_, value) in movable.items() if name in targets or not value.reads.isdisjoint(targets)
        ]:
            del movable[name]
        match statement:
            case Assign((name,), Call(effect=Effect.NONE) as value) if named_too or not stem_of(name):
                if not is_update(statement) and _depth(value) < DEEPEST:
                    movable[name] = number, value
    return list(result.values())

"""Lets go of each matrix after its last use, so that its memory can serve the next one."""

from dataclasses import replace

from pydml.analysis.liveness import flow_of, map_live_blocks, with_liveness
from pydml.ir.nodes import NOTHING, Assign, Block, Function, Fused, Names, Statement, Var
from pydml.ir.walk import assigned_in, nodes_under
from pydml.runtime.values import FRAME, MATRIX


def release_dead_values(function: Function) -> Function:
    large = {node.name for node in nodes_under(function.body) if isinstance(node, Var) and node.kind & (MATRIX | FRAME)}
    large &= assigned_in(function.body)  # a parameter is the caller's to keep

    def visit(block: Block, live: Names) -> list[Statement]:
        result: list[Statement] = []
        for statement, after in with_liveness(block, live):
            dead = sorted(((flow_of(statement).exposed | assigned_in((statement,))) & large) - after)
            if isinstance(statement, Fused):
                result.append(replace(statement, body=tuple(visit(statement.body, after | flow_of(statement).exposed))))
                dead = [name for name in dead if name in flow_of(statement).exposed]
            else:
                result.append(map_live_blocks(statement, after, visit))
            result += [Assign((name,), NOTHING, statement.at) for name in dead]
        return result

    return function.with_body(visit(function.body, frozenset(function.results)))

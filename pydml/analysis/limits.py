"""Refusing scripts that are nested more deeply than the compiler, or Python's own, can follow."""

from typing import Any

from pydml.syntax import nodes
from pydml.syntax.parser import DEEPEST_NESTING, LONGEST_CHAIN, TOO_LONG
from pydml.syntax.source import Span


def check_nesting(script: nodes.Script) -> None:
    waiting: list[tuple[Any, int, int]] = [(script.statements, 0, 0), (script.functions, 0, 0)]
    while waiting:
        node, depth, chain = waiting.pop()
        if depth > DEEPEST_NESTING and hasattr(node, "at"):
            raise node.at.error(f"this is nested more than {DEEPEST_NESTING} deep")
        if chain > LONGEST_CHAIN:
            raise node.at.error(TOO_LONG, "split it into statements")
        if isinstance(node, nodes.Binary):
            waiting += [(node.left, depth, chain + 1), (node.right, depth + 1, 0)]
        else:
            deeper = depth + (hasattr(node, "at") and not isinstance(node, nodes.Argument))
            waiting += [(part, deeper, 0) for part in node if isinstance(part, tuple) and not isinstance(part, Span)]

"""The lists of rules, in the order in which they are tried."""

from collections.abc import Callable

from pydml.ir.nodes import UNDEFINED, Call, Expr
from pydml.runtime.values import MATRIX

type Rule = Callable[[Call], Expr | None]

RULES: list[Rule] = []
SPECIALISATIONS: list[Rule] = []


def rule(function: Rule) -> Rule:
    RULES.append(function)
    return function


def specialisation(function: Rule) -> Rule:
    """A rule that puts a builtin in the form that the others look for. These run first, from the leaves up."""
    SPECIALISATIONS.append(function)
    return function


def are_matrices(*nodes: Expr) -> bool:
    return all(node.kind & ~UNDEFINED == MATRIX for node in nodes)

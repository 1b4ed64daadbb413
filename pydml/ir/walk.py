"""Visiting and rebuilding the IR."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count

from pydml.builtins.indexing import replaced
from pydml.ir.nodes import Assign, Block, Call, Expr, For, Function, Fused, If, Invoke, Statement, Var, While


def blocks_of(statement: Statement) -> tuple[Block, ...]:
    match statement:
        case If():
            return statement.then, statement.otherwise
        case While():
            return statement.setup, statement.body
        case For() | Fused():
            return (statement.body,)
    return ()


def expressions_of(statement: Statement) -> tuple[Expr, ...]:
    """Those that the statement itself evaluates, leaving out the blocks inside it."""
    match statement:
        case Assign():
            return (statement.value,)
        case Invoke():
            return statement.args
        case If() | While():
            return (statement.test,)
        case For():
            return (statement.values,)
    return statement.inputs


def targets_of(statement: Statement) -> tuple[str, ...]:
    match statement:
        case Assign() | Invoke():
            return statement.targets
        case For():
            return (statement.variable,)
        case Fused():
            return tuple(output.name for output in statement.outputs)
    return ()


def statements_in(block: Iterable[Statement]) -> Iterator[Statement]:
    """At any depth, in the order written."""
    waiting = list(block)[::-1]
    while waiting:
        yield (statement := waiting.pop())
        for inner in reversed(blocks_of(statement)):
            waiting += inner[::-1]


def nodes_in(expression: Expr) -> Iterator[Expr]:
    waiting = [expression]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Call):
            waiting += node.args


def nodes_under(block: Iterable[Statement]) -> Iterator[Expr]:
    for statement in statements_in(block):
        for expression in expressions_of(statement):
            yield from nodes_in(expression)


def assigned_in(block: Iterable[Statement]) -> set[str]:
    return {name for statement in statements_in(block) for name in targets_of(statement)}


def map_blocks(statement: Statement, change: Callable[[Block], Iterable[Statement]]) -> Statement:
    match statement:
        case If():
            return replace(statement, then=tuple(change(statement.then)), otherwise=tuple(change(statement.otherwise)))
        case While():
            return replace(statement, setup=tuple(change(statement.setup)), body=tuple(change(statement.body)))
        case For() | Fused():
            return replace(statement, body=tuple(change(statement.body)))
    return statement


def map_expressions(statement: Statement, change: Callable[[Expr], Expr]) -> Statement:
    """Changes the statement's own expressions."""
    match statement:
        case Assign():
            value = change(statement.value)
            return statement if value is statement.value else replace(statement, value=value)
        case Invoke():
            return replace(statement, args=tuple([change(arg) for arg in statement.args]))
        case If() | While():
            return replace(statement, test=change(statement.test))
        case For():
            return replace(statement, values=change(statement.values))
    return replace(statement, inputs=tuple([change(arg) for arg in statement.inputs]))


def map_statements(block: Block, change: Callable[[Statement], Statement]) -> Block:
    """Changes every statement, innermost first."""
    return tuple([change(map_blocks(statement, lambda inner: map_statements(inner, change))) for statement in block])


def bottom_up(expression: Expr, change: Callable[[Expr], Expr]) -> Expr:
    if isinstance(expression, Call):
        expression = expression.with_args([bottom_up(arg, change) for arg in expression.args])
    return change(expression)


def substitute(expression: Expr, values: Mapping[str, Expr]) -> Expr:
    if isinstance(expression, Call):
        if values.keys().isdisjoint(expression.reads):
            return expression
        return expression.with_args([substitute(arg, values) for arg in expression.args])
    return values.get(expression.name, expression) if isinstance(expression, Var) else expression


def rename(statement: Statement, names: Mapping[str, str]) -> Statement:
    """Renames variables wherever they are read or assigned in it."""

    def variable(node: Expr) -> Expr:
        return Var(names[node.name], node.at, node.kind) if isinstance(node, Var) and node.name in names else node

    def renamed(inner: Statement) -> Statement:
        inner = map_expressions(inner, lambda e: e if names.keys().isdisjoint(e.reads) else bottom_up(e, variable))
        match inner:
            case Assign() | Invoke() if not names.keys().isdisjoint(inner.targets):
                return replace(inner, targets=tuple([names.get(name, name) for name in inner.targets]))
            case For():
                return replace(inner, variable=names.get(inner.variable, inner.variable))
            case Fused():
                return replace(inner, outputs=tuple([variable(output) for output in inner.outputs]))  # type: ignore[misc]
        return inner

    return map_statements((statement,), renamed)[0]


def is_straight(statement: Statement) -> bool:
    return isinstance(statement, Assign | Invoke | Fused)


class FreshNames:
    """Makes names such as `mask.7`, which no script can spell. Those without a stem are temporaries."""

    def __init__(self, function: Function | None = None) -> None:
        numbers = [name.partition(".")[2] for name in assigned_in(function.body)] if function else []
        self._numbers = count(1 + max((int(number) for number in numbers if number.isdigit()), default=0))

    def __call__(self, like: str | None = None) -> str:
        return f"{stem_of(like or '')}.{next(self._numbers)}"


def stem_of(name: str) -> str:
    return name.partition(".")[0]


def key_of(node: Expr) -> Hashable:
    """Equal for expressions that are written alike. 1, 1.0 and TRUE differ, as do 0.0 and -0.0."""
    if isinstance(node, Call):
        return node.op, node.keywords, *[key_of(arg) for arg in node.args]
    return node.name if isinstance(node, Var) else (repr(node.value),)


def same_expression(a: Expr, b: Expr) -> bool:
    return key_of(a) == key_of(b)


def is_update(statement: Statement) -> bool:
    """Whether it is left-indexing."""
    return isinstance(statement, Assign) and isinstance(statement.value, Call) and statement.value.op is replaced


def updated_in(block: Block) -> set[str]:
    return {targets_of(statement)[0] for statement in statements_in(block) if is_update(statement)}

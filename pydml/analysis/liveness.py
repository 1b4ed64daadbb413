"""Which variables may still be read: the ground for dropping code, freeing matrices and updating them in place."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pydml.ir.nodes import NO_NAMES, Block, For, Function, If, Names, Statement, While
from pydml.ir.walk import expressions_of, is_straight, targets_of


class Flow(NamedTuple):
    exposed: Names  # may be read before they are assigned
    killed: Names  # are certainly assigned

    def live_before(self, live_after: Names) -> Names:
        return self.exposed | (live_after - self.killed)


_flows: WeakKeyDictionary[Statement, Flow] = WeakKeyDictionary()


def reads_of(statement: Statement) -> Names:
    """What the statement's own expressions read."""
    return NO_NAMES.union(*[expression.reads for expression in expressions_of(statement)])


def block_flow(block: Iterable[Statement]) -> Flow:
    exposed: set[str] = set()
    killed: set[str] = set()
    for statement in block:
        flow = flow_of(statement)
        exposed |= flow.exposed - killed
        killed |= flow.killed
    return Flow(frozenset(exposed), frozenset(killed))


def flow_of(statement: Statement) -> Flow:
    if (known := _flows.get(statement)) is not None:
        return known
    reads = reads_of(statement)
    match statement:
        case If():
            then, otherwise = block_flow(statement.then), block_flow(statement.otherwise)
            flow = Flow(reads | then.exposed | otherwise.exposed, then.killed & otherwise.killed)
        case While():
            setup = block_flow(statement.setup)
            flow = Flow(setup.live_before(reads | block_flow(statement.body).exposed), setup.killed)
        case For():
            body, variable = block_flow(statement.body), {statement.variable}
            flow = Flow(
                reads | (body.exposed - variable), body.killed | variable if statement.runs_at_least_once else NO_NAMES
            )
        case _:
            flow = Flow(reads, frozenset(targets_of(statement)))
    _flows[statement] = flow
    return flow


def with_liveness(block: Block, live: Names) -> Iterator[tuple[Statement, Names]]:
    """Each statement, with the variables that are live after it."""
    after = []
    for statement in reversed(block):
        after.append(live)
        live = flow_of(statement).live_before(live)
    return zip(block, reversed(after), strict=True)


def live_at_head(loop: While | For, live_after: Names) -> Names:
    """What is live between one iteration and the next."""
    if isinstance(loop, While):
        return flow_of(loop).live_before(live_after)
    return live_after | (block_flow(loop.body).exposed - {loop.variable})


def map_live_blocks(
    statement: Statement, live: Names, change: Callable[[Block, Names], Iterable[Statement]]
) -> Statement:
    """Changes the blocks of a branch or loop, telling `change` what is live at the end of each."""
    match statement:
        case If():
            then, otherwise = change(statement.then, live), change(statement.otherwise, live)
            return replace(statement, then=tuple(then), otherwise=tuple(otherwise))
        case While():
            head = live_at_head(statement, live)
            tested = live | statement.test.reads | block_flow(statement.body).live_before(head)
            return replace(
                statement, setup=tuple(change(statement.setup, tested)), body=tuple(change(statement.body, head))
            )
        case For():
            return replace(statement, body=tuple(change(statement.body, live_at_head(statement, live))))
    return statement


def map_runs(function: Function, change: Callable[[Block, Names], Iterable[Statement]]) -> Function:
    """Changes each run of statements without control flow, given what is live after it."""

    def visit(block: Block, live: Names) -> list[Statement]:
        result: list[Statement] = []
        run: list[Statement] = []
        for statement, after in with_liveness(block, live):
            if is_straight(statement):
                run.append(statement)
                continue
            result += change(tuple(run), flow_of(statement).live_before(after)) if run else ()
            run.clear()
            result.append(map_live_blocks(statement, after, visit))
        return [*result, *change(tuple(run), live)] if run else result

    return function.with_body(visit(function.body, frozenset(function.results)))

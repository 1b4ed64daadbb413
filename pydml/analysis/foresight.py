"""Follows a program with kinds, shapes and constants in the place of values, to find the operations that must fail."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydml.analysis.facts import Fact, constant, without_odd_sides
from pydml.analysis.frontend import Frontend
from pydml.analysis.outcomes import outcome
from pydml.builtins import control, printing
from pydml.ir.nodes import Assign, Block, Call, Const, Expr, For, Function, If, Invoke, Var, While
from pydml.ir.walk import assigned_in
from pydml.modules.resolver import FunctionName
from pydml.runtime.errors import CallSite, DMLError
from pydml.runtime.values import DOUBLE, INT

MOST_STEPS = 15_000  # after that, calls are not followed and a loop is looked at once
_COUNTER = Fact(INT | DOUBLE)

type Variables = dict[str, Fact]
type State = Variables | None  # None where the program cannot get to


def _join(a: State, b: State) -> State:
    """A variable that only one side sets has that side's value wherever it can be read."""
    if a is None or b is None:
        return b if a is None else a
    return a | {name: fact if a.get(name, fact) is fact else fact.join(a[name]) for name, fact in b.items()}


class Foresight:
    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend
        self._found: list[tuple[DMLError, int]] = []
        self._doubts = 0  # how many undecided tests stand before this point
        self._steps = 0
        self._calling: list[FunctionName] = []

    def mistakes_in(self, function: Function) -> list[DMLError]:
        self._found, self._steps = [], 0
        self._block(function.body, {name: Fact(kind) for name, kind in function.parameters})
        return [error for error, _ in self._found]

    @contextmanager
    def _doubtful(self, doubtful: bool = True) -> Iterator[None]:
        self._doubts += doubtful
        yield
        self._doubts -= doubtful

    @contextmanager
    def _one_of_many(self) -> Iterator[None]:
        """For one call, or one iteration: a branch that would fail in it may well be meant for another."""
        first = len(self._found)
        yield
        self._found[first:] = [entry for entry in self._found[first:] if entry[1] == self._doubts]

    def _fact(self, node: Expr, variables: Variables) -> Fact:
        if isinstance(node, Const):
            return constant(node.value)
        if isinstance(node, Var):
            return variables.get(node.name, Fact())
        args = [self._fact(arg, variables) for arg in node.args]
        try:
            return outcome(node, args)
        except DMLError as error:
            mistake = without_odd_sides(error)
            mistake.location = node.at.location
            self._found.append((mistake, self._doubts))
            return Fact()

    def _block(self, block: Block, before: State) -> State:
        variables = None if before is None else before.copy()
        for statement in block:
            if variables is None:
                break
            self._steps += 1
            match statement:
                case Assign():
                    variables = self._assign(statement, variables)
                case Invoke():
                    variables = self._invoke(statement, variables)
                case If():
                    variables = self._branch(statement, variables)
                case While() | For():
                    variables = self._loop(statement, variables)
        return variables

    def _assign(self, node: Assign, variables: Variables) -> State:
        results = [self._fact(node.value, variables)]
        if isinstance(node.value, Call):
            if node.value.op is printing.stop:
                return None
            if node.value.op is control.fail:  # a statement with a mistake: what it meant to assign is anyone's guess
                variables |= dict.fromkeys(re.findall(r"\w+", re.split("=|<-", node.at.text)[0]), Fact())
            if len(node.targets) > 1:
                results = [Fact(result.kind) for result in node.value.record.signature.results]
        variables.update(zip(node.targets, results, strict=False))
        return variables

    def _invoke(self, node: Invoke, variables: Variables) -> State:
        args = [self._fact(arg, variables) for arg in node.args]
        results = [Fact(result.kind) for result in node.signature.results]
        if node.function not in self._calling and self._steps < MOST_STEPS:
            function, first = self._frontend.function(node.function), len(self._found)
            self._calling.append(node.function)
            with self._one_of_many():
                after = self._block(function.body, {p: a for (p, _), a in zip(function.parameters, args, strict=True)})
            self._calling.pop()
            for error, _ in self._found[first:]:
                error.calls.append(CallSite(node.signature.name, node.at.location))
            if after is None:
                return None
            results = [after.get(name, Fact()) for name in function.results]
        variables.update(zip(node.targets, results, strict=False))
        return variables

    def _branch(self, node: If, variables: Variables) -> State:
        test = self._fact(node.test, variables)
        if test.is_constant and isinstance(test.value, bool):
            return self._block(node.then if test.value else node.otherwise, variables)
        with self._doubtful():
            return _join(self._block(node.then, variables), self._block(node.otherwise, variables))

    def _loop(self, node: While | For, before: Variables) -> State:
        """The first iteration has the facts from before the loop. The others have what holds at the start of each."""
        start, turns = self._counting(node, before) if isinstance(node, For) else (None, None)
        if turns == 0:
            return before
        head: State = before | dict.fromkeys(assigned_in((node,)), Fact())
        left: State = None
        if self._steps < MOST_STEPS:
            with self._one_of_many():
                left, head = self._iteration(node, before, start)
            if turns == 1:
                return head
        while head is not None:
            first = len(self._found)
            with self._doubtful():
                leaving, after = self._iteration(node, head, None)
            if (widened := _join(head, after)) == head:
                return _join(left, leaving)
            del self._found[first:]
            head = widened
        return left

    def _counting(self, node: For, variables: Variables) -> tuple[Fact | None, int | None]:
        """The variable's first value, if the loop is sure to run, and the number of iterations, if that is known."""
        first = len(self._found)
        self._fact(node.values, variables)
        if not isinstance(node.values, Call) or node.values.op is not control.counted or len(self._found) > first:
            return None, None
        bounds = [self._fact(arg, variables) for arg in node.values.args]
        is_known = all(bound.value is None or type(bound.value) is int for bound in bounds)
        turns = len(control.counted(*[bound.value for bound in bounds])) if is_known else None
        return (bounds[0] if bounds[0].kind == INT else _COUNTER) if turns or node.runs_at_least_once else None, turns

    def _iteration(self, node: While | For, head: Variables, counter: Fact | None) -> tuple[State, State]:
        """What holds if the loop ends here, and what holds after one more iteration. With a `counter`, there is one."""
        if isinstance(node, For):
            inside: State = head | {node.variable: counter or _COUNTER}
            goes_on = True if counter else None
            ending: State = head
        else:
            inside = ending = self._block(node.setup, head)
            goes_on = inside is not None and self._fact(node.test, inside).value
        if goes_on is False:
            return ending, None
        with self._doubtful(goes_on is not True):
            return None if goes_on is True else ending, self._block(node.body, inside)

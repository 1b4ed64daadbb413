"""Carries what is known about variables forwards: constants, copies, and values that have been computed already."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import count

from pydml.builtins import choices, control, indexing
from pydml.builtins.registry import Effect, Pattern
from pydml.ir.nodes import UNDEFINED, Assign, Block, Call, Const, Expr, For, Function, If, Statement, Var, While
from pydml.ir.walk import assigned_in, is_update, map_expressions, targets_of, updated_in
from pydml.runtime.casts import conform, to_boolean
from pydml.runtime.errors import DMLError
from pydml.runtime.values import NUMBER, SCALAR

LONGEST_FOLDED_STRING = 1000


def propagate_constants(function: Function) -> Function:
    return function.with_body(_Propagation(function, reuse=False).block(function.body, _Known()))


def reuse_values(function: Function) -> Function:
    """Also removes common subexpressions. The code must be flat."""
    return function.with_body(_Propagation(function, reuse=True).block(function.body, _Known()))


def _folded(node: Call) -> Expr:
    """Folds by calling the runtime, so that there is no second definition of anything. Errors wait for the run."""
    first = node.args[0] if node.args else None
    if node.op is choices.ifelse and isinstance(first, Const) and not (node.args[1].kind | node.args[2].kind) & ~SCALAR:
        return node.args[1 if to_boolean(first.value) else 2]
    record = node.record
    if node.kind & ~SCALAR or record.effect is not Effect.NONE or not all(isinstance(arg, Const) for arg in node.args):
        return node
    if node.keywords or len(record.signature.results) != 1:
        return node
    parameters = record.signature.parameters_for(len(node.args), ())
    try:
        value = node.op(*[conform(arg.value, p.kind, "") for arg, p in zip(node.args, parameters, strict=True)])  # type: ignore[union-attr]
    except DMLError:
        return node
    return node if isinstance(value, str) and len(value) > LONGEST_FOLDED_STRING else Const(value)


class _Known:
    """Variables with the same number hold the same value."""

    def __init__(self) -> None:
        self.numbers: dict[str, Hashable] = {}
        self.holders: dict[Hashable, Const | Var] = {}  # where each value can be had
        self.nearby: set[Hashable] = set()  # computed since the last branch, loop or effect

    def fork(self) -> _Known:
        other = _Known()
        other.numbers, other.holders = self.numbers.copy(), self.holders.copy()
        return other

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            number = self.numbers.pop(name, None)
            if getattr(self.holders.get(number), "name", None) == name:
                del self.holders[number]


class _Propagation:
    def __init__(self, function: Function, reuse: bool) -> None:
        self._reuse = reuse
        self._updated = updated_in(function.body)  # a second name for one of these would cost a copy
        self._counter = count()
        self._computed: dict[Hashable, int] = {}

    def block(self, block: Block, known: _Known) -> Block:
        result: list[Statement] = []
        for statement in block:
            if isinstance(statement, While | For):
                result += self._loop(statement, known)
                continue
            statement = map_expressions(statement, lambda expression: self._expression(expression, known))
            if isinstance(statement, If):
                result += self._branch(statement, known)
            elif isinstance(statement, Assign) and len(statement.targets) == 1 and not is_update(statement):
                result += self._assignment(statement, known)
            else:
                known.forget(targets_of(statement))
                known.nearby.clear()
                result.append(statement)
        return tuple(result)

    def _expression(self, node: Expr, known: _Known) -> Expr:
        if isinstance(node, Var):
            return known.holders.get(known.numbers.get(node.name), node)
        if isinstance(node, Const) or node.op is control.exists:
            return node
        kept = int(node.op is indexing.replaced)
        return _folded(node.with_args([*node.args[:kept], *[self._expression(arg, known) for arg in node.args[kept:]]]))

    def _number(self, node: Expr, known: _Known) -> Hashable:
        if isinstance(node, Const):
            return (repr(node.value),)
        if isinstance(node, Var):
            if node.name not in known.numbers:
                known.numbers[node.name] = next(self._counter)
            return known.numbers[node.name]
        if not self._reuse or node.effect is not Effect.NONE:
            return next(self._counter)
        key = (node.op, node.keywords, *[self._number(arg, known) for arg in node.args])
        return self._computed.setdefault(key, next(self._counter))

    def _assignment(self, statement: Assign, known: _Known) -> list[Statement]:
        (target,), value = statement.targets, statement.value
        number = self._number(value, known)
        if isinstance(value, Call) and number in known.holders and (number in known.nearby or _worth_keeping(value)):
            value = known.holders[number]
        if isinstance(value, Var) and not value.kind & UNDEFINED:
            if value.name == target:
                return []
            if value.name not in self._updated:
                known.holders.setdefault(number, value)
        known.forget((target,))
        if target not in self._updated:
            known.numbers[target] = number
            if isinstance(value, Const) and value.value is not None:
                known.holders[number] = value
            elif isinstance(value, Call):
                known.holders[number] = Var(target, statement.at, value.kind)
                known.nearby.add(number)
        return [statement if value is statement.value else replace(statement, value=value)]

    def _branch(self, node: If, known: _Known) -> Block:
        if isinstance(node.test, Const):
            return self.block(node.then if node.test.value else node.otherwise, known)
        result = replace(
            node, then=self.block(node.then, known.fork()), otherwise=self.block(node.otherwise, known.fork())
        )
        known.forget(assigned_in((node,)))
        known.nearby.clear()
        return (result,)

    def _loop(self, node: While | For, known: _Known) -> Block:
        values = self._expression(node.values, known) if isinstance(node, For) else None
        known.forget(assigned_in((node,)))
        known.nearby.clear()
        inside = known.fork()
        if isinstance(node, For):
            assert values
            return (replace(node, values=values, body=self.block(node.body, inside)),)
        setup, test = self.block(node.setup, inside), self._expression(node.test, inside)
        if isinstance(test, Const) and not test.value:
            return setup
        return (replace(node, setup=setup, test=test, body=self.block(node.body, inside.fork())),)


def _worth_keeping(value: Call) -> bool:
    """Cell-wise matrices and slices are cheaper to make again, in a fused kernel, than to hold in memory."""
    return not value.kind & ~NUMBER or not (value.record.pattern is Pattern.CELLWISE or value.op is indexing.index)

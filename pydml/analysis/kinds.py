"""Works out the kinds that each expression can have, and removes the checks and branches that this settles."""

from dataclasses import replace

from pydml.builtins import choices, control, conversions, operators
from pydml.ir.nodes import (
    UNDEFINED,
    Assign,
    Block,
    Call,
    Const,
    Expr,
    For,
    Function,
    If,
    Invoke,
    Statement,
    Var,
    While,
    call,
    result_kind,
)
from pydml.ir.walk import map_expressions
from pydml.runtime.values import ABSENT, ANY, BOOLEAN, DOUBLE, INT, MATRIX, SCALAR, STRING, Kind

type Kinds = dict[str, Kind]

# Each does nothing to a value of these kinds.
_IDENTITIES = {
    control.condition: BOOLEAN,
    conversions.as_scalar: SCALAR,
    conversions.as_double: DOUBLE,
    conversions.as_integer: INT,
    conversions.as_logical: BOOLEAN,
}


def infer_kinds(function: Function) -> Function:
    return function.with_body(_Inference().block(function.body, dict(function.parameters)))


def _join(kinds: Kinds, other: Kinds) -> None:
    for name in kinds.keys() | other.keys():
        kinds[name] = kinds.get(name, UNDEFINED) | other.get(name, UNDEFINED)


def _test(kind: Kind, holds_for: Kind, node: Call) -> Expr:
    return Const(False) if not kind & holds_for else Const(True) if not kind & ~holds_for else node


def _settled(node: Call) -> Expr:
    first = node.args[0].kind if node.args else 0
    if node.op is operators.add and {first, node.args[1].kind} == {STRING, MATRIX}:
        return node.with_args([call(control.only_cell, x, at=node.at) if x.kind == MATRIX else x for x in node.args])
    if node.op is control.exists:
        return _test(first, ANY | ABSENT, node)
    if first & UNDEFINED:
        return node
    if node.op is control.absent or node.op is control.scalar:
        return _test(first, ABSENT if node.op is control.absent else SCALAR, node)
    unchanged = node.args[1].value if node.op is control.conform else _IDENTITIES.get(node.op, 0)  # type: ignore[union-attr]
    return node.args[0] if node.op is control.defined or (first and not first & ~unchanged) else node


def _typed(node: Expr, kinds: Kinds) -> Expr:
    if isinstance(node, Var):
        kind = kinds.get(node.name, UNDEFINED)
        return node if kind == node.kind else Var(node.name, node.at, kind)
    if isinstance(node, Const):
        return node
    return _settled(node.with_args([_typed(arg, kinds) for arg in node.args]))


def _variable_kind(values: Expr) -> Kind:
    if isinstance(values, Call) and values.op is control.counted:
        return INT | DOUBLE if values.args[2].kind & ~(INT | ABSENT | UNDEFINED) else INT
    return DOUBLE


class _Inference:
    def __init__(self) -> None:
        # Starting each loop from what it reached last time keeps nested loops from taking exponential time.
        self._loop_heads: dict[int, Kinds] = {}

    def block(self, block: Block, kinds: Kinds) -> Block:
        """Updates `kinds` to what holds after the block."""
        typed: list[Statement] = []
        for statement in block:
            if isinstance(statement, While | For):
                typed.append(self._loop(statement, kinds))
                continue
            match statement := map_expressions(statement, lambda expression: _typed(expression, kinds)):
                case If():
                    typed += self._branch(statement, kinds)
                    continue
                case Assign((target,), Var(name, kind=kind)) if target == name and not kind & UNDEFINED:
                    continue
                case Assign((target,), value):
                    kinds[target] = value.kind & ~UNDEFINED or ANY
                case Assign(targets, Call() as value):
                    kinds.update(zip(targets, [r.kind for r in value.record.signature.results], strict=False))
                case Invoke():
                    kinds.update(zip(statement.targets, [r.kind for r in statement.signature.results], strict=False))
            typed.append(statement)
        return tuple(typed)

    def _branch(self, node: If, kinds: Kinds) -> Block:
        if isinstance(node.test, Const) and not node.is_ifelse:
            return self.block(node.then if node.test.value else node.otherwise, kinds)
        other = kinds.copy()
        then, otherwise = self.block(node.then, kinds), self.block(node.otherwise, other)
        _join(kinds, other)
        if node.is_ifelse:
            yes, no = then[-1], otherwise[-1]
            assert isinstance(yes, Assign) and isinstance(no, Assign)
            kinds[yes.targets[0]] = result_kind(choices.ifelse, (node.test, yes.value, no.value))
        return (replace(node, then=then, otherwise=otherwise),)

    def _loop(self, node: While | For, kinds: Kinds) -> Statement:
        values = _typed(node.values, kinds) if isinstance(node, For) else None
        head = self._loop_heads.setdefault(id(node), kinds.copy())
        _join(head, kinds)
        while True:
            inside = head.copy()
            if isinstance(node, While):
                setup = self.block(node.setup, inside)
                test, after = _typed(node.test, inside), inside.copy()
                loop: Statement = replace(node, setup=setup, test=test, body=self.block(node.body, inside))
            else:
                assert values is not None
                inside[node.variable] = _variable_kind(values)
                loop = replace(node, values=values, body=self.block(node.body, inside))
                after = inside if node.runs_at_least_once else head
            before = head.copy()
            _join(head, inside)
            if head == before:
                kinds.update(after)
                return loop

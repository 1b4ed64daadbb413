"""What an operation gives for arguments that are only partly known. It raises only what every run would raise."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from pydml.analysis.facts import ODD_SIDES, Fact, constant, matrix
from pydml.analysis.shape_rules import COMPARING_RULES, RULES
from pydml.builtins import control, products, reorganize
from pydml.builtins.registry import Builtin, Effect, Pattern
from pydml.ir.nodes import Call, result_kind
from pydml.runtime import casts
from pydml.runtime.errors import DMLError
from pydml.runtime.values import (
    ABSENT,
    BOOLEAN,
    DOUBLE,
    FRAME,
    INT,
    LIST,
    MATRIX,
    NUMBER,
    SCALAR,
    STRING,
    DMLList,
    Kind,
    describe_kind,
)

MOST_UNKNOWN_SIDES = 4
_SAMPLES = {BOOLEAN: True, INT: 1, DOUBLE: 1.0, STRING: "1", MATRIX: np.ones((1, 1)), LIST: DMLList([1.0])}


def outcome(node: Call, args: Sequence[Fact]) -> Fact:
    """The first result of the call."""
    record, count = node.record, len(args) - len(node.keywords)
    if node.op is control.conform:
        return _conformed(args[0], args[1].value, args[2].value)
    if node.op is control.exists or node.op is control.defined:
        return Fact(BOOLEAN) if node.op is control.exists else args[0]
    if node.op is control.absent or node.op is control.scalar:
        holds_for = ABSENT if node.op is control.absent else SCALAR
        yes, no = args[0].kind & holds_for, args[0].kind & ~holds_for
        return Fact(BOOLEAN) if yes and no else constant(bool(yes))
    signature = record.signature
    args = [
        _conformed(arg, p.kind, signature.role(p) if record.name[0].isalpha() and record.names else "this operand")
        for arg, p in zip(args, signature.parameters_for(count, node.keywords), strict=True)
    ]
    kind = result_kind(node.op, args)

    def on_stand_ins(function: Any) -> Any:
        values = [arg.stand_in for arg in args]
        return function(*values[:count], **dict(zip(node.keywords, values[count:], strict=True)))

    is_small = len(signature.results) == 1 and not kind & (MATRIX | FRAME)
    if record.effect is Effect.NONE and is_small and all(arg.is_constant for arg in args):
        return constant(on_stand_ins(node.op))
    if record.pattern is Pattern.CELLWISE and record.shape:
        _check_operand_kinds(record, args)
    if node.op in RULES:
        return RULES[node.op](*args) or Fact(kind)
    compares_sides = record.formula or record.pattern is Pattern.CELLWISE
    compares_sides = compares_sides or node.op in (products.matmul, reorganize.transpose)
    rule = COMPARING_RULES.get(node.op) or (record.shape if compares_sides else None)
    kinds = [arg.kind for arg in args]
    if rule and MATRIX in kinds and all(k == MATRIX or not k & ~(NUMBER | ABSENT) for k in kinds):
        shaped = _at_any_size(rule, tuple(arg.shape if arg.kind == MATRIX else None for arg in args))
        return shaped if kind == MATRIX else Fact(kind)
    if record.shape and kind == MATRIX and all(arg.is_settled for arg in args):
        return matrix(*on_stand_ins(record.shape))
    return Fact(kind)


def _conformed(fact: Fact, wanted: Kind, role: str) -> Fact:
    if not fact.kind & ~wanted:
        return fact
    if fact.is_constant:
        return constant(casts.conform(fact.value, wanted, role))
    target = casts.scalar_target(wanted)
    if fact.kind == MATRIX and any(side not in (1, None) for side in fact.shape):
        casts.conform(fact.stand_in, wanted, role)
    if kind := fact.kind & wanted | (target if fact.kind & ~wanted & (SCALAR | MATRIX) else 0):
        return Fact(kind)
    raise DMLError(f"{role} must be {describe_kind(wanted)}, not {describe_kind(fact.kind)}")


def _check_operand_kinds(record: Builtin, args: Sequence[Fact]) -> None:
    """Tries the operation on a sample of each kind that the operands may have."""
    if all(arg.kind & (NUMBER | MATRIX) for arg in args) or any(arg.kind & (FRAME | ABSENT) for arg in args):
        return
    hint = None
    choices = [[a.value] if a.is_constant else [x for kind, x in _SAMPLES.items() if kind & a.kind] for a in args]
    for samples in product(*choices):
        try:
            record.function(*samples)
            return
        except DMLError as error:
            hint = error.hint
    raise DMLError(f"cannot apply {record.name} to {' and '.join(describe_kind(a.kind) for a in args)}", hint=hint)


@lru_cache(maxsize=4096)
def _at_any_size(rule: Callable[..., Any], shapes: tuple[Any, ...]) -> Fact:
    """For a rule that only asks whether sides are 1 or equal, so that a few sizes stand for all. None is a scalar."""
    sides = [side for shape in shapes if shape for side in shape]
    if sides.count(None) > MOST_UNKNOWN_SIDES:
        return matrix()
    candidates = dict.fromkeys([*ODD_SIDES, 1, *(side for side in sides if side is not None)])
    common, failures = None, []
    for guesses in product(*[candidates if side is None else [side] for side in sides]):
        pairs = iter(zip(guesses[::2], guesses[1::2], strict=True))
        try:
            shape = rule(*[np.broadcast_to(0.0, next(pairs)) if shape else 1.0 for shape in shapes])
        except DMLError as error:
            failures.append(error)
            continue
        fact = matrix(*shape) if isinstance(shape, tuple) else matrix()
        common = fact if common is None else common.join(fact)
    if common is None:
        raise failures[0]
    return common

"""The expressions of a lambda, as nested closures that each work on a whole batch of arguments."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pydml.frames.lambdas import batches, bulk
from pydml.frames.lambdas.batches import Batch, Constant, Values
from pydml.frames.lambdas.primitives import speller
from pydml.runtime.errors import DMLError


class Code(NamedTuple):
    """An expression: its Java type, and its values for a batch of the lambda's arguments."""

    type: str
    run: Callable[[Batch], Values]

    def as_type(self, kind: str) -> Code:
        """Widened, or as text if the type is Object."""
        if kind == "Object":
            return applied("String", speller(self.type), f"{self.type} as text", self)
        if kind == "double" and self.type != "double":
            return applied(kind, float, "(double)", self)
        if kind == "long" and self.type != "long":
            return applied(kind, int, "(long)", self)
        return self._replace(type=kind)


def constant(kind: str, value: Any) -> Code:
    return Code(kind, lambda _: Constant(value))


def applied(kind: str, function: Callable[..., Any], name: str, *operands: Code) -> Code:
    """`name` finds the function's form for packed values, if it has one."""
    form = bulk.FORMS.get(name)
    return Code(kind, lambda batch: batches.apply(function, form, [code.run(batch) for code in operands], batch.size))


def conditional(test: Code, yes: Code, no: Code) -> Code:
    """Each branch runs only for the arguments that choose it."""

    def run(batch: Batch) -> Values:
        chosen = test.run(batch)
        if isinstance(chosen, Constant):
            return (yes if chosen.value else no).run(batch)
        chosen = np.asarray(chosen)
        if np.count_nonzero(chosen) in (0, batch.size):
            return (yes if chosen[0] else no).run(batch)
        return batches.merged(yes.type, chosen, yes.run(batch.where(chosen)), no.run(batch.where(~chosen)))

    return Code(yes.type, run)


def parameter(kind: str, at: int) -> Code:
    return Code(kind, lambda batch: batch.arguments[at])


def not_null(receiver: Code) -> Code:
    def run(batch: Batch) -> Values:
        values = receiver.run(batch)
        if isinstance(values, list | Constant) and None in values:
            raise DMLError("a method is called on null")
        return values

    return Code(receiver.type, run)

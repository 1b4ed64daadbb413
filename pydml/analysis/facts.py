"""What the checker knows about a value before the program runs."""

import re
from typing import Any, NamedTuple

import numpy as np

from pydml.runtime.errors import DMLError
from pydml.runtime.values import ANY, LIST, MATRIX, STRING, Kind, Value, is_scalar, kind_of

UNKNOWN: Any = ...
LONGEST_SIDE = 1 << 29  # NumPy could not describe a much larger stand-in
ODD_SIDES = (LONGEST_SIDE - 3, LONGEST_SIDE - 33)  # stand for unknown sizes, which equal no other
LONGEST_CONSTANT = 10_000

type Shape = tuple[int | None, int | None]


class Fact(NamedTuple):
    kind: Kind = ANY
    value: Any = UNKNOWN  # a scalar, a list of scalars, or None for an argument that is left out
    shape: Shape = (None, None)  # of a matrix

    @property
    def is_constant(self) -> bool:
        return self.value is not UNKNOWN

    @property
    def is_settled(self) -> bool:
        """Whether nothing is unknown but the cells of a matrix."""
        return self.is_constant or None not in self.shape

    @property
    def stand_in(self) -> Value:
        """A value that is like this one in all that is known. It must be a constant or a matrix."""
        if self.is_constant:
            return self.value
        return np.broadcast_to(0.0, [ODD_SIDES[0] if side is None else side for side in self.shape])

    def join(self, other: Fact) -> Fact:
        """What holds whichever of the two it is."""
        if self.kind != other.kind:
            return Fact(self.kind | other.kind)
        rows, cols = (a if a == b else None for a, b in zip(self.shape, other.shape, strict=True))
        return Fact(self.kind, self.value if repr(self.value) == repr(other.value) else UNKNOWN, (rows, cols))


def constant(value: Value) -> Fact:
    kind = kind_of(value)
    too_much = kind & (STRING | LIST) and len(value) > LONGEST_CONSTANT
    return Fact(kind) if too_much or (kind == LIST and not all(map(is_scalar, value))) else Fact(kind, value)


def matrix(rows: int | None = None, cols: int | None = None) -> Fact:
    rows, cols = (n if n is not None and 0 <= n <= LONGEST_SIDE else None for n in (rows, cols))
    return Fact(MATRIX, UNKNOWN, (rows, cols))


def without_odd_sides(error: DMLError) -> DMLError:
    return DMLError(re.sub("|".join(map(str, ODD_SIDES)), "?", error.message), hint=error.hint)

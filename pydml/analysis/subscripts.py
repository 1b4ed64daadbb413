"""Subscripts as polynomials in a loop's variable, to tell whether two iterations can touch the same cell."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from pydml.builtins import control, conversions, operators
from pydml.ir.nodes import Call, Const, Expr, Var
from pydml.ir.walk import key_of

# The coefficient of each product of symbols. The constant term's product is empty.
type Polynomial = dict[tuple[str, ...], int]
LOOP = "the loop's variable"
_MOST_TERMS = 32


def _sum(a: Polynomial, b: Polynomial, sign: int = 1) -> Polynomial:
    terms = {term: a.get(term, 0) + sign * b.get(term, 0) for term in a.keys() | b.keys()}
    return {term: factor for term, factor in terms.items() if factor}


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    terms: Counter[tuple[str, ...]] = Counter()
    for left, left_factor in a.items():
        for right, right_factor in b.items():
            terms[tuple(sorted(left + right))] += left_factor * right_factor
    return _sum(dict(terms), {})


def constant_of(polynomial: Polynomial | None) -> int | None:
    return None if polynomial is None or polynomial.keys() - {()} else polynomial.get((), 0)


class Symbols:
    """Reads integer expressions inside one loop. What varies in ways that it cannot follow has no polynomial."""

    def __init__(self, variable: str, varying: set[str]) -> None:
        self._varying = varying
        self.known: dict[str, Polynomial | None] = {variable: {(LOOP,): 1}}
        self._names: dict[Hashable, str] = {}

    def polynomial(self, node: Expr) -> Polynomial | None:
        match node:
            case Const(int(value) | float(value)):
                return _sum({(): int(value)}, {}) if value % 1 == 0 else None
            case Var(name) if name in self.known:
                return self.known[name]
            case Call(operators.add | operators.subtract | operators.multiply, (left, right)):
                a, b = self.polynomial(left), self.polynomial(right)
                if a is None or b is None or len(a) * len(b) > _MOST_TERMS:
                    return None
                return (
                    _product(a, b) if node.op is operators.multiply else _sum(a, b, -1 + 2 * (node.op is operators.add))
                )
            case Call(control.conform | conversions.as_integer | conversions.as_double, (value, *_)) if value.reads:
                return self.polynomial(value)
        if not self._varying.isdisjoint(node.reads):
            return None
        return {(self._names.setdefault(key_of(node), str(len(self._names))),): 1}


class Extent(NamedTuple):
    """In iteration i, a subscript covers slope * i + first to slope * i + last."""

    slope: Polynomial
    first: Polynomial
    last: Polynomial


def extent_of(first: Polynomial | None, last: Polynomial | None) -> Extent | None:
    if first is None or last is None or any(term.count(LOOP) > 1 for term in (*first, *last)):
        return None
    slopes = [{tuple(s for s in term if s != LOOP): n for term, n in p.items() if LOOP in term} for p in (first, last)]
    offsets = [{term: n for term, n in p.items() if LOOP not in term} for p in (first, last)]
    return Extent(slopes[0], *offsets) if slopes[0] == slopes[1] else None


def never_meet(a: Extent | None, b: Extent | None, step: int) -> bool:
    """Whether the two extents are apart whenever they come from different iterations."""
    if a is None or b is None or a.slope != b.slope:
        return False
    gaps = [_sum(a.last, b.first, -1), _sum(b.last, a.first, -1)]
    if not a.slope:
        return any((size := constant_of(gap)) is not None and size < 0 for gap in gaps)
    if (slope := constant_of(a.slope)) is not None:
        sizes = [constant_of(gap) for gap in gaps]
        return all(size is not None and size < abs(slope * step) for size in sizes)
    # Blocks of a symbolic width, which is positive or else the subscript is an error.
    return all(constant_of(_sum(a.slope, gap, -1)) == 1 for gap in gaps)


def distance(a: Extent | None, b: Extent | None, step: int) -> int | None:
    """How many iterations apart the two extents certainly begin at the same index, if that is known."""
    if a is None or b is None or a.slope != b.slope:
        return None
    slope, offset = constant_of(a.slope), constant_of(_sum(a.first, b.first, -1))
    if offset == 0:
        return 0
    return abs(offset // (slope * step)) if slope and offset and offset % (slope * step) == 0 else None

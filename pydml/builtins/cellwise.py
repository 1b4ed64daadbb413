"""Declaring cell-wise operations. Each is written once for scalars and once for arrays, and the rest is here."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numpy import ascontiguousarray, ndarray

from pydml.builtins.registry import Effect, Pattern, builtin
from pydml.numerics.cellwise import LEAST_CELLS_TO_SPLIT, OnArrays, map_cells, result_shape
from pydml.runtime.errors import DMLError
from pydml.runtime.numerals import parse_double
from pydml.runtime.values import (
    ANY,
    BOOLEAN,
    DOUBLE,
    FRAME,
    INT,
    LIST,
    MATRIX,
    NUMBER,
    SCALAR,
    STRING,
    Kind,
    Value,
    describe,
    kind_of,
)

_NUMBER_TYPES = frozenset((bool, int, float))
_FLOAT = np.dtype(np.float64)


class Formula(NamedTuple):
    """What a kernel computes, as a Python expression in which {0}, {1} ... are doubles.

    `cells` must give the bits that the builtin does for matrices of at least `least_cells`, and the NumPy function
    called `ufunc` for other matrices of several cells. `scalar` is for numbers, where it differs from `cells`.
    `integer` is for ints that give an int, unless `overflows` holds.
    """

    cells: str | None
    scalar: str | None = None
    integer: str | None = None
    least_cells: int = 0
    overflows: str | None = None
    ufunc: str | None = None

    @property
    def for_numbers(self) -> str:
        return str(self.scalar or self.cells)


def always(kind: Kind) -> Callable[..., Kind]:
    return lambda *_: kind


def arithmetic(*kinds: Kind) -> Kind:
    """Ints give an int, and any other number makes a double."""
    whole = INT if all(kind & INT for kind in kinds) else 0
    return whole | (DOUBLE if any(kind & (DOUBLE | BOOLEAN) for kind in kinds) else 0)


def _result_kind(on_scalars: Callable[..., Kind], *kinds: Kind) -> Kind:
    scalar = on_scalars(*kinds) if all(kind & SCALAR for kind in kinds) else 0
    return scalar | reduce(or_, kinds) & (MATRIX | FRAME) or ANY


def apply_slowly(name: str, on_arrays: OnArrays, *operands: Value, absorbing: tuple[int, ...] = ()) -> Value:
    """Everything but numbers and small dense matrices of one shape."""
    kinds = reduce(or_, map(kind_of, operands))
    if kinds & FRAME and len(operands) == 2 and not kinds & LIST:
        from pydml.frames.operators import apply

        return apply(name, *operands)
    if kinds == STRING | MATRIX and name != "+":  # the library computes with numbers that a frame kept as text
        with suppress(DMLError):
            operands, kinds = tuple([parse_double(x) if type(x) is str else x for x in operands]), MATRIX
    if kinds & ~(NUMBER | MATRIX):
        hint = None
        if kinds & LIST:
            hint = "take an entry out of a list with as.scalar() or as.matrix()"
        elif kinds & STRING:
            hint = "toString(X) makes text of a matrix" if kinds & MATRIX else "as.double(s) reads a number from text"
        raise DMLError(f"cannot apply {name} to {' and '.join(map(describe, operands))}", hint=hint)
    doubles = [float(operand) if type(operand) in _NUMBER_TYPES else operand for operand in operands]
    return map_cells(on_arrays, name, *doubles, absorbing=absorbing)


def declare(
    apply: Any, definition: Any, names: tuple[str, ...], formula: Formula | None, gives: Callable[..., Kind]
) -> Any:
    """Registers `apply` under the name and documentation of `definition`."""
    for attribute in ("__name__", "__qualname__", "__module__", "__doc__"):
        setattr(apply, attribute, getattr(definition, attribute))
    return builtin(
        *names,
        effect=Effect.NONE,
        pattern=Pattern.CELLWISE,
        fresh=True,
        returns=partial(_result_kind, gives),
        shape=partial(result_shape, names[0] if names else definition.__name__),
        formula=formula,
    )(apply)


def unary(
    *names: str, arrays: OnArrays, formula: Formula | None = None, gives: Kind | Callable[..., Kind] = DOUBLE
) -> Callable[[Any], Callable[[Value], Value]]:
    """Decorates the definition for one number."""

    def decorate(on_number: Any) -> Any:
        name = names[0] if names else on_number.__name__

        def apply(x: Value, /) -> Value:
            if type(x) is ndarray:
                if x.size < LEAST_CELLS_TO_SPLIT:
                    return ascontiguousarray(arrays(x), _FLOAT)
            elif type(x) in _NUMBER_TYPES:
                return on_number(x)
            return apply_slowly(name, arrays, x)

        apply.on_numbers = on_number  # type: ignore[attr-defined]
        return declare(apply, on_number, names, formula, gives if callable(gives) else always(gives))

    return decorate


def binary(
    *names: str,
    arrays: OnArrays,
    formula: Formula | None = None,
    gives: Kind | Callable[..., Kind] = arithmetic,
    strings: Callable[[Any, Any], Value] | None = None,
    absorbing: Callable[[Value, Value], tuple[int, ...]] = lambda a, b: (),
) -> Callable[[Any], Callable[[Value, Value], Value]]:
    """Decorates the definition for two numbers. `strings` takes over when either scalar is a string."""

    def decorate(on_numbers: Any) -> Any:
        name = names[0] if names else on_numbers.__name__

        def apply(a: Value, b: Value, /) -> Value:
            left, right = type(a), type(b)
            if left is ndarray:
                if right is ndarray:
                    shape, other = a.shape, b.shape
                    fits = other == shape or other == (1, shape[1]) or other == (shape[0], 1)
                elif fits := right in _NUMBER_TYPES:
                    b = float(b)
                if fits and a.size < LEAST_CELLS_TO_SPLIT:
                    return ascontiguousarray(arrays(a, b), _FLOAT)
            elif left in _NUMBER_TYPES:
                if right in _NUMBER_TYPES:
                    return on_numbers(a, b)
                if right is ndarray and b.size < LEAST_CELLS_TO_SPLIT:
                    return ascontiguousarray(arrays(float(a), b), _FLOAT)
            if strings and kind_of(a) & SCALAR and kind_of(b) & SCALAR:
                return strings(a, b)
            return apply_slowly(name, arrays, a, b, absorbing=absorbing(a, b))

        apply.on_numbers = on_numbers  # type: ignore[attr-defined]
        return declare(apply, on_numbers, names, formula, gives if callable(gives) else always(gives))

    return decorate

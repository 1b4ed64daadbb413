"""Conversions between kinds of scalar, and of arguments to the kinds that their parameters declare."""

from collections.abc import Callable

from pydml.runtime.errors import DMLError
from pydml.runtime.numerals import double_text, parse_double, scalar_text
from pydml.runtime.values import (
    BOOLEAN,
    DOUBLE,
    INT,
    MATRIX,
    SCALAR,
    STRING,
    Kind,
    Scalar,
    Value,
    describe,
    describe_kind,
    kind_of,
)

LARGEST_INT = 2**63 - 1


def checked_int(value: int) -> int:
    if -LARGEST_INT - 1 <= value <= LARGEST_INT:
        return value
    raise DMLError(f"integer overflow: {value} does not fit in 64 bits", hint="compute with doubles: as.double(x)")


def to_double(value: Scalar) -> float:
    return parse_double(value) if isinstance(value, str) else float(value)


def to_int(value: Scalar) -> int:
    """Truncates towards zero. As in Java, NaN gives 0 and a double that is out of range gives the nearest int."""
    if isinstance(value, str):
        exact = value.isascii() and value.removeprefix("-").isdigit() and len(value) <= 20
        return checked_int(int(value)) if exact else to_int(parse_double(value))
    if -LARGEST_INT <= value <= LARGEST_INT:
        return int(value)
    return LARGEST_INT if value > 0 else -LARGEST_INT - 1 if value < 0 else 0


def to_boolean(value: Scalar) -> bool:
    return value.lower() == "true" if isinstance(value, str) else value != 0


_CASTS: dict[Kind, Callable[[Scalar], Scalar]] = {
    DOUBLE: to_double,
    INT: to_int,
    BOOLEAN: to_boolean,
    STRING: scalar_text,
}


def scalar_target(wanted: Kind) -> Kind:
    """The kind that a scalar becomes if its own is not among `wanted`, or 0 if no scalar will do."""
    return next((kind for kind in _CASTS if kind & wanted), 0)


def conform(value: Value, wanted: Kind, role: str) -> Value:
    """`value` as one of the `wanted` kinds. `role` names it in the error: "argument X of f()"."""
    kind = kind_of(value)
    if kind & wanted:
        return value
    if target := scalar_target(wanted):
        if kind & SCALAR:
            try:
                return _CASTS[target](value)
            except DMLError:
                pass
        elif kind == MATRIX and value.shape == (1, 1):
            return _CASTS[target](float(value[0, 0]) + 0.0)
    hint = None
    if kind & SCALAR and wanted & MATRIX and not target:
        hint = f"as.matrix({double_text(value) if kind == DOUBLE else 'x'}) makes a 1 x 1 matrix of a number"
    raise DMLError(f"{role} must be {describe_kind(wanted)}, not {describe(value)}", hint=hint)

"""The arithmetic, comparison and logical operators."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from pydml.builtins.cellwise import Formula, arithmetic, binary, unary
from pydml.runtime.casts import checked_int
from pydml.runtime.errors import DMLError
from pydml.runtime.intrinsics import quotient
from pydml.runtime.matrices import is_dense
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import BOOLEAN, DOUBLE, STRING, Kind, Scalar, Value, is_matrix


def _sum_or_text(a: Kind, b: Kind) -> Kind:
    return (a | b) & STRING | (arithmetic(a, b) if STRING not in (a, b) else 0)


def _exact(symbol: str, name: str) -> Formula:
    expression = f"{{0}} {symbol} {{1}}"
    return Formula(expression, integer=expression, overflows=f"{name}_overflows({{0}}, {{1}})")


_QUOTIENT = Formula(
    "np.trunc({0} / {1})",
    "np.trunc({0} / {1}) + 0.0",
    "quotient({0}, {1})",
    overflows="{1} == 0 or ({1} == -1 and subtract_overflows(0, {0}))",
)
_REMAINDER = Formula(
    "{0} - np.trunc({0} / {1}) * {1}",
    "{0} - (np.trunc({0} / {1}) + 0.0) * {1}",
    "0 if {1} == 0 or {1} == -1 else {0} - quotient({0}, {1}) * {1}",
)


def _join(a: Scalar, b: Scalar) -> str:
    return scalar_text(a) + scalar_text(b)


@binary("+", arrays=np.add, formula=_exact("+", "add"), gives=_sum_or_text, strings=_join)
def add(a: float, b: float) -> float:
    """The sum. If either operand is a string, the two joined as text."""
    return checked_int(a + b) if type(a) is type(b) is int else float(a) + b


@binary("-", arrays=np.subtract, formula=_exact("-", "subtract"))
def subtract(a: float, b: float) -> float:
    """The difference."""
    return checked_int(a - b) if type(a) is type(b) is int else float(a) - b


@binary("*", arrays=np.multiply, formula=_exact("*", "multiply"), absorbing=lambda a, b: (0, 1))
def multiply(a: float, b: float) -> float:
    """The product, cell by cell."""
    return checked_int(a * b) if type(a) is type(b) is int else float(a) * b


def _unless_dividing_by_zero(a: Value, b: Value) -> tuple[int, ...]:
    return (0,) if is_matrix(a) and not is_dense(a) and is_dense(b) and b.all() else ()


@binary("/", arrays=np.divide, formula=Formula("{0} / {1}"), gives=DOUBLE, absorbing=_unless_dividing_by_zero)
def divide(a: float, b: float) -> float:
    """The quotient, always a double."""
    return float(a) / b if b else a * math.copysign(math.inf, b)


def _truncated(quotient: float) -> float:
    return float(math.trunc(quotient)) if math.isfinite(quotient) else quotient


@binary("%/%", arrays=lambda a, b: np.trunc(a / b), formula=_QUOTIENT)
def integer_divide(a: float, b: float) -> float:
    """The quotient, cut towards zero."""
    if type(a) is type(b) is int:
        if b == 0:
            raise DMLError(f"integer overflow: {a} %/% 0 divides by zero")
        return checked_int(quotient(a, b))
    return _truncated(divide(a, b))


@binary("%%", arrays=lambda a, b: a - np.trunc(a / b) * b, formula=_REMAINDER)
def remainder(a: float, b: float) -> float:
    """The remainder, with the sign of the dividend."""
    if type(a) is type(b) is int:
        return 0 if b == 0 else a % abs(b) if a >= 0 else -(-a % abs(b))
    return a - _truncated(divide(a, b)) * b


@unary(
    arrays=np.negative,
    formula=Formula("-{0}", integer="-{0}", overflows="subtract_overflows(0, {0})"),
    gives=arithmetic,
)
def negate(x: float) -> float:
    return checked_int(-x) if type(x) is int else -float(x)


# Matrices are raised to these exponents by arithmetic, which is many times faster than pow() and can be fused.
POWERS: dict[float, tuple[Callable[[Any], Any], str]] = {
    2.0: (np.square, "{0} * {0}"),
    3.0: (lambda x: x * x * x, "{0} * {0} * {0}"),
    4.0: (lambda x: np.square(x * x), "({0} * {0}) * ({0} * {0})"),
    0.5: (np.sqrt, "np.sqrt({0})"),
    -0.5: (lambda x: 1.0 / np.sqrt(x), "1.0 / np.sqrt({0})"),
    -1.0: (lambda x: 1.0 / x, "1.0 / {0}"),
    -2.0: (lambda x: 1.0 / (x * x), "1.0 / ({0} * {0})"),
}


def _power_of_arrays(a: Any, b: Any) -> Any:
    if np.size(a) == np.size(b) == 1:  # as a compiled loop, which treats one cell as a scalar, would have it
        return np.full((1, 1), power(np.ravel(a)[0].item(), np.ravel(b)[0].item()))
    return POWERS[b][0](a) if type(b) is float and b in POWERS else np.power(a, b)


_POWER = Formula(None, "{0} * {0} if {1} == 2.0 else {0} ** {1}")


def power_formula(exponent: float) -> Formula:
    """For an exponent that is known when compiling."""
    if exponent in POWERS:
        return _POWER._replace(cells=POWERS[exponent][1], least_cells=2)
    return _POWER._replace(ufunc="power")


@binary("^", arrays=_power_of_arrays, formula=_POWER, gives=DOUBLE)
def power(a: float, b: float) -> float:
    """The power, always a double."""
    try:
        return float(a) * float(a) if b == 2 else math.pow(a, b)
    except ValueError, OverflowError:
        with np.errstate(all="ignore"):
            return float(np.power(float(a), float(b)))


def _comparison(symbol: str, test: Callable[[Any, Any], bool], arrays: np.ufunc) -> Callable[[Any], Any]:
    def on_text(a: Scalar, b: Scalar) -> bool:
        return test(scalar_text(a), scalar_text(b))

    formula = Formula(f"as_double({{0}} {symbol} {{1}})", f"{{0}} {symbol} {{1}}", f"{{0}} {symbol} {{1}}")
    return binary(symbol, arrays=arrays, formula=formula, gives=BOOLEAN, strings=on_text)


@_comparison("<", operator.lt, np.less)
def less(a: float, b: float) -> bool:
    """Less than. If either operand is a string, comparisons are of text."""
    return a < b


@_comparison("<=", operator.le, np.less_equal)
def less_or_equal(a: float, b: float) -> bool:
    """Less than or equal."""
    return a <= b


@_comparison(">", operator.gt, np.greater)
def greater(a: float, b: float) -> bool:
    """Greater than."""
    return a > b


@_comparison(">=", operator.ge, np.greater_equal)
def greater_or_equal(a: float, b: float) -> bool:
    """Greater than or equal."""
    return a >= b


@_comparison("==", operator.eq, np.equal)
def equal(a: float, b: float) -> bool:
    """Equal. NaN equals nothing."""
    return a == b


@_comparison("!=", operator.ne, np.not_equal)
def not_equal(a: float, b: float) -> bool:
    """Not equal."""
    return a != b


def truth(test: str) -> Formula:
    """The formula of an operation that gives a boolean, which in a matrix is 1 or 0."""
    return Formula(f"as_double({test})", test)


@binary(
    "&", arrays=np.logical_and, formula=truth("({0} != 0) & ({1} != 0)"), gives=BOOLEAN, absorbing=lambda a, b: (0, 1)
)
def both(a: float, b: float) -> bool:
    """Logical and. Both operands are evaluated, and any number but 0 is true."""
    return a != 0 and b != 0


@binary("|", arrays=np.logical_or, formula=truth("({0} != 0) | ({1} != 0)"), gives=BOOLEAN)
def either(a: float, b: float) -> bool:
    """Logical or. Both operands are evaluated."""
    return a != 0 or b != 0


@binary("xor", arrays=np.logical_xor, formula=truth("({0} != 0) != ({1} != 0)"), gives=BOOLEAN)
def exclusive_or(a: float, b: float) -> bool:
    """True where exactly one operand is.

    dml> print(xor(TRUE, FALSE))
    TRUE
    """
    return (a != 0) != (b != 0)


@unary("!", arrays=np.logical_not, formula=truth("{0} == 0"), gives=BOOLEAN)
def logical_not(x: float) -> bool:
    """Logical not."""
    return x == 0

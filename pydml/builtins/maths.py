"""Functions of one number, applied to a scalar or to every cell of a matrix."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pydml.builtins.cellwise import Formula, arithmetic, unary
from pydml.builtins.operators import divide, truth
from pydml.builtins.registry import Effect, Pattern, builtin, record_of
from pydml.numerics import elementary, trigonometry
from pydml.runtime.casts import checked_int
from pydml.runtime.values import ABSENT, BOOLEAN, Kind, Value

_ABSOLUTE = Formula("abs({0})", integer="abs({0})", overflows="subtract_overflows(0, {0})")


def _as_in_c(function: Callable[[float], float], ufunc: np.ufunc, x: float) -> float:
    """Python raises where IEEE arithmetic gives NaN or an infinity."""
    try:
        return function(x)
    except ValueError, OverflowError:
        with np.errstate(all="ignore"):
            return float(ufunc(float(x)))


def _transcendental(name: str, ufunc: np.ufunc, *names: str) -> Callable[[Any], Any]:
    """Declares one of the C library's functions. Those in `elementary` are fused on large matrices."""
    function, vectorised = getattr(math, name), getattr(elementary, name, None)

    def on_arrays(x: Any) -> Any:
        if x.size == 1:  # as a compiled loop, which treats one cell as a scalar, would have it
            return np.full((1, 1), _as_in_c(function, ufunc, x.item()))
        if ufunc in (np.sin, np.cos) and x.size >= trigonometry.LEAST_CELLS:
            return trigonometry.of_cells(ufunc, x)
        return ufunc(x) if vectorised is None or x.size < elementary.LEAST_CELLS else vectorised(x)

    cells = f"{name}({{0}})" if vectorised else None
    formula = Formula(cells, f"math.{name}({{0}})", least_cells=elementary.LEAST_CELLS, ufunc=ufunc.__name__)
    return unary(*names, arrays=on_arrays, formula=formula)


@_transcendental("exp", np.exp, "exp")
def exp(x: float) -> float:
    """e to the power x."""
    return _as_in_c(math.exp, np.exp, x)


@_transcendental("log", np.log)
def natural_log(x: float) -> float:
    return _as_in_c(math.log, np.log, x)


def _log_kind(x: Kind, base: Kind) -> Kind:
    return record_of(divide).returns(x, x if base == ABSENT else base)  # type: ignore[misc]


@builtin("log", effect=Effect.NONE, pattern=Pattern.CELLWISE, fresh=True, returns=_log_kind)
def log(x: Value, base: Value | None = None, /) -> Value:
    """The natural logarithm, or that to `base`.

    dml> print(log(8, 2))
    3.0
    """
    return natural_log(x) if base is None else divide(natural_log(x), natural_log(base))


@_transcendental("sin", np.sin, "sin")
def sin(x: float) -> float:
    """The sine of an angle in radians."""
    return _as_in_c(math.sin, np.sin, x)


@_transcendental("cos", np.cos, "cos")
def cos(x: float) -> float:
    """The cosine of an angle in radians."""
    return _as_in_c(math.cos, np.cos, x)


@_transcendental("tan", np.tan, "tan")
def tan(x: float) -> float:
    """The tangent of an angle in radians."""
    return _as_in_c(math.tan, np.tan, x)


@_transcendental("asin", np.arcsin, "asin")
def asin(x: float) -> float:
    """The inverse sine."""
    return _as_in_c(math.asin, np.arcsin, x)


@_transcendental("acos", np.arccos, "acos")
def acos(x: float) -> float:
    """The inverse cosine."""
    return _as_in_c(math.acos, np.arccos, x)


@_transcendental("atan", np.arctan, "atan")
def atan(x: float) -> float:
    """The inverse tangent."""
    return math.atan(x)


@_transcendental("sinh", np.sinh, "sinh")
def sinh(x: float) -> float:
    """The hyperbolic sine."""
    return _as_in_c(math.sinh, np.sinh, x)


@_transcendental("cosh", np.cosh, "cosh")
def cosh(x: float) -> float:
    """The hyperbolic cosine."""
    return _as_in_c(math.cosh, np.cosh, x)


@_transcendental("tanh", np.tanh, "tanh")
def tanh(x: float) -> float:
    """The hyperbolic tangent."""
    return math.tanh(x)


@unary("sqrt", arrays=np.sqrt, formula=Formula("np.sqrt({0})"))
def sqrt(x: float) -> float:
    """The square root, or NaN for a negative number."""
    return math.sqrt(x) if x >= 0 else math.nan


@unary("abs", arrays=np.abs, formula=_ABSOLUTE, gives=arithmetic)
def absolute(x: float) -> float:
    """The absolute value. That of an int is an int."""
    return checked_int(abs(x)) if type(x) is int else abs(float(x))


@unary("sign", arrays=np.sign, formula=Formula("select({0} > 0.0, 1.0, select({0} < 0.0, -1.0, abs({0})))"))
def sign(x: float) -> float:
    """-1, 0 or 1."""
    return 1.0 if x > 0 else -1.0 if x < 0 else abs(float(x))


@unary("floor", arrays=np.floor, formula=Formula("np.floor({0})", "np.floor({0}) + 0.0"))
def floor(x: float) -> float:
    """The largest whole number that is no greater, as a double."""
    return float(math.floor(x)) if math.isfinite(x) else x


@unary("ceil", "ceiling", arrays=np.ceil, formula=Formula("np.ceil({0})", "np.ceil({0}) + 0.0"))
def ceil(x: float) -> float:
    """The smallest whole number that is no less, as a double."""
    return float(math.ceil(x)) if math.isfinite(x) else x


def _round_arrays(x: Any) -> Any:
    below = np.floor(x)
    return below + (x - below >= 0.5)


@unary("round", arrays=_round_arrays, formula=Formula("np.floor({0}) + as_double({0} - np.floor({0}) >= 0.5)"))
def round_half_up(x: float) -> float:
    """The nearest whole number, as a double. Halves go up.

    dml> print(round(2.5) + " " + round(-2.5))
    3.0 -2.0
    """
    below: float = floor(x)
    return below + (x - below >= 0.5)


@unary("is.nan", "isNaN", "is.na", "isNA", arrays=np.isnan, formula=truth("{0} != {0}"), gives=BOOLEAN)
def is_nan(x: float) -> bool:
    """Whether a number is NaN."""
    return x != x


@unary("is.infinite", "isInf", arrays=np.isinf, formula=truth("abs({0}) == np.inf"), gives=BOOLEAN)
def is_infinite(x: float) -> bool:
    """Whether a number is Infinity or -Infinity."""
    return math.isinf(x)

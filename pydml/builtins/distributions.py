"""Distribution functions and their inverses, of a number or of each cell of a matrix."""

import math
from typing import Any

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.runtime import matrices
from pydml.runtime.errors import DMLError
from pydml.runtime.numerals import double_text
from pydml.runtime.values import DOUBLE, MATRIX, SCALAR, Kind, Matrix, describe


def _kind(target: Kind, *_: Kind) -> Kind:
    return (DOUBLE if target & SCALAR else 0) | target & MATRIX


def _special() -> Any:
    from scipy import special

    return special


def _require_positive(**parameters: float) -> None:
    for name, value in parameters.items():
        if not value > 0:
            raise DMLError(f"{name} must be positive, not {double_text(value)}")


def _points(target: Matrix | float) -> Any:
    return target if isinstance(target, float) else matrices.dense(target)


def _plain(result: Any) -> Matrix | float:
    return result if matrices.is_dense(result) else float(result)


def _tail(below: Any, lower_tail: bool) -> Matrix | float:
    return _plain(below if lower_tail else 1 - below)


def _shares_below(target: Matrix | float, lower_tail: bool) -> Any:
    p = _points(target)
    if np.any(outside := (p < 0) | (p > 1)):
        raise DMLError(f"a probability must be from 0 to 1, not {double_text(float(np.extract(outside, p)[0]))}")
    return p if lower_tail else 1 - p


@builtin("pnorm", effect=Effect.NONE, returns=_kind)
def pnorm(target: Matrix | float, mean: float = 0.0, sd: float = 1.0, lower_tail: bool = True) -> Matrix | float:
    """The normal distribution function.

    dml> print(pnorm(target=0))
    0.5
    """
    _require_positive(sd=sd)
    z = (mean - _points(target)) / (sd * math.sqrt(2))
    return _tail((math.erfc(z) if isinstance(z, float) else _special().erfc(z)) / 2, lower_tail)


@builtin("qnorm", effect=Effect.NONE, returns=_kind)
def qnorm(target: Matrix | float, mean: float = 0.0, sd: float = 1.0, lower_tail: bool = True) -> Matrix | float:
    """The inverse of pnorm."""
    from statistics import NormalDist

    _require_positive(sd=sd)
    p = _shares_below(target, lower_tail)
    return _plain(mean + sd * (NormalDist().inv_cdf(p) if isinstance(p, float) and 0 < p < 1 else _special().ndtri(p)))


@builtin("pexp", effect=Effect.NONE, returns=_kind)
def pexp(target: Matrix | float, rate: float = 1.0, lower_tail: bool = True) -> Matrix | float:
    """The exponential distribution function."""
    _require_positive(rate=rate)
    return _tail(-np.expm1(-rate * np.maximum(_points(target), 0.0)), lower_tail)


@builtin("qexp", effect=Effect.NONE, returns=_kind)
def qexp(target: Matrix | float, rate: float = 1.0, lower_tail: bool = True) -> Matrix | float:
    """The inverse of pexp."""
    _require_positive(rate=rate)
    return _plain(-np.log1p(-_shares_below(target, lower_tail)) / rate)


@builtin("pchisq", effect=Effect.NONE, returns=_kind)
def pchisq(target: Matrix | float, df: float, lower_tail: bool = True) -> Matrix | float:
    """The chi-squared distribution function with `df` degrees of freedom."""
    _require_positive(df=df)
    return _tail(_special().chdtr(df, np.maximum(_points(target), 0.0)), lower_tail)


@builtin("qchisq", effect=Effect.NONE, returns=_kind)
def qchisq(target: Matrix | float, df: float, lower_tail: bool = True) -> Matrix | float:
    """The inverse of pchisq."""
    _require_positive(df=df)
    return _plain(2 * _special().gammaincinv(df / 2, _shares_below(target, lower_tail)))


@builtin("pf", effect=Effect.NONE, returns=_kind)
def pf(target: Matrix | float, df1: float, df2: float, lower_tail: bool = True) -> Matrix | float:
    """The F distribution function with `df1` and `df2` degrees of freedom."""
    _require_positive(df1=df1, df2=df2)
    return _tail(_special().fdtr(df1, df2, np.maximum(_points(target), 0.0)), lower_tail)


@builtin("qf", effect=Effect.NONE, returns=_kind)
def qf(target: Matrix | float, df1: float, df2: float, lower_tail: bool = True) -> Matrix | float:
    """The inverse of pf."""
    _require_positive(df1=df1, df2=df2)
    return _plain(_special().fdtri(df1, df2, _shares_below(target, lower_tail)))


@builtin("pt", effect=Effect.NONE, returns=_kind)
def pt(target: Matrix | float, df: float, lower_tail: bool = True) -> Matrix | float:
    """Student's t distribution function with `df` degrees of freedom."""
    _require_positive(df=df)
    return _tail(_special().stdtr(df, _points(target)), lower_tail)


@builtin("qt", effect=Effect.NONE, returns=_kind)
def qt(target: Matrix | float, df: float, lower_tail: bool = True) -> Matrix | float:
    """The inverse of pt."""
    _require_positive(df=df)
    p = _shares_below(target, lower_tail)
    return _plain(np.copysign(_special().stdtrit(df, p), p - 0.5))


# Each distribution's function, its inverse, and its optional and required parameters.
_DISTRIBUTIONS: dict[str, tuple[Any, Any, set[str], set[str]]] = {
    "normal": (pnorm, qnorm, {"mean", "sd"}, set()),
    "exp": (pexp, qexp, {"rate"}, set()),
    "chisq": (pchisq, qchisq, set(), {"df"}),
    "f": (pf, qf, set(), {"df1", "df2"}),
    "t": (pt, qt, set(), {"df"}),
}


def _by_name(dist: str, parameters: dict[str, float]) -> tuple[Any, Any]:
    if dist.lower() not in _DISTRIBUTIONS:
        raise DMLError(f"dist must be one of {', '.join(_DISTRIBUTIONS)}, not {describe(dist)}")
    forward, inverse, optional, required = _DISTRIBUTIONS[dist.lower()]
    if not required <= set(parameters) <= required | optional:
        wanted, given = " and ".join(sorted(required | optional)), " and ".join(parameters) or "none"
        raise DMLError(f"the {dist} distribution takes {wanted}, but is given {given}")
    return forward, inverse


@builtin("cdf", effect=Effect.NONE, returns=_kind)
def cdf(target: Matrix | float, dist: str, lower_tail: bool = True, **parameters: float) -> Matrix | float:
    """The distribution function of "normal", "exp", "chisq", "f" or "t", with the parameters of pnorm and its kin."""
    return _by_name(dist, parameters)[0](target, lower_tail=lower_tail, **parameters)


@builtin("icdf", effect=Effect.NONE, returns=_kind)
def icdf(target: Matrix | float, dist: str, lower_tail: bool = True, **parameters: float) -> Matrix | float:
    """The inverse of cdf."""
    return _by_name(dist, parameters)[1](target, lower_tail=lower_tail, **parameters)

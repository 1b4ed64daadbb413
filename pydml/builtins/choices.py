"""Choosing between operands, cell by cell, and operations named by a string."""

from functools import reduce
from typing import Any

import numpy as np

from pydml.builtins import aggregates
from pydml.builtins.cellwise import Formula, always, apply_slowly, binary, declare
from pydml.builtins.registry import Effect, Pattern, all_builtins, builtin, record_of
from pydml.runtime.casts import to_boolean
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense
from pydml.runtime.values import (
    DOUBLE,
    MATRIX,
    NUMBER,
    Kind,
    Matrix,
    Scalar,
    Value,
    describe,
    is_matrix,
    kind_of,
)

REPLACEMENT = Formula("select(({0} == {1}) | (({0} != {0}) & ({1} != {1})), {2}, {0})")  # replace(), on numbers


def _extreme(sign: str) -> Formula:
    choice = f"select({{0}} {sign} {{1}}, {{0}}, {{1}})"
    return Formula(f"select({{0}} != {{0}}, {{0}}, {choice})", integer=choice)


@binary(arrays=np.maximum, formula=_extreme(">"))
def larger(a: float, b: float) -> float:
    chosen = a if a > b or a != a else b
    return chosen if type(a) is type(b) is int else float(chosen)


@binary(arrays=np.minimum, formula=_extreme("<"))
def smaller(a: float, b: float) -> float:
    chosen = a if a < b or a != a else b
    return chosen if type(a) is type(b) is int else float(chosen)


def _extreme_kind(*kinds: Kind) -> Kind:
    if len(kinds) == 1:
        return kinds[0] & NUMBER | (DOUBLE if kinds[0] & ~NUMBER else 0)
    return reduce(record_of(larger).returns, kinds)  # type: ignore[arg-type]


def _extreme_of(name: str, pair: Any, of_matrix: Any, first: Value, others: tuple[Value, ...]) -> Value:
    if others:
        return reduce(pair, others, first)
    if not kind_of(first) & (NUMBER | MATRIX):
        raise DMLError(f"cannot take the {name} of {describe(first)}")
    return of_matrix(first) if is_matrix(first) else first


@builtin("max", "pmax", effect=Effect.NONE, fresh=True, returns=_extreme_kind)
def maximum(x: Value, /, *others: Value) -> Value:
    """The largest cell of one matrix, or the largest of several operands, cell by cell. NaN wins.

    dml> print(max(1, 7.5, 3))
    7.5
    """
    return _extreme_of("max", larger, aggregates.largest, x, others)


@builtin("min", "pmin", effect=Effect.NONE, fresh=True, returns=_extreme_kind)
def minimum(x: Value, /, *others: Value) -> Value:
    """The smallest cell of one matrix, or the smallest of several operands, cell by cell. NaN wins."""
    return _extreme_of("min", smaller, aggregates.smallest, x, others)


def _where(test: Any, yes: Any, no: Any) -> Any:
    return np.where(test != 0, yes, no)


def select_cells(test: Value, yes: Value, no: Value, /) -> Value:
    return apply_slowly("ifelse", _where, test, yes, no)


declare(select_cells, select_cells, (), Formula("select({0} != 0.0, {1}, {2})"), always(DOUBLE))


def _choice_kind(test: Kind, yes: Kind, no: Kind) -> Kind:
    return (
        MATRIX
        if test == MATRIX or (MATRIX in (yes, no) and not (yes | no) & ~(NUMBER | MATRIX))
        else yes | no | test & MATRIX
    )


@builtin("ifelse", effect=Effect.NONE, pattern=Pattern.CELLWISE, returns=_choice_kind)
def ifelse(test: Scalar | Matrix, yes: Value, no: Value, /) -> Value:
    """`yes` where the test is true and `no` elsewhere. With a scalar test, only the chosen side is evaluated.

    dml> print(ifelse(2 > 1, "yes", "no"))
    yes
    """
    if not isinstance(test, float | int | str):
        return select_cells(test, yes, no)
    chosen, other = (yes, no) if to_boolean(test) else (no, yes)
    return select_cells(1.0, chosen, other) if kind_of(chosen) & NUMBER and is_matrix(other) else chosen


def operation_named(symbol: str) -> Any:
    """The cell-wise operation of two operands that outer() and ppred() call `symbol`."""
    if symbol in ("min", "max"):
        return smaller if symbol == "min" else larger
    record = all_builtins().get({"&&": "&", "||": "|"}.get(symbol, symbol))
    if record is None or record.pattern is not Pattern.CELLWISE or len(record.signature.parameters) != 2:
        raise DMLError(f"{symbol!r} is not an operator", hint='use one such as "+", "==" or "max"')
    return record.function


@builtin("ppred", effect=Effect.NONE, pattern=Pattern.CELLWISE, fresh=True)
def ppred(a: Matrix | float, b: Matrix | float, operator: str, /) -> Matrix:
    """`a operator b`, with the operator given as a string."""
    result = operation_named(operator)(a, b)
    return result if is_matrix(result) else np.full((1, 1), float(result))


@builtin("outer", effect=Effect.NONE, pattern=Pattern.ROWWISE, fresh=True)
def outer(column: Matrix, row: Matrix, operator: str, /) -> Matrix:
    """The operator applied to every pair of a cell of the column and a cell of the row.

    dml> print(toString(outer(seq(1, 2), t(seq(1, 3)), "*"), decimal=0))
    1 2 3
    2 4 6
    """
    if operator == "==" and column.shape[1] == 1 and row.shape[0] == 1:
        from pydml.numerics.one_hot import matches

        if (found := matches(column, row)) is not None:
            return found
    if column.shape[1] == 1 and column.shape[0] == row.shape[0] > 1:  # the library gives it the row repeated already
        column = np.broadcast_to(dense(column), row.shape)
    return operation_named(operator)(column, row)

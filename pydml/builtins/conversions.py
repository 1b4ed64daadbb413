"""Casts between kinds of value, and the sizes of values."""

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.runtime.casts import conform, to_boolean, to_double, to_int
from pydml.runtime.errors import DMLError
from pydml.runtime.values import (
    DOUBLE,
    FRAME,
    KIND_NAMES,
    LIST,
    MATRIX,
    SCALAR,
    DMLList,
    Frame,
    Kind,
    Matrix,
    Scalar,
    Value,
    describe,
    is_matrix,
    is_scalar,
    kind_of,
)


def _scalar_kind(X: Kind) -> Kind:
    return X & SCALAR | (DOUBLE if X & MATRIX else 0) | (SCALAR if X & (FRAME | LIST) else 0)


@builtin("as.scalar", "castAsScalar", effect=Effect.NONE, returns=_scalar_kind)
def as_scalar(X: Value, /) -> Scalar:
    """The one cell of a matrix or a frame, or the one entry of a list.

    dml> L = list(3, "a"); print(as.scalar(L[2]))
    a
    """
    if type(X) is np.ndarray and X.size == 1:
        return X.item() + 0.0
    if is_scalar(X):
        return X
    if X.shape != (1, 1):
        raise DMLError(f"as.scalar needs exactly one value, not {describe(X)}")
    if type(X) is DMLList:
        return as_scalar(X[0])
    if type(X) is Frame:
        from pydml.frames.casts import to_scalar

        return to_scalar(X)
    return float(X[0, 0]) + 0.0


@builtin("as.matrix", effect=Effect.NONE)
def as_matrix(X: Value, /) -> Matrix:
    """A scalar as one cell, a frame as numbers, the one entry of a list, or a list of scalars as a column."""
    if is_matrix(X):
        return X
    if type(X) is Frame:
        from pydml.frames.casts import to_matrix

        return to_matrix(X)
    if type(X) is not DMLList:
        return np.array([[to_double(X)]])
    if len(X) == 1:
        return as_matrix(X[0])
    return np.array([conform(entry, DOUBLE, "each entry for as.matrix") for entry in X], np.float64).reshape(-1, 1)


@builtin("as.list", effect=Effect.NONE)
def as_list(X: Value, /) -> DMLList:
    """The list that is the one entry of a list. Any other list is left as it is."""
    if type(X) is not DMLList:
        return DMLList([X])
    return X[0] if len(X) == 1 and type(X[0]) is DMLList else X


@builtin("as.double", effect=Effect.NONE)
def as_double(x: Value, /) -> float:
    """A scalar as a double. A string is read as a number."""
    return to_double(as_scalar(x))


@builtin("as.integer", effect=Effect.NONE)
def as_integer(x: Value, /) -> int:
    """A scalar as an integer, cut towards zero.

    dml> print(as.integer(-3.9))
    -3
    """
    return to_int(as_scalar(x))


@builtin("as.logical", "as.boolean", effect=Effect.NONE)
def as_logical(x: Value, /) -> bool:
    """Whether a number is not 0, or a string is "true" in either case."""
    return to_boolean(as_scalar(x))


@builtin("typeof", effect=Effect.NONE)
def type_of(X: Value, /) -> Frame | str:
    """The types of a frame's columns, as a frame of one row. For anything else, its kind, such as "matrix"."""
    if type(X) is not Frame:
        return KIND_NAMES[kind_of(X)].split()[1]
    from pydml.frames.schema import declared_types

    return declared_types(X)


@builtin("nrow", effect=Effect.NONE)
def nrow(X: Matrix | Frame | DMLList, /) -> int:
    """The number of rows."""
    return X.shape[0]


@builtin("ncol", effect=Effect.NONE)
def ncol(X: Matrix | Frame | DMLList, /) -> int:
    """The number of columns."""
    return X.shape[1]


@builtin("length", effect=Effect.NONE)
def length(X: Matrix | Frame | DMLList, /) -> int:
    """The number of cells, or of a list's entries."""
    return X.shape[0] * X.shape[1]

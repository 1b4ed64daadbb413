"""Joining matrices, frames, lists and strings."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.numerics import growth, layout
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.lists import DMLList
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import FRAME, LIST, MATRIX, SCALAR, STRING, Kind, Value, describe, is_matrix, is_scalar

LEAST_CELLS_TO_GROW = 1 << 12  # a smaller matrix is copied sooner than a buffer is looked up


def _bound_kind(first: Kind, *more: Kind) -> Kind:
    kind = STRING if first & SCALAR else 0
    if first & LIST:
        kind |= LIST if more else MATRIX | FRAME
    if first & MATRIX:
        kind |= MATRIX
    if first & FRAME or (first & MATRIX and FRAME in more):
        kind |= FRAME
    return kind


@builtin("cbind", "append", effect=Effect.NONE, returns=_bound_kind)
def cbind(first: Value, /, *more: Value) -> Value:
    """Matrices or frames side by side; they may come in one list. Also adds entries to a list, or lines to a string.

    dml> print(cbind(seq(1, 2), seq(3, 4)))
    1.000 3.000
    2.000 4.000
    """
    return _bind((first, *more), 1)


@builtin("rbind", effect=Effect.NONE, returns=_bound_kind)
def rbind(first: Value, /, *more: Value) -> Value:
    """Matrices or frames one below the other; they may come in one list. Also adds entries to a list.

    dml> print(nrow(rbind(seq(1, 2), seq(1, 3))))
    5
    """
    return _bind((first, *more), 0)


@builtin(effect=Effect.NONE, returns=_bound_kind)
def grow_rows(X: Value, more: Value, /) -> Value:
    """rbind(X, more) for a loop that keeps extending X."""
    return growth.grown(X, more, 0) if _can_grow(X, more, 0) else _bind((X, more), 0)


@builtin(effect=Effect.NONE, returns=_bound_kind)
def grow_columns(X: Value, more: Value, /) -> Value:
    """cbind(X, more) for a loop that keeps extending X."""
    return growth.grown(X, more, 1) if _can_grow(X, more, 1) else _bind((X, more), 1)


def _can_grow(X: Value, more: Value, axis: int) -> bool:
    both_dense = type(X) is type(more) is np.ndarray
    return both_dense and X.size >= LEAST_CELLS_TO_GROW and X.shape[1 - axis] == more.shape[1 - axis]


def _bind(values: Sequence[Value], axis: int) -> Value:
    first = values[0]
    if type(first) is np.ndarray:
        cells, across = 0, first.shape[1 - axis]
        for value in values:
            if type(value) is not np.ndarray or value.shape[1 - axis] != across:
                break
            cells += value.size
        else:
            return np.concatenate(values, axis) if cells < layout.SMALL else layout.join(values, axis)
    if isinstance(first, DMLList) and len(values) > 1:
        for value in values[1:]:
            first = _appended(first, value)
        return first
    if isinstance(first, str) and all(map(is_scalar, values)):
        return "\n".join(map(scalar_text, values))
    return _bind_tables(list(_unpacked(values)), axis)


def _bind_tables(parts: list[Value], axis: int) -> Value:
    name = "cbind" if axis else "rbind"
    for part in parts:
        if not is_matrix(part) and not isinstance(part, Frame):
            hint = None if isinstance(part, str) else "as.matrix(x) makes a 1 x 1 matrix of a number"
            raise DMLError(f"{name} joins matrices or frames, not {describe(part)}", hint=hint)
    if any(isinstance(part, Frame) for part in parts):
        from pydml.frames import binding

        return binding.cbind(parts) if axis else binding.rbind(parts)
    for part in parts:
        if part.shape[1 - axis] != parts[0].shape[1 - axis]:
            counts = f"{parts[0].shape[1 - axis]} {'rows' if axis else 'columns'} against {part.shape[1 - axis]}"
            raise DMLError(f"cannot {name} {describe(parts[0])} and {describe(part)}: {counts}")
    return layout.join(parts, axis) if parts else np.zeros((0, 0))


def _unpacked(values: Iterable[Value]) -> Iterator[Value]:
    for value in values:
        if isinstance(value, DMLList):
            yield from _unpacked(value)
        else:
            yield value


def _appended(entries: DMLList, value: Value) -> DMLList:
    is_list = isinstance(value, DMLList)
    if not entries.names:
        return entries.appended(value[0] if is_list and len(value) == 1 else value)
    if not is_list or not value.names:
        raise DMLError(f"cannot append {describe(value)} to a named list", hint="name it: append(L, list(name=x))")
    return DMLList([*entries, *value], entries.names + value.names)

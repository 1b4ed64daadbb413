"""Operations that the compiler itself puts in programs, for loops, calls and in-place updates."""

from typing import NamedTuple

import numpy as np

from pydml.builtins.indexing import private_copy
from pydml.builtins.registry import Effect, builtin, record_of
from pydml.runtime import casts
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import Thresholds, all_zeros, dense, estimate_nonzeros, is_dense, sparse, suits_sparse
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import (
    ABSENT,
    ANY,
    BOOLEAN,
    DMLList,
    Frame,
    Matrix,
    Scalar,
    Value,
    describe,
    is_matrix,
    is_scalar,
)

MOST_LIST_ENTRIES_SEARCHED = 32
_ZERO = bytes(8)


class Unassigned(NamedTuple):
    """Stands for a result that its function left unset, which is an error only if the caller takes it."""

    function: str
    name: str


@builtin(effect=Effect.NONE)
def conform(value: object, wanted: int, role: str, /) -> Value:
    return casts.conform(value, wanted, role)


@builtin(effect=Effect.NONE)
def unassigned(function: str, name: str, /) -> Value:
    return Unassigned(function, name)


@builtin(effect=Effect.NONE, shape=lambda X: X.shape)
def settled(X: Matrix, /) -> Matrix:
    """X, stored as CSR if it is large and nearly all zero."""
    if not is_dense(X) or X.size < Thresholds.least_cells:
        return X
    rows, cols = X.shape
    # Converting takes time, so it must suit with a margin.
    if suits_sparse(rows, cols, estimate_nonzeros(X)) and suits_sparse(rows, cols, 2 * int(np.count_nonzero(X != 0))):
        return sparse(X)
    return X


def taken(results: tuple[Value, ...], count: int) -> tuple[Value, ...]:
    """The first `count` results of a call."""
    results = results[:count]
    for result in results:
        if type(result) is Unassigned:
            raise DMLError(f"{result.function} ended without assigning {result.name}")
    return results


@builtin("exists", effect=Effect.NONE)
def exists(variable: Value, /) -> bool:
    """Whether a variable, given as itself or by its name in quotes, has a value.

    dml> x = 1; print(exists(x) & !exists("y"))
    TRUE
    """
    return True  # the compiler calls this only with a variable that it could read


@builtin(effect=Effect.NONE, returns=lambda kind: kind & (ANY | ABSENT) or ANY)
def defined(variable: object, /) -> Value:
    """Marks the place where a variable that may have no value is read, so that the error stays there."""
    return variable


@builtin(effect=Effect.NONE)
def absent(value: object, /) -> bool:
    return value is None


@builtin(effect=Effect.NONE)
def scalar(value: Value, /) -> bool:
    return is_scalar(value)


@builtin(effect=Effect.NONE)
def condition(value: Value, /) -> bool:
    if not is_scalar(value) and value.shape != (1, 1):
        hint = "reduce it to one value first, as in sum(X) > 0" if is_matrix(value) else None
        raise DMLError(f"a condition must be a scalar, not {describe(value)}", hint=hint)
    return casts.conform(value, BOOLEAN, "a condition")


@builtin(effect=Effect.NONE)
def only_cell(X: Matrix, /) -> float:
    """For a matrix that is joined to a string."""
    if X.shape != (1, 1):
        raise DMLError(f"cannot join a string and {describe(X)} with +", hint="toString(X) makes text of a matrix")
    return float(X[0, 0]) + 0.0


@builtin(effect=Effect.WORLD)
def fail(message: str, hint: str | None, /) -> Value:
    """A mistake in the library, which matters only if it is reached."""
    raise DMLError(message, hint=hint)


@builtin(effect=Effect.WORLD)
def unknown_scalar() -> Scalar:
    """Stands for a $argument in a script that is being checked."""
    raise DMLError("the script's arguments are not known")


@builtin(effect=Effect.NONE)
def counted(first: int | float, last: int | float, step: int | float | None, /) -> Value:
    """The values of a loop's variable: ints, unless the step has a fraction. With no step, there is at least one."""
    for bound in (first, last, step or 0):
        if not abs(bound) <= casts.LARGEST_INT // 2:
            raise DMLError(f"a loop cannot count to or by {scalar_text(bound)}")
    if step is None:
        step = 1 if int(first) <= int(last) else -1
    if step == 0:
        raise DMLError("a loop cannot count by 0")
    if step % 1 == 0:
        return range(int(first), int(last) + (1 if step > 0 else -1), int(step))
    from pydml.builtins.construction import seq

    return each_cell(seq(first, last, step)) if (last - first) * step >= 0 else []


@builtin(effect=Effect.NONE)
def each_cell(X: Matrix, /) -> Value:
    return dense(X).ravel().tolist()


@builtin(effect=Effect.NONE)
def iterator(values: Value, /) -> Value:
    return iter(values)


@builtin(effect=Effect.WORLD)
def following(values: Value, /) -> Value | None:
    """The next value of an iterator, if it has one."""
    return next(values, None)


@builtin(effect=Effect.NONE, fresh=True)
def zeros_like(X: Matrix, /) -> Matrix:
    return all_zeros(*X.shape)


@builtin(effect=Effect.NONE, returns=lambda X, _: X)
def writable(X: Value, owned: bool, /) -> Value:
    """X, ready for the iterations of a parfor to write into."""
    if type(X) is DMLList:
        return DMLList(X, X.names)
    if not is_matrix(X) or (X.shape[0] * X.shape[1] >= Thresholds.huge_cells and not is_dense(X)):
        return X.copy() if is_matrix(X) else X
    return dense(X) if owned or not is_dense(X) else private_copy(X)


@builtin(effect=Effect.NONE)
def stand_in(operation: Value, /, *args: object, **keywords: object) -> Matrix:
    """Fails as the operation would, or else gives a matrix of its result's shape whose cells nothing reads."""
    return np.ndarray(record_of(operation).shape(*args, **keywords), np.float64, _ZERO, 0, (0, 0))  # type: ignore[misc]


@builtin(effect=Effect.NONE)
def apart(value: object, X: Value, /) -> bool:
    """Whether an update of X in place would leave `value` as it is."""
    if type(value) is np.ndarray:
        return type(X) is not np.ndarray or not np.may_share_memory(value, X)
    if type(value) is DMLList:
        return value is not X and len(value) <= MOST_LIST_ENTRIES_SEARCHED and all(apart(entry, X) for entry in value)
    return value is not X and type(value) is not Frame

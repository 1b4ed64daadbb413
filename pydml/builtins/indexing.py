"""X[rows, cols], read and written. Each subscript is a first and a last index, either of which may be absent."""

from numpy import ndarray

from pydml.builtins.registry import Effect, builtin
from pydml.runtime import memory
from pydml.runtime.casts import conform
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense, is_dense, suits_sparse
from pydml.runtime.values import (
    ANY,
    DOUBLE,
    FRAME,
    INT,
    LIST,
    MATRIX,
    NUMBER,
    DMLList,
    Frame,
    Kind,
    Matrix,
    Value,
    describe,
    kind_of,
)

_LEAST_ROWS_TO_GATHER = 256


def _position(subscript: Value, X: Value, unit: str) -> int:
    if type(subscript) is str and type(X) is DMLList:
        return X.offset_of(subscript) + 1
    if type(subscript) is float and subscript != subscript:
        raise DMLError(f"the {unit} index is NaN")
    try:
        return conform(subscript, INT, f"a {unit} index")
    except DMLError as error:
        if kind_of(subscript) == MATRIX:
            error.hint = 'to pick rows by a 0/1 vector, use removeEmpty(target=X, margin="rows", select=v)'
        raise


def _extent(first: Value, last: Value, X: Value, axis: int) -> slice:
    """The 0-based range that a subscript picks."""
    length = X.shape[axis]
    if first is None:
        return slice(0, length)
    unit = "entry" if type(X) is DMLList else ("row", "column")[axis]
    low = first if type(first) is int else _position(first, X, unit)
    high = low if last is None else last if type(last) is int else _position(last, X, unit)
    if 1 <= low <= high <= length:
        return slice(low - 1, high)
    asked = f"{unit} {low}" if last is None else f"the {unit} range {low}:{high}"
    if 1 <= high < low <= length:
        raise DMLError(f"{asked} runs backwards in {describe(X)}")
    raise DMLError(f"{asked} is outside {describe(X)}", hint="indexes start at 1" if low < 1 else None)


def extents(X: Value, row: Value, last_row: Value, col: Value, last_col: Value) -> tuple[slice, slice]:
    if not kind_of(X) & (MATRIX | FRAME | LIST):
        raise DMLError(f"cannot index {describe(X)}")
    return _extent(row, last_row, X, 0), _extent(col, last_col, X, 1)


def _same_container(X: Kind, *_: Kind) -> Kind:
    return X & (MATRIX | FRAME | LIST) or ANY


@builtin(effect=Effect.NONE, returns=_same_container)
def index(X: Value, row: Value | None, last_row: Value | None, col: Value | None, last_col: Value | None, /) -> Value:
    """Part of a dense matrix is a view of it."""
    if type(X) is ndarray:
        if col is None and last_row is None and type(row) is int and 0 < row <= len(X):
            return X[row - 1 : row]
        part = X[_extent(row, last_row, X, 0), _extent(col, last_col, X, 1)]
        # Every use of a strided column would pull whole cache lines through memory again.
        return part.copy() if part.shape[1] == 1 < X.shape[1] and len(part) >= _LEAST_ROWS_TO_GATHER else part
    rows, cols = extents(X, row, last_row, col, last_col)
    if type(X) is DMLList:
        return X.part(rows.start, rows.stop)
    if type(X) is Frame:
        from pydml.frames.indexing import select

        return select(X, rows, cols)
    from pydml.numerics.sparse_edits import read_block

    return read_block(X, rows, cols)


@builtin(effect=Effect.NONE, fresh=True, returns=_same_container)
def index_copy(
    X: Value, row: Value | None, last_row: Value | None, col: Value | None, last_col: Value | None, /
) -> Value:
    """The same, for a matrix that is about to be updated in place."""
    part = index(X, row, last_row, col, last_col)
    return part.copy() if is_dense(part) and part.base is not None else part


@builtin(effect=Effect.NONE)
def cell(X: Matrix, row: Value, col: Value, /) -> float:
    """as.scalar(X[row, col])"""
    if type(X) is ndarray and type(row) is type(col) is int and row > 0 and col > 0:
        try:
            return X.item(row - 1, col - 1) + 0.0
        except IndexError:
            pass
    return index(X, row, None, col, None).item() + 0.0


@builtin(effect=Effect.NONE, returns=_same_container)
def replaced(
    X: Value, value: Value, row: Value | None, last_row: Value | None, col: Value | None, last_col: Value | None, /
) -> Value:
    """X with `value` in the place of X[...]: what left-indexing assigns to X."""
    return update(X, False, value, row, last_row, col, last_col)


@builtin(effect=Effect.NONE)
def update(
    X: Value,
    owned: bool,
    value: Value,
    row: Value | None,
    last_row: Value | None,
    col: Value | None,
    last_col: Value | None,
    /,
) -> Value:
    """The same, but it changes X itself if that is `owned`: nothing else can reach its cells."""
    simple = owned and type(X) is ndarray and last_row is last_col is None and type(value) in (float, int)
    if simple and type(row) is int and type(col) is int and 0 < row <= X.shape[0] and 0 < col <= X.shape[1]:
        X[row - 1, col - 1] = value
        return X
    rows, cols = extents(X, row, last_row, col, last_col)
    if type(X) is DMLList:
        return _replace_entries(X, owned, rows, value)
    if type(X) is Frame:
        from pydml.frames.indexing import assign

        return assign(X, rows, cols, value)
    shape = (rows.stop - rows.start, cols.stop - cols.start)
    if kind_of(value) & NUMBER or (shape == (1, 1) and type(value) is str):
        value = conform(value, DOUBLE, "a cell of a matrix")
    elif kind_of(value) != MATRIX or value.shape != shape:
        hint = "is a t() missing?" if getattr(value, "shape", None) == shape[::-1] else None
        raise DMLError(f"cannot put {describe(value)} in a {shape[0]} x {shape[1]} part of {describe(X)}", hint=hint)
    if not is_dense(X):
        filled = shape[0] * shape[1] if isinstance(value, float) or is_dense(value) else value.nnz
        if suits_sparse(X.shape[0], X.shape[1], filled):
            from pydml.numerics.sparse_edits import write_block

            return write_block(X, owned, rows, cols, value)
        X = dense(X)
    elif not owned:
        X = private_copy(X)
    X[rows, cols] = value if type(value) is float else dense(value)
    return X


def private_copy(X: Matrix) -> Matrix:
    copy = memory.empty(*X.shape)
    copy[:] = X
    return copy


def _replace_entries(L: DMLList, owned: bool, entries: slice, value: Value) -> DMLList:
    count = entries.stop - entries.start
    # L[i] is a list of one, so that is what L[i] = ... takes. Anything else stands for itself.
    new = list(value) if type(value) is DMLList and (len(value) == count or count > 1) else [value]
    if len(new) != count:
        raise DMLError(f"cannot put {describe(value)} in {count} entries of {describe(L)}")
    result = L.replaced(entries, new, owned and not any(type(entry) is DMLList for entry in new))
    if L.names and type(value) is DMLList and value.names and len(value) == count:  # the entries bring their names
        result.names = L.names[: entries.start] + value.names + L.names[entries.stop :]
    return result

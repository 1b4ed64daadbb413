"""Shapes, for the checker, of operations that declare none because more than a shape can go wrong in them.

Where the arguments do not fit, a rule calls the operation itself, which refuses them before it computes anything.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from pydml.analysis.facts import ODD_SIDES, Fact, constant, matrix
from pydml.builtins import construction, control, indexing
from pydml.builtins.registry import all_builtins
from pydml.numerics.cellwise import result_shape
from pydml.runtime.casts import to_int
from pydml.runtime.matrices import require_size, require_square
from pydml.runtime.values import ABSENT, INT, MATRIX, NUMBER, Dense, Value


def _operation(name: str) -> Any:
    return all_builtins()[name].function


def _bound(name: str, axis: int, *parts: Value) -> tuple[int, int]:
    if any(isinstance(part, float) or part.shape[1 - axis] != parts[0].shape[1 - axis] for part in parts):
        _operation(name)(*parts)
    along, across = sum(part.shape[axis] for part in parts), parts[0].shape[1 - axis]
    return (across, along) if axis else (along, across)


def _diagonal(X: Dense) -> tuple[int, int]:
    rows, cols = X.shape
    if cols not in (1, rows):
        _operation("diag")(X)
    return rows, rows if cols == 1 else 1


def _solution(A: Dense, B: Dense) -> tuple[int, int]:
    if len(A) != len(B):
        _operation("solve")(A, B)
    return A.shape[1], B.shape[1]


def _square(name: str, X: Dense) -> tuple[int, ...]:
    require_square(X, name)
    return X.shape


# Each is given stand-ins, and only asks whether their sides are 1 or equal.
COMPARING_RULES: dict[Any, Callable[..., Any]] = {
    control.condition: control.condition,
    _operation("as.scalar"): _operation("as.scalar"),
    _operation("cbind"): partial(_bound, "cbind", 1),
    _operation("rbind"): partial(_bound, "rbind", 0),
    _operation("diag"): _diagonal,
    _operation("solve"): _solution,
    **{_operation(name): partial(_square, name) for name in ("trace", "det", "inv", "cholesky")},
    **{_operation(name): partial(result_shape, name) for name in ("min", "max", "log")},
    **{_operation(name): lambda X: X.shape for name in ("as.matrix", "rev", "cumsum", "cumprod", "cummin", "cummax")},
    **{_operation(name): lambda X: (len(X), 1) for name in ("rowVars", "rowSds", "rowIndexMax", "rowIndexMin")},
    **{_operation(name): lambda X: (1, X.shape[1]) for name in ("colVars", "colSds")},
}


def _sized(rows: Fact, cols: Fact, *_: Fact) -> Fact:
    if rows.is_constant and cols.is_constant:
        require_size(rows.value, cols.value)
    return matrix(*[side.value if side.is_constant else None for side in (rows, cols)])


def _constructed(data: Fact, rows: Fact, cols: Fact, *_: Fact) -> Fact:
    result = _sized(rows, cols)
    has_cells = result.is_settled and data.is_settled and not data.kind & NUMBER
    if has_cells and (data.is_constant or data.stand_in.size != result.stand_in.size):
        construction.matrix(data.stand_in, rows.value, cols.value)
    return result


def _sequence(first: Fact, last: Fact, step: Fact) -> Fact:
    if not (first.is_constant and last.is_constant and step.is_constant):
        return matrix(None, 1)
    by = (1.0 if first.value <= last.value else -1.0) if step.value is None else step.value
    return matrix(construction.sequence_length(first.value, last.value, by), 1)


def _side(axis: int, X: Fact) -> Fact | None:
    return None if X.shape[axis] is None else constant(X.shape[axis])


def _length(X: Fact) -> Fact:
    return constant(X.stand_in.size) if X.kind == MATRIX and X.is_settled else Fact(INT)


def _picked(first: Fact, last: Fact, length: int | None) -> int | None:
    """How many rows or columns a subscript picks."""
    if first.kind == ABSENT:
        return length
    if last.kind == ABSENT:
        return 1
    if all(bound.is_constant and bound.kind & NUMBER for bound in (first, last)):
        return to_int(last.value) - to_int(first.value) + 1
    return None


def _part(X: Fact, row: Fact, last_row: Fact, col: Fact, last_col: Fact) -> Fact | None:
    if X.kind == MATRIX or X.is_constant:
        indexing.extents(X.stand_in, *_known_bounds(row, last_row), *_known_bounds(col, last_col))
    return matrix(_picked(row, last_row, X.shape[0]), _picked(col, last_col, X.shape[1])) if X.kind == MATRIX else None


def _known_bounds(*bounds: Fact) -> list[Value]:
    """Or else an empty subscript. The unknown side of a stand-in is long, but the real one could be longer."""
    known = all(b.is_constant and not (b.kind & NUMBER and b.value > min(ODD_SIDES)) for b in bounds)
    return [bound.value if known else None for bound in bounds]


def _replaced(X: Fact, value: Fact, *subscripts: Fact) -> Fact | None:
    part = _part(X, *subscripts)
    if part and X.is_settled and part.is_settled and value.kind == MATRIX and value.is_settled:
        (rows, cols), whole = part.stand_in.shape, X.stand_in
        if value.shape != part.shape and rows and cols:
            indexing.replaced(whole, value.stand_in, 1, rows, 1, cols)
    return X if X.kind == MATRIX else None


# Each is given what is known of the arguments, and gives None if it can add nothing to the declared kind.
RULES: dict[Any, Callable[..., Fact | None]] = {
    _operation("rand"): _sized,
    _operation("matrix"): _constructed,
    _operation("seq"): _sequence,
    _operation("nrow"): partial(_side, 0),
    _operation("ncol"): partial(_side, 1),
    _operation("length"): _length,
    indexing.index: _part,
    indexing.replaced: _replaced,
}

"""Comparing frames cell by cell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, casts, schema
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import Scalar, Value, describe, is_scalar

_COMPARISONS = {
    "==": "equal",
    "!=": "not_equal",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}


def _compare(symbol: str, left: pa.Array, right: pa.Array) -> pa.Array:
    """A missing cell equals another missing cell, and is neither below nor above anything."""
    left, right = schema.unify([left, right])
    outcome = arrays.to_numpy(pc.call_function(_COMPARISONS[symbol], [left, right]), null=symbol == "!=")
    if left.null_count and right.null_count:
        outcome = np.where(arrays.present(left) | arrays.present(right), outcome, symbol in ("==", "<=", ">="))
    return arrays.from_numpy(outcome)


def _spread(value: Scalar, F: Frame) -> Frame:
    cells = (casts.column_of(scalar_text(value) if schema.is_text(column) else value) for column in F.columns)
    return Frame([arrays.repeat(cell, F.shape[0]) for cell in cells])


def apply(symbol: str, left: Value, right: Value) -> Frame:
    """A BOOLEAN frame. Cells compare as text if either column is text; a scalar is compared with every cell."""
    if symbol not in _COMPARISONS:
        joins_text = symbol == "+" and (isinstance(left, str) or isinstance(right, str))
        raise DMLError(
            f"cannot compute {describe(left)} {symbol} {describe(right)}: frames can only be compared",
            hint="toString(F) is a frame's text, and as.scalar(F[i, j]) one cell"
            if joins_text
            else "as.matrix(F) gives its numbers",
        )
    A = _spread(left, right) if is_scalar(left) else casts.to_frame(left)
    B = _spread(right, left) if is_scalar(right) else casts.to_frame(right)
    if A.shape != B.shape:
        raise DMLError(f"cannot compare {describe(left)} with {describe(right)}: their shapes differ")
    return Frame([_compare(symbol, a, b) for a, b in zip(A.columns, B.columns, strict=True)])

"""Frames from scalars and matrices, and back."""

from collections.abc import Sequence
from math import nan

import numpy as np
import pyarrow as pa

from pydml.frames import arrays, detection, schema
from pydml.frames.columnwise import each_column, in_tiles, numbered_names
from pydml.runtime import matrices, memory
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.values import Dense, Matrix, Scalar, Value, describe, is_matrix, is_scalar

_TYPE_OF_SCALAR = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: arrays.STRING}
_MISSING: dict[str, Scalar] = {"BOOLEAN": False, "UINT8": 0, "INT32": 0, "INT64": 0, "FP32": nan, "FP64": nan}


def column_of(value: Scalar) -> pa.Array:
    return arrays.from_cells([value], _TYPE_OF_SCALAR[type(value)])


def row_of(texts: Sequence[str]) -> Frame:
    cells = arrays.from_strings(texts)
    return Frame([cells.slice(at, 1) for at in range(len(cells))])


def from_matrix(X: Matrix) -> Frame:
    """Each column gets the narrowest type that keeps its values."""
    cells = matrices.dense(X)
    rows, cols = cells.shape
    columns = [np.empty(rows) for _ in range(cols)]

    def copy(tile: slice) -> None:
        for at, values in enumerate(columns):
            values[tile] = cells[tile, at]

    in_tiles(copy, rows, cols)
    return Frame(each_column(lambda at: detection.narrowed(columns[at]), numbered_names(cols), rows))


def to_frame(value: Value) -> Frame:
    if isinstance(value, Frame):
        return value
    if is_scalar(value):
        return Frame([column_of(value)])
    if is_matrix(value):
        return from_matrix(value)
    raise DMLError(f"cannot make a frame of {describe(value)}")


def to_matrix(F: Frame) -> Dense:
    """Missing cells become NaN, and true and false 1 and 0."""
    rows, cols = F.shape
    X = memory.empty(rows, cols)
    columns = F.columns
    numbers = each_column(lambda at: schema.as_doubles(columns[at]), F.names, rows)

    def copy(tile: slice) -> None:
        for at, values in enumerate(numbers):
            X[tile, at] = values[tile]

    in_tiles(copy, rows, cols)
    return X


def to_scalar(F: Frame) -> Scalar:
    """The one cell, as its column's type. A missing cell is the text `null`, NaN, 0 or FALSE."""
    if F.shape != (1, 1):
        raise DMLError(f"only a 1 x 1 frame can become a scalar, not {describe(F)}")
    column = F.columns[0]
    cell = column[0].as_py()
    if type(cell) is str:
        return cell
    name = schema.type_name(column)
    if cell is None:
        return _MISSING.get(name, "null")
    if name == "FP32":
        return float(column.cast(arrays.STRING)[0].as_py())
    return cell.decode() if isinstance(cell, bytes) else cell

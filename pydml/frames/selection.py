"""Picking and replacing cells by their values."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, casts, indexing, schema, spelling
from pydml.frames.columnwise import each_column
from pydml.runtime import matrices
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.numerals import parse_double, scalar_text
from pydml.runtime.values import Matrix, Scalar, describe


def _equal_to(column: pa.Array, text: str) -> np.ndarray:
    return arrays.to_numpy(pc.equal(schema.as_text(column), arrays.text(text)))


def _not_empty(column: pa.Array) -> np.ndarray:
    if schema.is_text(column):
        return spelling.filled(column) & ~_equal_to(column, "0")
    return arrays.to_numpy(column) != 0


def _empty_cell(column: pa.Array) -> pa.Array:
    return arrays.from_cells([None if schema.is_text(column) else 0], column.type)


def remove_empty(F: Frame, margin: str, select: Matrix | None, empty_return: bool) -> Frame:
    """Without the rows or columns that hold only nulls, blanks and zeros, or that `select` has a zero for."""
    by_rows = margin == "rows"
    size = F.shape[0 if by_rows else 1]
    if select is not None:
        if select.shape not in ((size, 1), (1, size)):
            raise DMLError(
                f"select must be a vector of {size} for the {margin} of {describe(F)}, not {describe(select)}"
            )
        kept = matrices.dense(select).ravel() != 0
    elif by_rows:
        kept = np.zeros(size, bool)
        for column in F.columns:
            kept |= _not_empty(column)
    else:
        kept = np.array([_not_empty(column).any() for column in F.columns], bool)

    if empty_return and not kept.any():
        if by_rows:
            return Frame([_empty_cell(column) for column in F.columns], F.given_names)
        return Frame([pa.nulls(F.shape[0], arrays.STRING)])
    if by_rows:
        mask = arrays.from_numpy(kept)
        return Frame([column.filter(mask) for column in F.columns], F.given_names)
    positions = np.flatnonzero(kept)
    return Frame([F.columns[at] for at in positions], F.given_names and [F.given_names[at] for at in positions])


def _hits(column: pa.Array, pattern: Scalar) -> np.ndarray:
    text = scalar_text(pattern)
    if schema.is_text(column):
        return _equal_to(column, text)
    if schema.type_name(column) == "BOOLEAN":
        return _equal_to(column, text.lower())
    try:
        number = parse_double(text)
    except DMLError:
        return np.zeros(len(column), bool)
    if schema.type_name(column) in schema.INTEGRAL and text.lstrip("-").isdecimal():
        return _equal_to(column, text)  # doubles would confuse long neighbours
    values = schema.as_doubles(column)
    return np.isnan(values) if number != number else values == number


def replace(F: Frame, pattern: Scalar, replacement: Scalar) -> Frame:
    """Whole cells that equal `pattern`, as text in columns of text and as numbers in columns of numbers."""
    columns = F.columns

    def replaced(at: int) -> pa.Array:
        column = columns[at]
        hits = _hits(column, pattern)
        if not hits.any():
            return column
        column, cell = schema.unify([column, indexing.fitted(casts.column_of(scalar_text(replacement)), column)])
        return pc.if_else(arrays.from_numpy(hits), cell[0], column)

    return F.with_columns(each_column(replaced, F.names, F.shape[0]))

"""Finding and mending cells that do not suit their column."""

from itertools import permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, detection, schema
from pydml.frames.columnwise import each_column
from pydml.runtime.frame import Frame


def drop_invalid_type(F: Frame, types: list[str]) -> Frame:
    columns = F.columns

    def cleaned(at: int) -> pa.Array:
        return arrays.keep_only(columns[at], detection.looks_like(columns[at], types[at]))

    return F.with_columns(each_column(cleaned, F.names, F.shape[0]))


def drop_invalid_length(F: Frame, limits: np.ndarray) -> Frame:
    def cleaned(column: pa.Array, limit: float) -> pa.Array:
        if limit == -1:
            return column
        return arrays.keep_only(column, arrays.to_numpy(pc.utf8_length(schema.as_text(column))) <= limit)

    return F.with_columns([cleaned(column, limit) for column, limit in zip(F.columns, limits, strict=True)])


def _belongs(column: pa.Array, name: str) -> np.ndarray:
    """Like detection.looks_like, but a number is out of place among strings."""
    if name == "STRING":
        return ~detection.looks_like(column, "FP64") | ~arrays.present(column)
    return detection.looks_like(column, name)


def swap_values(F: Frame, types: list[str]) -> Frame:
    """Exchanges a cell that does not suit its type with another of its row, if then each is where it belongs."""
    columns = list(F.columns)
    belongs = [{name: _belongs(column, name) for name in set(types)} for column in columns]
    for here, there in permutations(range(len(columns)), 2):
        a, b = belongs[here], belongs[there]
        mine, theirs = types[here], types[there]
        swapped = ~a[mine] & a[theirs] & b[mine] & ~(b[theirs] & arrays.present(columns[there]))
        if swapped.any():
            mask = arrays.from_numpy(swapped)
            first, second = schema.unify([columns[here], columns[there]])
            columns[here], columns[there] = pc.if_else(mask, second, first), pc.if_else(mask, first, second)
            for name in a:
                a[name], b[name] = np.where(swapped, b[name], a[name]), np.where(swapped, a[name], b[name])
    return F.with_columns(columns)

"""A frame as toString() shows it."""

import pyarrow as pa

from pydml.frames import schema
from pydml.runtime.frame import Frame
from pydml.runtime.numerals import fixed_text, scalar_text


def _cells(column: pa.Array, decimal: int) -> list[str]:
    name = schema.type_name(column)
    cells = (column if name in ("FP64", "BOOLEAN") else schema.as_text(column)).to_pylist()
    if name == "FP64" and decimal >= 0:
        return ["null" if cell is None else fixed_text(cell, decimal) for cell in cells]
    return ["null" if cell is None else scalar_text(cell) for cell in cells]


def render(F: Frame, rows: int, cols: int, decimal: int, sep: str, linesep: str) -> str:
    """At most `rows` rows and `cols` columns; all of them for a negative limit."""
    across = slice(cols if cols >= 0 else None)
    columns = [column[:rows] if rows >= 0 else column for column in F.columns[across]]
    lines = [
        f"# FRAME: nrow = {F.shape[0]}, ncol = {F.shape[1]}",
        f"#{sep}{sep.join(F.names[across])}",
        f"#{sep}{sep.join(map(schema.type_name, columns))}",
        *map(sep.join, zip(*(_cells(column, decimal) for column in columns), strict=True)),
    ]
    return linesep.join(lines) + linesep

"""A value as the REPL and a notebook show it: small enough for a screen, with its size."""

from __future__ import annotations

from pydml.builtins.printing import to_string
from pydml.runtime.matrices import dense
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import DMLList, Frame, Value, describe, is_scalar

MOST_ROWS = 20
MOST_COLUMNS = 8


def shown(value: Value) -> str:
    if is_scalar(value):
        return summary(value)
    lines = [describe(value).removeprefix("a ")]
    if type(value) is DMLList:
        labels = value.names or range(1, len(value) + 1)
        lines += [f"  {label}: {summary(entry)}" for label, entry in zip(labels[:MOST_ROWS], value, strict=False)]
    elif type(value) is Frame:
        lines += to_string(value, MOST_ROWS, MOST_COLUMNS).splitlines()[1:]
    else:
        cells = [[_cell(x) for x in row] for row in dense(value[:MOST_ROWS, :MOST_COLUMNS]).tolist()]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        more = "  ..." * (value.shape[1] > MOST_COLUMNS)
        lines += [
            "".join(cell.rjust(width + 2) for cell, width in zip(row, widths, strict=True)) + more for row in cells
        ]
    return "\n".join(lines + ["  ..."] * (value.shape[0] > MOST_ROWS))


def summary(value: Value) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    return scalar_text(value) if is_scalar(value) else describe(value).removeprefix("a ")


def _cell(number: float) -> str:
    return f"{number + 0.0:.6g}".replace("nan", "NaN").replace("inf", "Inf")

"""A value as the REPL and a notebook show it: small enough for a screen, with its size."""

from pydml.builtins.control import each_cell
from pydml.builtins.indexing import index
from pydml.builtins.printing import to_string
from pydml.execution.linking import Hooks
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import DMLList, Frame, Matrix, Value, describe, is_scalar

MOST_ROWS = 20
MOST_COLUMNS = 8


def shown(value: Value, hooks: Hooks | None = None) -> str:
    """`hooks` are those of the program that made the value, which may be on a cluster."""
    if is_scalar(value):
        return summary(value)
    lines = [summary(value)]
    if type(value) is DMLList:
        labels = value.names or range(1, len(value) + 1)
        lines += [f"  {label}: {summary(entry)}" for label, entry in zip(labels[:MOST_ROWS], value, strict=False)]
    elif type(value) is Frame:
        lines += to_string(value, MOST_ROWS, MOST_COLUMNS).splitlines()[1:]
    elif 0 not in value.shape:
        lines += _corner(value, hooks or Hooks())
    return "\n".join(lines + ["  ..."] * (value.shape[0] > MOST_ROWS))


def _corner(X: Matrix, hooks: Hooks) -> list[str]:
    rows, cols = min(X.shape[0], MOST_ROWS), min(X.shape[1], MOST_COLUMNS)
    numbers = hooks.operation(each_cell)(hooks.operation(index)(X, 1, rows, 1, cols))
    cells = [_cell(number) for number in numbers]
    widths = [max(map(len, cells[col::cols])) + 2 for col in range(cols)]
    more = "  ..." * (X.shape[1] > cols)
    return [
        "".join(map(str.rjust, cells[row * cols : (row + 1) * cols], widths, strict=True)) + more for row in range(rows)
    ]


def summary(value: Value) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    return scalar_text(value) if is_scalar(value) else describe(value).removeprefix("a ")


def _cell(number: float) -> str:
    return f"{number + 0.0:.6g}".replace("nan", "NaN").replace("inf", "Inf")

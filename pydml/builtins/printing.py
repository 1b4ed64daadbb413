"""Values as text, printing, and stopping."""

import time

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense
from pydml.runtime.numerals import fixed_text, scalar_text
from pydml.runtime.session import current_session
from pydml.runtime.values import DMLList, Frame, Matrix, Scalar, Value, is_matrix, is_scalar

MOST_DECIMALS = 340


def _triples(X: Matrix) -> list[tuple[int, int, float]]:
    rows, cols = X.nonzero()
    values = np.asarray(X[rows, cols]).tolist() if len(rows) else []
    return list(zip((rows + 1).tolist(), (cols + 1).tolist(), values, strict=True))


@builtin("toString", effect=Effect.NONE)
def to_string(
    target: Value,
    rows: int = 100,
    cols: int = 100,
    decimal: int = 3,
    sparse: bool = False,
    sep: str = " ",
    linesep: str = "\n",
) -> str:
    """A value as text. Only the first `rows` rows and `cols` columns are shown; a negative number shows all.

    With `sparse`, each cell that is not zero is a line of its row, column and value.

    dml> print(toString(matrix("1 2 3 4", rows=2, cols=2), decimal=1, sep=", "))
    1.0, 2.0
    3.0, 4.0
    """
    if is_scalar(target):
        return scalar_text(target)
    if type(target) is DMLList:
        parts = [
            ("\nMatrix:\n" if is_matrix(entry) else "\n" if type(entry) is Frame else "")
            + to_string(entry, rows, cols, decimal, sparse, sep, linesep)
            for entry in target
        ]
        return f"List containing:\n[{', '.join(parts)}]"
    if type(target) is Frame:
        from pydml.frames.printing import render

        return render(target, rows, cols, decimal, sep, linesep)
    decimal = min(decimal, MOST_DECIMALS) if decimal >= 0 else 3
    shown = target[: rows if rows >= 0 else None, : cols if cols >= 0 else None]
    if sparse:
        return "".join(f"{i}{sep}{j}{sep}{fixed_text(value, decimal)}{linesep}" for i, j, value in _triples(shown))
    return "".join(sep.join([fixed_text(value, decimal) for value in row]) + linesep for row in dense(shown).tolist())


@builtin(effect=Effect.NONE)
def text_of(value: Scalar, /) -> str:
    return scalar_text(value)


@builtin("print", effect=Effect.WORLD)
def print_line(value: Value = "", /, *arguments: Value) -> None:
    """Prints a value and a line break. With more arguments, the first is a format as Java's printf takes.

    dml> print("%d items at %.2f", 3, 4.5)
    3 items at 4.50
    """
    if arguments:
        from pydml.runtime.printf import formatted

        value = formatted(to_string(value), [x if is_scalar(x) else to_string(x) for x in arguments])
    current_session().write(to_string(value) + "\n")


@builtin("stop", effect=Effect.WORLD)
def stop(message: Value = "stopped", /) -> None:
    """Ends the program with an error."""
    raise DMLError(to_string(message))


@builtin("assert", effect=Effect.WORLD)
def assert_true(condition: bool, /) -> None:
    """Ends the program with an error unless the condition holds."""
    if not condition:
        raise DMLError("assertion failed")


@builtin("time", effect=Effect.WORLD)
def clock() -> int:
    """Nanoseconds since some fixed moment, for timing part of a program."""
    return time.perf_counter_ns()

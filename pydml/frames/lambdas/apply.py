"""Applying a lambda to the cells, rows, columns or pairs of cells of a frame."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pydml.frames import arrays, schema
from pydml.frames.lambdas.compiler import Code, compile_lambda
from pydml.frames.lambdas.disguised import breaks_pattern
from pydml.frames.lambdas.primitives import speller
from pydml.frames.lambdas.smoothing import smooth
from pydml.runtime import memory
from pydml.runtime.casts import to_int
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.numerals import parse_double

# The library's dmv and ema pass these in place of a lambda.
_DISGUISED = re.compile(r"UtilFunctions\.syntacticalPatternDiscovery\(([^,]*),(.*)\)", re.DOTALL)
_SMOOTHING = re.compile(r"UtilFunctions\.exponentialMovingAverageImputation\(((?:[^;]*;){5}[^;]*)\)")


def map_frame(F: Frame, text: str, margin: int) -> Frame:
    if margin not in (0, 1, 2):
        raise DMLError(f"margin must be 0 for cells, 1 for rows or 2 for columns, not {margin}")
    if call := _DISGUISED.fullmatch(text):
        return F.with_columns([_mark_disguised(column, parse_double(call[1]), call[2]) for column in F.columns])
    if call := _SMOOTHING.fullmatch(text):
        tries, mode, period, *rates = call[1].split(";")
        settings = to_int(tries), mode, to_int(period), list(map(parse_double, rates))
        return Frame([arrays.from_numpy(smooth(schema.as_doubles(column), *settings)) for column in F.columns])
    try:
        with np.errstate(all="ignore"):
            return _map_lambda(F, text, margin)
    except DMLError as error:
        raise DMLError(f"in the lambda {_brief(text)}: {error.message}", hint=error.hint) from None
    except RecursionError:
        raise DMLError(f"the lambda {_brief(text)} is nested too deeply") from None


def _brief(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _map_lambda(F: Frame, text: str, margin: int) -> Frame:
    arity, body = compile_lambda(text, "String[]" if margin else "String")
    if arity > (1 if margin else 2):
        raise DMLError(f"it has {arity} parameters, and takes one, or two for pairs of cells")
    if margin:
        return _map_lines(F, body, margin)
    run = _as_cell(body).run
    if arity == 2:
        return _map_pairs(F, run)
    return Frame([_map_cells(column, number, run) for number, column in enumerate(F.columns, 1)])


def _as_cell(body: Code) -> Code:
    return body if body.type in ("String", "null") else body.as_type("Object")


def _evaluate(run: Callable[..., Any], inputs: Sequence[Sequence[Any]], place: Callable[[int], str]) -> list[Any]:
    """The lambda's result for each set of arguments. place(n) says where the nth came from."""
    results = []
    try:
        for arguments in inputs:
            results.append(run(arguments))
    except DMLError as error:
        raise DMLError(f"{error.message}, in {place(len(results))}", hint=error.hint) from None
    except (TypeError, AttributeError):  # types were checked, but any string may be null
        raise DMLError(f"a method is given null, in {place(len(results))}") from None
    except (ValueError, OverflowError) as failure:
        raise DMLError(f"{failure}, in {place(len(results))}") from None
    return results


def _distinct(column: pa.Array) -> tuple[list[str], pa.Array]:
    """The column's distinct texts, and each cell's place among them. A lambda need only see each once."""
    coded = schema.as_text(column).dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices


def _map_cells(column: pa.Array, number: int, run: Callable[..., Any]) -> pa.Array:
    texts, codes = _distinct(column)

    def place(at: int) -> str:
        row = int(np.argmax(arrays.to_numpy(codes, null=-1) == at))
        return f"row {row + 1} and column {number}, which holds {_brief(texts[at])}"

    return arrays.from_strings(_evaluate(run, [(text,) for text in texts], place)).take(codes)


def _map_lines(F: Frame, body: Code, margin: int) -> Frame:
    if body.type.endswith("[]"):
        spell = speller(body.type[:-2])
        body = body.then("String[]", lambda items: [None if item is None else spell(item) for item in items])
    else:
        body = _as_cell(body).then("String[]", lambda cell: [cell])
    unit = "row" if margin == 1 else "column"
    lines: Any = [schema.as_text(column).to_pylist() for column in F.columns]
    if margin == 1:  # as in SystemDS, a row has the word for a missing cell
        lines = zip(*(["null" if cell is None else cell for cell in cells] for cells in lines), strict=True)
    results = _evaluate(body.run, [(line,) for line in lines], lambda at: f"{unit} {at + 1}")
    for number, cells in enumerate(results, 1):
        if len(cells) != len(results[0]):
            raise DMLError(f"it gives {len(results[0])} values for {unit} 1, but {len(cells)} for {unit} {number}")
    if margin == 1:
        results = list(zip(*results, strict=True)) if results else [[]] * F.shape[1]
    return Frame([arrays.from_strings(cells) for cells in results])


def _map_pairs(F: Frame, run: Callable[..., Any]) -> Frame:
    """Above the diagonal, the lambda of each two cells of the first column; elsewhere 0.0."""
    rows = F.shape[0]
    if not rows:
        return Frame([])
    memory.require_room(rows, rows)
    texts, coded = _distinct(F.columns[0])
    codes = arrays.to_numpy(coded, null=-1)
    result: list[pa.Array] = []
    seen = 0  # codes are given in order of first appearance, so the cells above have those below this
    for code in codes.tolist():
        pairs = [(text, texts[code]) for text in texts[:seen]] if code >= 0 else []
        values = _evaluate(run, pairs, lambda _: f"the pairs that end with row {len(result) + 1}")
        above = (np.arange(rows) < len(result)) & (code >= 0)
        result.append(arrays.take(arrays.from_strings(["0.0", *values]), np.where(above, codes + 1, 0)))
        seen = max(seen, code + 1)
    return Frame(result)


def _mark_disguised(column: pa.Array, threshold: float, mark: str) -> pa.Array:
    texts, coded = _distinct(column)
    cells = [*texts, None]
    codes = arrays.to_numpy(coded, null=len(texts))
    counts = np.bincount(codes, minlength=len(cells)).tolist()
    if not len(column):
        return column
    odd = breaks_pattern([*texts, "NULL"], counts, threshold)
    marked = [mark if is_odd else cell for cell, is_odd in zip(cells, odd, strict=True)]
    return arrays.take(arrays.from_strings(marked), codes)

"""Applying a lambda to the cells, rows, columns or pairs of cells of a frame."""

import re
from collections.abc import Callable
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, schema
from pydml.frames.lambdas import batches
from pydml.frames.lambdas.batches import Batch, Constant, Values
from pydml.frames.lambdas.compiler import compile_lambda
from pydml.frames.lambdas.disguised import mark_disguised
from pydml.frames.lambdas.expressions import Code, applied
from pydml.frames.lambdas.primitives import speller
from pydml.frames.lambdas.smoothing import smooth
from pydml.runtime import memory
from pydml.runtime.casts import to_int
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.numerals import parse_double
from pydml.runtime.threads import run_tasks

CELLS_IN_BATCH = 1 << 16
LEAST_PACKED = arrays.SHORT_COLUMN
SAMPLED_CELLS = 4096

# The library's dmv and ema pass these in place of a lambda.
_DISGUISED = re.compile(r"UtilFunctions\.syntacticalPatternDiscovery\(([^,]*),(.*)\)", re.DOTALL)
_SMOOTHING = re.compile(r"UtilFunctions\.exponentialMovingAverageImputation\(((?:[^;]*;){5}[^;]*)\)")


def map_frame(F: Frame, text: str, margin: int) -> Frame:
    if margin not in (0, 1, 2):
        raise DMLError(f"margin must be 0 for cells, 1 for rows or 2 for columns, not {margin}")
    if call := _DISGUISED.fullmatch(text):
        return F.with_columns([mark_disguised(column, parse_double(call[1]), call[2]) for column in F.columns])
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
        return (_map_rows if margin == 1 else _map_columns)(F, _as_line(body))
    body = _as_cell(body)
    if arity == 2:
        return _map_pairs(F, body)
    return Frame([_map_cells(column, number, body) for number, column in enumerate(F.columns, 1)])


def _as_cell(body: Code) -> Code:
    return body if body.type in ("String", "null") else body.as_type("Object")


def _run(body: Code, batch: Batch) -> Values:
    try:
        return body.run(batch)
    except TypeError, AttributeError:  # types were checked, but any string may be null
        raise DMLError("a method is given null") from None
    except (ValueError, OverflowError) as failure:
        raise DMLError(str(failure)) from None


def _in_batches[T](run: Callable[[int, int], T], count: int, step: int, place: Callable[[int], str]) -> list[T]:
    """run(start, stop) for batches that cover range(count). An error names place(n) for the first n that has one."""

    def located(start: int, stop: int) -> T:
        try:
            return run(start, stop)
        except DMLError as error:
            if stop - start == 1:
                raise DMLError(f"{error.message}, in {place(start)}", hint=error.hint) from None
            middle = (start + stop) // 2
            located(start, middle)
            located(middle, stop)
            raise

    starts = range(0, count, step)
    threads = 1 if step == 1 else None  # only packed values let go of the GIL
    return run_tasks(lambda at: located(starts[at], min(starts[at] + step, count)), len(starts), threads)


def _is_worth_packing(strings: pa.Array) -> bool:
    return len(strings) >= LEAST_PACKED and arrays.bytes_of(strings).max(initial=0) < 0x80


def _of_strings(body: Code, strings: pa.Array) -> pa.Array:
    """The lambda of each of some strings that are not null."""
    size = len(strings)
    if _is_worth_packing(strings):
        return batches.as_column(_run(body, Batch(size, [strings])), size)
    if size >= LEAST_PACKED:
        is_ascii = arrays.to_numpy(pc.string_is_ascii(strings))
        if LEAST_PACKED <= np.count_nonzero(is_ascii) < size:
            parts = (_of_strings(body, strings.filter(arrays.from_numpy(rows))) for rows in (is_ascii, ~is_ascii))
            return batches.interleaved(is_ascii, *parts)
    return batches.as_column(_run(body, Batch(size, [strings.to_pylist()])), size)


def _repeats_often(strings: pa.Array) -> bool:
    """Whether it pays to find the distinct cells, so that the lambda need see each only once."""
    if len(strings) <= SAMPLED_CELLS:
        return len(strings) >= LEAST_PACKED
    sample = arrays.take(strings, np.arange(0, len(strings), len(strings) // SAMPLED_CELLS)).drop_null()
    return len(sample.unique()) < 0.99 * len(sample)


def _distinct(column: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The column's distinct texts, and each cell's place among them."""
    coded = schema.as_text(column).dictionary_encode()
    return coded.dictionary, coded.indices


def _map_cells(column: pa.Array, number: int, body: Code) -> pa.Array:
    texts, places = schema.as_text(column), None
    if _repeats_often(texts):
        texts, places = _distinct(texts)
    elif texts.null_count:
        present = arrays.present(texts)
        texts, places = texts.drop_null(), arrays.from_numpy(np.cumsum(present) - 1, present)

    def place(at: int) -> str:
        row = at if places is None else int(np.argmax(arrays.to_numpy(places, null=-1) == at))
        return f"row {row + 1} and column {number}, which holds {_brief(texts[at].as_py())}"

    parts = _in_batches(lambda start, stop: _of_strings(body, texts[start:stop]), len(texts), CELLS_IN_BATCH, place)
    results = arrays.concatenate(parts) if parts else texts
    return results if places is None else results.take(places)


def _as_line(body: Code) -> Code:
    if not body.type.endswith("[]"):
        return applied("String[]", lambda cell: [cell], "String[] new", _as_cell(body))
    if body.type == "String[]":
        return body
    spell = speller(body.type.removesuffix("[]"))
    return applied("String[]", lambda items: list(map(spell, items)), f"{body.type} as text", body)


def _of_lines(body: Code, lines: Values, size: int) -> tuple[pa.Array, np.ndarray]:
    """All the cells that the lambda gives for some rows or columns, and how many it gives for each."""
    results = _run(body, Batch(size, [lines]))
    if isinstance(results, pa.Array):
        return results.flatten(), np.diff(arrays.to_numpy(results.offsets))
    listed = batches.as_list(results, size)
    if None in listed:
        raise DMLError("it gives null in place of an array")
    return arrays.from_strings(chain.from_iterable(listed)), np.fromiter(map(len, listed), np.int64, size)


def _require_even(counts: np.ndarray, unit: str) -> None:
    if at := int(np.argmax(counts != counts[0])):
        raise DMLError(f"it gives {counts[0]} values for {unit} 1, but {counts[at]} for {unit} {at + 1}")


def _map_rows(F: Frame, body: Code) -> Frame:
    # As in SystemDS, a row has the word for a missing cell.
    columns = [schema.as_text(column).fill_null(arrays.text("null")) for column in F.columns]
    if not F.shape[0]:
        return Frame(columns)

    def run(start: int, stop: int) -> tuple[pa.Array, np.ndarray]:
        rows = batches.rows_of(column[start:stop] for column in columns)
        return _of_lines(body, rows if _is_worth_packing(rows.values) else rows.to_pylist(), stop - start)

    step = max(LEAST_PACKED, CELLS_IN_BATCH // len(columns))
    parts = _in_batches(run, F.shape[0], step, lambda at: f"row {at + 1}")
    _require_even(counts := np.concatenate([counts for _, counts in parts]), "row")
    cells = arrays.concatenate([cells for cells, _ in parts])
    return Frame([arrays.take(cells, np.arange(col, len(cells), counts[0])) for col in range(counts[0])])


def _map_columns(F: Frame, body: Code) -> Frame:
    def run(at: int, _: int) -> pa.Array:
        return _of_lines(body, [schema.as_text(F.columns[at]).to_pylist()], 1)[0]

    columns = _in_batches(run, F.shape[1], 1, lambda at: f"column {at + 1}")
    if columns:
        _require_even(np.array(list(map(len, columns))), "column")
    return Frame(columns)


def _map_pairs(F: Frame, body: Code) -> Frame:
    """Above the diagonal, the lambda of each two cells of the first column; elsewhere 0.0."""
    rows = F.shape[0]
    if not rows:
        return Frame([])
    memory.require_room(rows, rows)
    distinct, places = _distinct(F.columns[0])
    texts, codes = distinct.to_pylist(), arrays.to_numpy(places, null=-1)
    # Codes are given in order of first appearance, so the cells above a row have only the lowest.
    seen = np.maximum.accumulate(np.append(0, codes + 1)).tolist()

    def column(row: int, _: int) -> pa.Array:
        count = seen[row] if codes[row] >= 0 else 0
        batch = Batch(count, [texts[:count], Constant(texts[codes[row]])]) if count else None
        values = batches.as_list(_run(body, batch), count) if batch else []
        above = (np.arange(rows) < row) & (count > 0)
        return arrays.take(arrays.from_strings(["0.0", *values]), np.where(above, codes + 1, 0))

    return Frame(_in_batches(column, rows, 1, lambda row: f"the pairs that end with row {row + 1}"))

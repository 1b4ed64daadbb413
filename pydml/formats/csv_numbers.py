"""The numbers of a large CSV file, parsed by Arrow."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.formats.columns import with_decimal_point
from pydml.formats.csv_records import PADDING, Sheet
from pydml.formats.scalars import MISSING
from pydml.frames import arrays
from pydml.runtime import memory
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Dense

MOST_COLUMNS_IN_TABLE = 2000  # Arrow's reader spends as long on setting up a column as on hundreds of cells


def read_numbers(sheet: Sheet, marks: dict[str, float]) -> Dense | None:
    """None if the file has anything unusual. `marks` are the cells that stand for other values than they spell."""
    try:
        return _by_columns(sheet, marks) if sheet.width <= MOST_COLUMNS_IN_TABLE else _by_rows(sheet, marks)
    except pa.ArrowInvalid:
        return None


def _parse(cells: pa.Array, marks: dict[str, float], dec: str | None) -> Dense:
    cells = pc.ascii_trim(cells, PADDING)
    mark = arrays.to_numpy(pc.index_in(cells, value_set=arrays.from_strings(marks)), null=-1)
    numbers = with_decimal_point(arrays.keep_only(cells, mark < 0), dec).cast(pa.float64())
    return np.where(mark < 0, arrays.to_numpy(numbers), np.array(list(marks.values()))[mark])


def _by_columns(sheet: Sheet, marks: dict[str, float]) -> Dense | None:
    given, table = sheet.description, None
    if not given.naStrings and not given.dec:
        table = sheet.table([pa.float64()] * sheet.width, MISSING)
    if table is None and (table := sheet.table([pa.string()] * sheet.width)) is None:
        return None
    batches = table.to_batches()
    starts = np.cumsum([0, *map(len, batches)])
    X = memory.empty(len(table), sheet.width)

    def copy(at: int) -> None:
        batch, rows = batches[at], X[starts[at] : starts[at + 1]]
        if batch.column(0).type == pa.float64():
            rows[:] = batch.to_tensor(null_to_nan=True)
        else:
            rows[:] = _parse(pa.concat_arrays(batch.columns), marks, given.dec).reshape(rows.T.shape).T

    run_tasks(copy, len(batches))
    return X


def _by_rows(sheet: Sheet, marks: dict[str, float]) -> Dense | None:
    lines = list(filter(None, sheet.text.data[sheet.start : sheet.end].splitlines()))
    if any(line.count(sheet.sep.encode()) != sheet.width - 1 for line in lines):
        return None
    X = memory.empty(len(lines), sheet.width)

    def copy(at: int) -> None:
        cells = pc.split_pattern(arrays.from_strings([lines[at].decode()]), sheet.sep).values
        X[at] = _parse(cells, marks, sheet.description.dec)

    run_tasks(copy, len(lines))
    return X

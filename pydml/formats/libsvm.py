"""The format `libsvm`: on each line a label, then index:value for each feature. The label is the last column."""

import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.formats import cells, lines
from pydml.formats.cells import Cells
from pydml.formats.description import Description
from pydml.formats.fields import Lines, is_index, lengths, parse_lines
from pydml.formats.sources import load_texts
from pydml.formats.targets import write_chunks
from pydml.frames import arrays
from pydml.frames.spelling import join_runs, joined
from pydml.runtime.errors import DMLError
from pydml.runtime.values import Dense, Matrix


def _separators(description: Description) -> tuple[str, str]:
    sep, index_sep = description.sep or " ", description.indSep or ":"
    for mark in sep, index_sep:
        lines.require_apart_from_numbers(mark)
    if sep in index_sep or index_sep in sep or " " in index_sep or re.search("[\r\n#]", sep + index_sep):
        raise DMLError(f"sep={sep!r} and indSep={index_sep!r} cannot separate the features of a line")
    return sep, index_sep


def _parse(description: Description, has_comments: bool, chunk: Lines) -> tuple[Dense, Cells]:
    strings = pc.replace_substring_regex(chunk.strings, r"\s*#.*", "") if has_comments else chunk.strings
    offsets, data = arrays.offsets_of(strings), arrays.bytes_of(strings).copy()
    colons = np.flatnonzero(data == ord(":"))
    data[colons] = ord(" ")
    pairs = np.diff(np.searchsorted(colons, offsets))
    fields = pc.ascii_split_whitespace(arrays.from_bytes(data, offsets))
    hint = "sep and indSep name other separators"
    chunk.require(lengths(fields) == 1 + 2 * pairs, "is not a label followed by pairs of index:value", hint)
    starts = arrays.to_numpy(fields.offsets)
    numbers = chunk.numbers(fields.values, lambda at: int(np.searchsorted(starts, at, "right")) - 1)
    indexes, values = np.delete(numbers, starts[:-1]).reshape(-1, 2).T
    rows = np.repeat(np.arange(len(chunk)), pairs)
    if not (inside := is_index(indexes, description.cols)).all():
        at = int(inside.argmin())
        most = "on" if description.cols is None else f"to {description.cols}"
        raise chunk.error(int(rows[at]), f"has the index {indexes[at]:g}, but features are numbered from 1 {most}")
    return numbers[starts[:-1]], Cells(rows, indexes.astype(np.int64) - 1, values.copy())


def read_matrix(path: str, description: Description) -> Matrix:
    parts, labels, rows = [], [np.empty(0)], 0
    for text in load_texts(path, description.encoding):
        for given, usual in zip(_separators(description), " :", strict=True):
            text = text if given == usual else text._replace(data=text.data.replace(given.encode(), usual.encode()))
        for found, features in parse_lines(text, partial(_parse, description, b"#" in text.data)):
            parts.append(features._replace(rows=features.rows + rows))
            labels.append(found)
            rows += len(found)
    if not rows and description.rows is None:
        raise DMLError(f"{path} has no rows")
    cols = cells.extent(parts)[1] if description.cols is None else description.cols
    description.require_shape(path, (rows, cols))
    parts.append(Cells(np.arange(rows), np.full(rows, cols), np.concatenate(labels)))
    return cells.assemble(parts, rows, cols + 1)


def write_matrix(X: Matrix, path: str, description: Description) -> Description:
    sep, index_sep = _separators(description)
    features = X.shape[1] - 1
    if features < 0:
        raise DMLError("the format libsvm needs a column of labels, and the matrix has no columns")

    def render(start: int, stop: int) -> pa.Array:
        rows, cols, values = cells.nonzeros(X, start, stop)
        labels, is_label = np.zeros(stop - start), cols == features
        labels[rows[is_label]] = values[is_label]
        rows, cols, values = rows[~is_label], cols[~is_label], values[~is_label]
        pairs = joined(sep, lines.spell_positions(cols), index_sep, lines.spell(values))
        return joined(lines.spell(labels), join_runs(pairs, np.searchsorted(rows, np.arange(len(labels) + 1)), ""))

    write_chunks(path, lines.in_chunks(render, X.shape[0], X.size + X.shape[0]))
    return description._replace(cols=features, sep=sep, indSep=index_sep)

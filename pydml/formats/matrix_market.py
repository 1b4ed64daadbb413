"""The format `mm`: Matrix Market, in either layout and with any real symmetry."""

import re
from itertools import chain

import numpy as np

from pydml.formats import cells, triples
from pydml.formats.cells import Cells
from pydml.formats.description import Description
from pydml.formats.fields import Lines, parse_lines
from pydml.formats.sources import Text, load_texts
from pydml.formats.targets import write_chunks
from pydml.runtime.errors import DMLError
from pydml.runtime.values import Matrix

BANNER = "%%MatrixMarket matrix coordinate real general"
_BANNER = re.compile(
    rb"\s*%%MatrixMarket\s+matrix\s+(coordinate|array)\s+(real|double|integer|pattern)\s+"
    rb"(general|symmetric|skew-symmetric)[ \t]*(?![^\r\n])",
    re.IGNORECASE,
)
_COMMENTS = re.compile(rb"(?:\s++|%[^\r\n]*+)*+")
_SIZES = re.compile(rb"(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+(\d{1,18}))?[ \t]*(?=[\r\n]|\Z)")
_MIRROR_SIGNS = {"general": 0, "symmetric": 1, "skew-symmetric": -1}


def read_matrix(path: str, description: Description) -> Matrix:
    first, *others = load_texts(path, description.encoding)
    if not (banner := _BANNER.match(first.data)):
        raise first.error(0, "this is not the banner of a real Matrix Market matrix", f"one such is {BANNER}")
    layout, field, symmetry = (word.decode().lower() for word in banner.groups())
    start = (_COMMENTS.match(first.data, banner.end()) or banner).end()
    sizes = _SIZES.match(first.data, start)
    if not sizes or (sizes[3] is None) != (layout == "array"):
        raise first.error(start, f"expected the rows, the columns{' and the number of entries' * (layout != 'array')}")
    rows, cols, sign = int(sizes[1]), int(sizes[2]), _MIRROR_SIGNS[symmetry]
    if sign and rows != cols:
        raise first.error(start, f"a {symmetry} matrix must be square, not {rows} x {cols}")
    description.require_shape(path, (rows, cols))
    bodies = [(first, sizes.end()), *((text, 0) for text in others)]
    if layout == "array":
        parts = [_read_array(path, bodies, rows, cols, sign)]
    else:
        parts = _read_coordinates(bodies, rows, cols, field == "pattern")
        _require_count(path, cells.count(parts), int(sizes[3]))
    return cells.assemble([*(_mirrored(part, sign) for part in parts if sign), *parts], rows, cols)


def _require_count(path: str, found: int, declared: int) -> None:
    if found != declared:
        hint = "the file may be cut short" if found < declared else None
        raise DMLError(f"{path} has {found} entries, but its line of sizes calls for {declared}", hint=hint)


def _read_coordinates(bodies: list[tuple[Text, int]], rows: int, cols: int, pattern: bool) -> list[Cells]:
    def parse(chunk: Lines) -> Cells:
        table = chunk.table(2, "a row and a column") if pattern else chunk.table(3, "a row, a column and a value")
        return triples.cells_at(chunk, table[:, :2], np.ones(len(table)) if pattern else table[:, 2].copy(), rows, cols)

    return [part for text, start in bodies for part in parse_lines(text, parse, start)]


def _read_array(path: str, bodies: list[tuple[Text, int]], rows: int, cols: int, sign: int) -> Cells:
    """The values run down the columns, and under a symmetry only through the lower triangle."""
    chunks = [part for text, at in bodies for part in parse_lines(text, lambda chunk: chunk.table(1, "one number"), at)]
    values = np.concatenate([np.empty((0, 1)), *chunks]).ravel()
    _require_count(path, len(values), rows * (rows + sign) // 2 if sign else rows * cols)
    col_at, row_at = np.triu_indices(rows, int(sign < 0)) if sign else np.divmod(np.arange(len(values)), max(rows, 1))
    return Cells(row_at, col_at, values)


def _mirrored(part: Cells, sign: int) -> Cells:
    apart = part.rows != part.cols
    return Cells(part.cols[apart], part.rows[apart], sign * part.values[apart])


def write_matrix(X: Matrix, path: str, description: Description) -> Description:
    head = f"{BANNER}\n{X.shape[0]} {X.shape[1]} {description.nnz}\n"
    write_chunks(path, chain([head.encode()], triples.matrix_lines(X)))
    return description

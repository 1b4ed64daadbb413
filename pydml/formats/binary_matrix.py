"""Matrices in the format `binary`: a grid of blocks, each empty, dense, or a list of cells in one of two layouts."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pydml.formats import cells
from pydml.formats.cells import Cells
from pydml.formats.description import Description
from pydml.formats.sequence_file import Classes, Cursor, read_records, write_records
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import is_dense, suits_sparse
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Matrix

CLASSES = Classes(
    "org.apache.sysds.runtime.matrix.data.MatrixIndexes", "org.apache.sysds.runtime.matrix.data.MatrixBlock"
)
BLOCK_SIZE = 1000
LARGEST_BLOCK_SIZE = 46340  # beyond it, a block's count of cells is stored in another width
_EMPTY, _ULTRA_SPARSE, _SPARSE, _DENSE = range(4)
_PAIR = np.dtype([("at", ">i4"), ("value", ">f8")])
_TRIPLE = np.dtype([("row", ">i4"), ("at", ">i4"), ("value", ">f8")])


class _Block(NamedTuple):
    top: int
    left: int
    rows: int
    cols: int
    layout: int
    content: Cursor


def _block_size(description: Description) -> int:
    size = description.rows_in_block or description.cols_in_block or BLOCK_SIZE
    if size > LARGEST_BLOCK_SIZE or description.cols_in_block not in (None, 0, size):
        raise DMLError(f"rows_in_block and cols_in_block must be equal, and at most {LARGEST_BLOCK_SIZE}")
    return size


def _read_grid(path: str, description: Description) -> tuple[list[_Block], int, int]:
    """The blocks that are not empty, and the shape. Nothing is allocated until the grid is known to be whole."""
    size = _block_size(description)
    blocks = []
    for record in read_records(path, CLASSES):
        down, across, height, width, layout = record.unpack(">qqiib")
        if min(down, across) < 1 or min(height, width) < 0 or max(height, width) > size:
            raise record.damaged(f"block ({down}, {across}) is {height} x {width}, and rows_in_block is {size}")
        blocks.append(_Block((down - 1) * size, (across - 1) * size, height, width, layout, record))
    rows = max((block.top + block.rows for block in blocks), default=0)
    cols = max((block.left + block.cols for block in blocks), default=0)
    if not rows * cols and 0 in (description.rows, description.cols):
        return [], description.rows or 0, description.cols or 0
    wanted = max(1, -(-rows // size)) * max(1, -(-cols // size))
    if not len({block[:2] for block in blocks}) == len(blocks) == wanted:
        raise DMLError(f"{path} is damaged or cut short: its {len(blocks)} blocks do not make up a whole matrix")
    for block in blocks:
        if (block.rows, block.cols) != (min(size, rows - block.top), min(size, cols - block.left)):
            raise block.content.damaged(f"a block of {block.rows} x {block.cols} does not fit its place")
    description.require_shape(path, (rows, cols))
    return [block for block in blocks if block.layout != _EMPTY], rows, cols


@kernel
def _find_counts(data: Any, places: Any) -> int:
    """Notes the 4-byte word at which each row gives its count of cells. Returns the words used, or -1."""
    word = 0
    for row in range(len(places)):
        at = 4 * word
        if at + 4 > len(data) or data[at] or data[at + 1]:
            return -1
        places[row] = word
        word += 1 + 3 * (int(data[at + 2]) * 256 + int(data[at + 3]))
    return word


def _sparse_cells(block: _Block, count: int) -> Cells:
    data = block.content.array(np.uint8, 4 * (block.rows + 3 * count))
    places = np.empty(block.rows, np.int64)
    if _find_counts.run(block.rows * 5e-7, data, places) * 4 != len(data):
        raise block.content.damaged("the rows of a block do not add up")
    words = data.view(np.uint32)
    pairs = np.delete(words, places).view(_PAIR)
    return Cells(np.repeat(np.arange(block.rows), words[places].view(">i4")), pairs["at"], pairs["value"])


def _decode(block: _Block) -> Cells | np.ndarray:
    content = block.content
    if block.layout == _DENSE:
        values = content.array(">f8", block.rows * block.cols).reshape(block.rows, block.cols)
        content.require_end()
        return values
    if block.layout not in (_SPARSE, _ULTRA_SPARSE):
        raise content.damaged(f"a block has the unknown layout {block.layout}")
    if (count := content.number("i")) < 0:
        raise content.damaged(f"a block has {count} cells")
    if block.layout == _SPARSE:
        found = _sparse_cells(block, count)
    elif block.cols > 1:
        triples = content.array(_TRIPLE, count)
        found = Cells(triples["row"], triples["at"], triples["value"])
    else:
        pairs = content.array(_PAIR, count)
        found = Cells(pairs["at"], np.zeros(count, np.int64), pairs["value"])
    content.require_end()
    rows, cols = found.rows.astype(np.int64), found.cols.astype(np.int64)
    if count and (rows.view(np.uint64).max() >= block.rows or cols.view(np.uint64).max() >= block.cols):
        raise content.damaged("a cell lies outside its block")
    return Cells(rows + block.top, cols + block.left, found.values.astype(np.float64))


def read_matrix(path: str, description: Description) -> Matrix:
    blocks, rows, cols = _read_grid(path, description)
    decoded = [(block, _decode(block)) for block in blocks]
    parts = [content for _, content in decoded if isinstance(content, Cells)]
    tiles = [(block, content) for block, content in decoded if not isinstance(content, Cells)]
    if suits_sparse(rows, cols, cells.count(parts) + sum(tile.size for _, tile in tiles)):
        for block, tile in tiles:
            found = cells.nonzeros(tile.astype(np.float64), 0, block.rows)
            parts.append(Cells(found.rows + block.top, found.cols + block.left, found.values))
        return cells.assemble(parts, rows, cols)
    X = memory.zeros(rows, cols)
    for part in parts:
        X[part.rows, part.cols] = part.values

    def copy(at: int) -> None:
        block, tile = tiles[at]
        X[block.top : block.top + block.rows, block.left : block.left + block.cols] = tile

    run_tasks(copy, len(tiles))
    return X


def _listed(found: Cells, rows: int, cols: int) -> tuple[int, list[Any]]:
    """The layout and the content of a block that has these cells, in order."""
    count = len(found.values)
    by_rows = count >= rows and cols > 1
    listed = np.empty(count, _PAIR if by_rows or cols == 1 else _TRIPLE)
    listed["at"], listed["value"] = found.rows if cols == 1 else found.cols, found.values
    if listed.dtype == _TRIPLE:
        listed["row"] = found.rows
    words = listed.view(np.uint32)
    if by_rows:
        bounds = np.searchsorted(found.rows, np.arange(rows + 1))
        words = np.insert(words, 3 * bounds[:-1], np.diff(bounds).astype(">i4").view(np.uint32))
    return _SPARSE if by_rows else _ULTRA_SPARSE, [struct.pack(">i", count), words]


def _sparse_stripe(X: Matrix, top: int, rows: int, size: int) -> Iterator[tuple[int, list[Any]]]:
    found = cells.nonzeros(X, top, top + rows)
    lefts = range(0, max(X.shape[1], 1), size)
    across = (found.cols // size).astype(np.min_scalar_type(len(lefts)))
    order = np.argsort(across, kind="stable")
    row_at, col_at, values = found.rows[order], found.cols[order] % size, found.values[order]
    start = 0
    for left, count in zip(lefts, np.bincount(across, minlength=len(lefts)).tolist(), strict=True):
        if count:
            part = slice(start, start := start + count)
            yield _listed(Cells(row_at[part], col_at[part], values[part]), rows, min(size, X.shape[1] - left))
        else:
            yield _EMPTY, []


def write_matrix(X: Matrix, path: str, description: Description) -> Description:
    rows, cols = X.shape
    size = _block_size(description)
    lefts = range(0, max(cols, 1), size)
    stays_dense = is_dense(X) and 2 * (description.nnz or 0) > X.size

    def records() -> Iterator[list[Any]]:
        for top in range(0, max(rows, 1), size):
            height = min(size, rows - top)
            tiles = ((_DENSE, [X[top : top + size, left : left + size].astype(">f8", order="C")]) for left in lefts)
            stripe = tiles if stays_dense else _sparse_stripe(X, top, height, size)
            for left, (layout, content) in zip(lefts, stripe, strict=True):
                key = struct.pack(">qq", top // size + 1, left // size + 1)
                yield [key, struct.pack(">iib", height, min(size, cols - left), layout), *content]

    write_records(path, CLASSES, records())
    return description._replace(rows_in_block=size, cols_in_block=size)

"""Matrices in the format `binary`: a grid of blocks, each empty, dense, or a list of cells in one of two layouts."""

import struct
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from pydml.formats import cells
from pydml.formats.cells import Cells
from pydml.formats.description import Description
from pydml.formats.sequence_file import Classes, Cursor, read_records, write_records
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import csr, is_dense, settle, suits_sparse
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


@kernel
def _deal_rows(data: Any, left: int, cols: int, next_free: Any, indices: Any, bits: Any) -> int:
    """Adds the cells of a block, whose counts are known to be sound, to their rows. Returns 1 if one lies outside."""
    at = 0
    for row in range(len(next_free)):
        first = next_free[row]
        next_free[row] += _big_endian(advance(data, at), 4)
        at += 4
        for place in range(first, next_free[row]):
            col = _big_endian(advance(data, at), 4)
            if col >= cols:
                return 1
            indices[place], bits[place] = left + col, _big_endian(advance(data, at + 4), 8)
            at += 12
    return 0


def _big_endian(data: Any, size: int) -> Any:
    number = np.int64(0)
    for place in range(size):
        number = number << 8 | np.int64(data[place])
    return number


def _split_rows(block: _Block, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The block's bytes, the word at which each row starts, and how many cells it has."""
    data = block.content.array(np.uint8, 4 * (block.rows + 3 * count))
    places = np.empty(block.rows, np.int64)
    if _find_counts.run(block.rows * 5e-7, data, places) * 4 != len(data):
        raise block.content.damaged("the rows of a block do not add up")
    return data, places, data.view(">i4")[places]


def _sparse_cells(block: _Block, count: int) -> Cells:
    data, places, counts = _split_rows(block, count)
    pairs = np.delete(data.view(np.uint32), places).view(_PAIR)
    return Cells(np.repeat(np.arange(block.rows, dtype=np.uint32), counts), pairs["at"], pairs["value"])


def _dealt(stripe: list[tuple[_Block, int]], lengths: Any, indices: Any, values: Any) -> bool:
    """Fills a stripe's part of a CSR matrix with the kernel, if its blocks suit that and it pays."""
    next_free, bits = np.zeros(len(lengths), np.int64), values.view(np.int64)
    if any(block.layout != _SPARSE for block, _ in stripe):
        return False
    if not _deal_rows.pays(len(values) * 3e-8, np.empty(0, np.uint8), 0, 0, next_free, indices, bits):
        return False
    split = [_split_rows(block, count) for block, count in stripe]
    lengths[:] = sum(counts for _, _, counts in split)
    np.cumsum(lengths[:-1], out=next_free[1:])
    for (block, _), (data, _, _) in zip(stripe, split, strict=True):
        if _deal_rows(data, block.left, block.cols, next_free, indices, bits):
            raise block.content.damaged("a cell lies outside its block")
    return True


def _count_stored(block: _Block) -> int:
    """How many cells the block lists. Its content is left at the first."""
    content = block.content
    if block.layout not in (_DENSE, _SPARSE, _ULTRA_SPARSE):
        raise content.damaged(f"a block has the unknown layout {block.layout}")
    count = block.rows * block.cols if block.layout == _DENSE else content.number("i")
    listed = _PAIR if block.layout == _SPARSE or block.cols == 1 else _TRIPLE
    size = 8 * count if block.layout == _DENSE else listed.itemsize * count + 4 * block.rows * (block.layout == _SPARSE)
    if count < 0 or size != content.end - content.at:
        raise content.damaged(f"a block of {count} cells has {content.end - content.at} bytes")
    return count


def _cells_of(block: _Block, count: int) -> Cells:
    """Rows and columns count from the block's corner."""
    if block.layout == _DENSE:
        return Cells(*np.divmod(np.arange(count), block.cols), block.content.array(">f8", count))
    if block.layout == _SPARSE:
        rows, cols, values = _sparse_cells(block, count)
    elif block.cols == 1:
        pairs = block.content.array(_PAIR, count)
        rows, cols, values = pairs["at"], np.zeros(count, np.uint32), pairs["value"]
    else:
        triples = block.content.array(_TRIPLE, count)
        rows, cols, values = triples["row"], triples["at"], triples["value"]
    rows, cols = rows.astype(np.uint32, copy=False), cols.astype(np.uint32, copy=False)
    if count and (rows.max() >= block.rows or cols.max() >= block.cols):
        raise block.content.damaged("a cell lies outside its block")
    return Cells(rows, cols, values)


def _as_dense(counted: list[tuple[_Block, int]], rows: int, cols: int) -> Matrix:
    X = memory.zeros(rows, cols)

    def copy(at: int) -> None:
        block, count = counted[at]
        tile = X[block.top : block.top + block.rows, block.left : block.left + block.cols]
        if block.layout == _DENSE:
            tile[:] = block.content.array(">f8", count).reshape(tile.shape)
        else:
            found = _cells_of(block, count)
            tile[found.rows, found.cols] = found.values

    run_tasks(copy, len(counted))
    return X


def _as_sparse(counted: list[tuple[_Block, int]], rows: int, cols: int) -> Matrix:
    """Each stripe of blocks is sorted by row while it is in the cache, and straight into its place."""
    stripes = [list(stripe) for _, stripe in groupby(counted, lambda pair: pair[0].top)]
    starts = np.cumsum([0, *(sum(count for _, count in stripe) for stripe in stripes)])
    memory.require_room(rows, cols, 8.0 * rows)
    index = np.int32 if max(rows, cols, starts[-1]) < 2**31 else np.int64
    values, indices, lengths = np.empty(starts[-1]), np.empty(starts[-1], index), np.zeros(rows + 1, index)

    def copy(at: int) -> None:
        first, stored = stripes[at][0][0], slice(starts[at], starts[at + 1])
        row_lengths = lengths[first.top + 1 :][: first.rows]
        if _dealt(stripes[at], row_lengths, indices[stored], values[stored]):
            return
        parts = [(_cells_of(block, count), block.left) for block, count in stripes[at]]
        row_at = np.concatenate([part.rows for part, _ in parts], dtype=np.uint16, casting="unsafe")
        order = np.argsort(row_at, kind="stable")
        indices[stored] = np.concatenate([part.cols.astype(index) + left for part, left in parts]).take(order)
        values[stored] = np.concatenate([part.values for part, _ in parts]).take(order)
        row_lengths[:] = np.bincount(row_at, minlength=first.rows)

    run_tasks(copy, len(stripes))
    return settle(csr((values, indices, np.cumsum(lengths, out=lengths)), shape=(rows, cols)))


def read_matrix(path: str, description: Description) -> Matrix:
    blocks, rows, cols = _read_grid(path, description)
    counted = [(block, _count_stored(block)) for block in sorted(blocks, key=lambda block: block[:2])]
    assemble = _as_sparse if suits_sparse(rows, cols, sum(count for _, count in counted)) else _as_dense
    return assemble(counted, rows, cols)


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

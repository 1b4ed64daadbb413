"""Putting the encoded columns side by side in one matrix."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pydml.frames.columnwise import in_tiles
from pydml.runtime import matrices, memory
from pydml.runtime.values import Matrix, Sparse


class Narrow(NamedTuple):
    """A block with at most one value in a row: the numbers themselves, or a 1 in the column that each code names."""

    numbers: np.ndarray
    width: int = 1
    one_hot: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.numbers), self.width

    def cells(self, rows: slice) -> tuple[np.ndarray | int, np.ndarray]:
        """The column and value of each row's cell."""
        numbers = self.numbers[rows]
        return (np.fmax(numbers, 1).astype(np.intp) - 1, ~np.isnan(numbers)) if self.one_hot else (0, numbers)


type Block = Narrow | Matrix


def rows_of(block: Block, kept: np.ndarray) -> Block:
    return block._replace(numbers=block.numbers[kept]) if isinstance(block, Narrow) else block[kept]


def _stored(block: Block) -> int:
    return len(block.numbers) if isinstance(block, Narrow) else block.size


def assemble(blocks: list[Block], rows: int) -> Matrix:
    blocks = [block for block in blocks if block.shape[1]]
    *starts, cols = accumulate((block.shape[1] for block in blocks), initial=0)
    if not matrices.suits_sparse(rows, cols, sum(map(_stored, blocks))):
        return _dense(blocks, starts, rows, cols)
    narrow = [block for block in blocks if isinstance(block, Narrow)]
    if len(narrow) == len(blocks):
        return _sparse(narrow, starts, rows, cols)
    from scipy.sparse import hstack

    parts = [_sparse([b], [0], *b.shape) if isinstance(b, Narrow) else matrices.sparse(b) for b in blocks]
    return matrices.settle(hstack(parts, format="csr"))


def _dense(blocks: list[Block], starts: list[int], rows: int, cols: int) -> Matrix:
    X = memory.zeros(rows, cols)

    def fill(tile: slice) -> None:
        for block, start in zip(blocks, starts, strict=True):
            if isinstance(block, Narrow):
                offsets, values = block.cells(tile)
                X[np.arange(tile.start, tile.stop) if block.one_hot else tile, start + offsets] = values
            else:
                X[tile, start : start + block.shape[1]] = matrices.dense(block[tile])

    in_tiles(fill, rows, len(blocks))
    return X


def _sparse(blocks: list[Narrow], starts: list[int], rows: int, cols: int) -> Sparse:
    index = np.int32 if max(cols, rows * len(blocks)) < 2**31 else np.int64
    data, indices = np.empty((rows, len(blocks))), np.empty((rows, len(blocks)), index)

    def fill(tile: slice) -> None:
        for at, (block, start) in enumerate(zip(blocks, starts, strict=True)):
            offsets, data[tile, at] = block.cells(tile)
            indices[tile, at] = start + offsets

    in_tiles(fill, rows, len(blocks))
    row_starts = np.arange(rows + 1, dtype=index) * len(blocks)
    X = matrices.csr((data.ravel(), indices.ravel(), row_starts), shape=(rows, cols))
    X.has_canonical_format = True
    X.eliminate_zeros()
    return X

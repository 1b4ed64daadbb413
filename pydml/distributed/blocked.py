"""A matrix whose blocks are on the workers, and the sizes that decide what is divided and how."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pydml.distributed.workers import Handle
from pydml.numerics.cellwise import Shape
from pydml.numerics.random.blocks import BLOCK
from pydml.runtime.matrices import is_dense
from pydml.runtime.values import Dense, Matrix

type Bounds = tuple[int, ...]  # the first row of each block, and then the number of rows

# Each task costs some milliseconds, so blocks are as large as leaves a thread room for a task's operands and results.
LARGEST_BLOCK_BYTES = 512_000_000
BLOCKS_IN_MEMORY = 12
LARGEST_SMALL_BYTES = 16_000_000


class Stripes:
    """Blocks of whole rows, each a dense or a CSR matrix. They never change."""

    def __init__(self, blocks: list[Handle], bounds: Bounds, cols: int) -> None:
        self.blocks = blocks
        self.bounds = bounds
        self.shape = bounds[-1], cols
        self.stored_bytes: int | None = None
        self.stored_cells: list[int] | None = None  # of each block
        self.local: Matrix | None = None  # a copy of a small matrix, once one has been needed here
        self.of_transpose: Stripes | None = None
        self.redivided: Stripes | None = None  # a matrix within the budget, as it was last lined up with another

    def spans(self) -> Iterator[tuple[Handle, int, int]]:
        """Each block, with its first row and the row after its last."""
        return zip(self.blocks, self.bounds, self.bounds[1:], strict=False)


class Blocked:
    """A DML matrix: some stripes, or their transpose, which therefore costs nothing."""

    __slots__ = ("shape", "stripes", "transposed")

    def __init__(self, stripes: Stripes, transposed: bool = False) -> None:
        self.stripes = stripes
        self.transposed = transposed
        self.shape: Shape = stripes.shape[::-1] if transposed else stripes.shape

    @property
    def T(self) -> Blocked:
        return Blocked(self.stripes, not self.transposed)


def blocked(blocks: list[Handle], bounds: Bounds, cols: int) -> Blocked:
    return Blocked(Stripes(blocks, bounds, cols))


def is_by_rows(value: Any) -> bool:
    return type(value) is Blocked and not value.transposed


def is_by_columns(value: Any) -> bool:
    return type(value) is Blocked and value.transposed


def dense_bytes(shape: Shape) -> int:
    return 8 * shape[0] * shape[1]


def sparse_row_bytes(stored_cells: float) -> float:
    return 12 * stored_cells + 4


def stored_bytes(X: Any) -> int:
    return int(X.nbytes if is_dense(X) else X.data.nbytes + X.indices.nbytes + X.indptr.nbytes)


def heights(bounds: Bounds) -> list[int]:
    return [bottom - top for top, bottom in pairwise(bounds)]


def stand_in(shape: Shape) -> Dense:
    """A matrix that takes no memory, for a local operation to find fault with."""
    return np.broadcast_to(0.0, shape)


class Limits(NamedTuple):
    """In bytes."""

    budget: int  # a larger matrix is divided
    block: int
    collectable: float  # the most that is fetched for an operation that cannot be divided
    small: int  # an operation on nothing larger is done sooner here than by the workers
    most_blocks: int = 8192
    threads: int = 1  # of all the workers

    @classmethod
    def within(cls, budget: int, bytes_per_thread: float, threads: int) -> Limits:
        block = int(min(bytes_per_thread / BLOCKS_IN_MEMORY, LARGEST_BLOCK_BYTES))
        return cls(budget, block, budget, min(budget // 16, LARGEST_SMALL_BYTES), threads=threads)

    def bounds(self, rows: int, row_bytes: float, multiple: int = 1) -> Bounds:
        """Blocks of nearly equal heights. Tall ones line up with the blocks of rand and of binary files."""
        count = -(-rows // max(1, int(self.block / max(1, row_bytes))))
        if rows * row_bytes > self.small:
            count += -count % self.threads
        height = -(-rows // max(1, min(count, self.most_blocks)))
        unit = BLOCK if multiple == 1 and height >= BLOCK else multiple
        return (*range(0, rows, max(unit, -(-height // unit) * unit)), rows)

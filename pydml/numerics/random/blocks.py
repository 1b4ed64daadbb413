"""Random matrices, made as SystemDS makes them: in blocks of 1000 x 1000 cells, each from a seed of its own.

A block's seed starts its stream of values. The first of these is no cell's: it seeds a second stream, which chooses
the cells that are not zero.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pydml.numerics.layout import filled
from pydml.numerics.random import well
from pydml.numerics.random.congruential import (
    MOST_FIRST_DOUBLES,
    first_doubles,
    first_state,
    next_double,
)
from pydml.numerics.random.distributions import Distribution, Layout, Uniform
from pydml.numerics.random.unseeded import generator_from
from pydml.runtime import matrices, memory, threads
from pydml.runtime.values import Dense, Matrix, Sparse

BLOCK = 1000

_DRAWS_PER_BATCH = 1 << 18
_DRAWS_TO_START_A_BLOCK = 32
_MOST_CELLS_DRAWN_FREELY = 1 << 14
_CORNER = np.zeros(1, np.int64)


class RandomMatrix(NamedTuple):
    """All that decides the cells of a random matrix.

    `seeded` says that the program gave the seed, and so expects SystemDS's cells.
    """

    rows: int
    cols: int
    distribution: Distribution
    sparsity: float
    seed: int
    seeded: bool = True

    @property
    def constant(self) -> float | None:
        """The value of every chosen cell, if they are all the same."""
        distribution = self.distribution
        return distribution.low if isinstance(distribution, Uniform) and distribution.span == 0 else None

    def generate(self) -> Matrix:
        return generate_row_blocks(self, 0, _blocks_across(self.rows))


class _Batch(NamedTuple):
    """Blocks of one shape, with the first row and column of each."""

    height: int
    width: int
    tops: np.ndarray
    lefts: np.ndarray
    seeds: np.ndarray

    def layout(self, cols: int, origin: int) -> Layout:
        rows, width = (1, self.height * cols) if self.width == cols else (self.height, self.width)
        count = len(self.seeds)
        return Layout(self.tops * cols + self.lefts, np.full(count, width), rows, cols, count * rows * width, origin)


def generate_row_blocks(matrix: RandomMatrix, start: int, stop: int) -> Matrix:
    """The rows from start * BLOCK up to stop * BLOCK or the last, just as they are in the whole matrix."""
    rows, cols, constant = min(stop * BLOCK, matrix.rows) - start * BLOCK, matrix.cols, matrix.constant
    if rows == 0 or cols == 0 or matrix.sparsity == 0 or constant == 0:
        return matrices.all_zeros(rows, cols)
    if matrices.suits_sparse(rows, cols, matrix.sparsity * rows * cols) and matrix.sparsity < 1:
        return _generate_sparse(matrix, start, rows)
    if matrix.sparsity == 1 and constant is not None:
        return filled(rows, cols, constant)
    if matrix.rows <= BLOCK:
        if not matrix.seeded and rows * cols <= _MOST_CELLS_DRAWN_FREELY:
            return _draw_freely(matrix)
        if isinstance(matrix.distribution, Uniform) and cols <= BLOCK and rows * cols < MOST_FIRST_DOUBLES:
            return _draw_small_block(matrix, matrix.distribution)
    result = memory.empty(rows, cols)
    if max(matrix.rows, cols) <= BLOCK and matrix.sparsity == 1:
        with np.errstate(all="ignore"):
            layout = Layout(_CORNER, np.array([result.size]), 1, 0, result.size)
            matrix.distribution.draw(result.reshape(-1), layout, well.block_seeds(matrix.seed, 1), 1)
        return result
    batches = list(_batches(_seed_grid(matrix, start, rows), rows, cols, 1.0))
    _map(lambda batch: _fill(result, start, matrix, batch), batches, rows * cols)
    return result


def _generate_sparse(matrix: RandomMatrix, start: int, rows: int) -> Sparse:
    """Bands of rows are sorted into CSR one by one, while they are in the cache, and then stacked."""
    from scipy.sparse import vstack

    cols, nonzeros = matrix.cols, matrix.sparsity * rows * matrix.cols
    seeds_needed = (start + _blocks_across(rows)) * _blocks_across(cols)
    memory.require_room(rows, cols, 24.0 * nonzeros + 8.0 * rows + 8.0 * seeds_needed)
    seeds = _seed_grid(matrix, start, rows)
    draws = nonzeros + _DRAWS_TO_START_A_BLOCK * seeds.size
    depth = 1 + int(len(seeds) * _DRAWS_PER_BATCH / draws)

    def band(top: int) -> Sparse:
        height = min(depth * BLOCK, rows - top * BLOCK)
        batches = _batches(seeds[top : top + depth], height, cols, matrix.sparsity)
        parts = [_list_cells(matrix, batch) for batch in batches]
        row_at, col_at, values = map(np.concatenate, zip(*parts, strict=True)) if len(parts) > 1 else parts[0]
        if cols <= BLOCK:  # with one block across, the cells come in order
            ends = row_at.searchsorted(np.arange(height + 1, dtype=np.int32))
            return matrices.canonical_csr((height, cols), values, col_at, ends)
        return matrices.csr((values, (row_at, col_at)), shape=(height, cols))

    bands = _map(band, range(0, len(seeds), depth), draws)
    result = vstack(bands, format="csr") if len(bands) > 1 else bands[0]
    result.has_canonical_format = True
    return result


def _draw_freely(matrix: RandomMatrix) -> Dense:
    generator, shape = generator_from(matrix.seed), (matrix.rows, matrix.cols)
    values = matrix.distribution.draw_freely(generator, shape)
    return values if matrix.sparsity == 1 else np.where(generator.random(shape) < matrix.sparsity, values, 0.0)


def _draw_small_block(matrix: RandomMatrix, distribution: Uniform) -> Dense:
    """For so few cells, batches and kernels would take longer to set up than the draws do."""
    rows, cols = matrix.rows, matrix.cols
    fractions = first_doubles(well.first_block_seed(matrix.seed), 1 + rows * cols)
    if matrix.sparsity == 1:
        return distribution.scaled(fractions[1:]).reshape(rows, cols)
    from pydml.numerics.random import patterns

    places = patterns.in_small_block(int(fractions[0] * 2.0**63), rows, cols, matrix.sparsity)
    result = np.zeros((rows, cols))
    result.put(places, distribution.scaled(fractions[1 : 1 + len(places)]))
    return result


def _blocks_across(length: int) -> int:
    return -(-length // BLOCK)


def _stretches(length: int) -> Iterator[tuple[int, int, int]]:
    """The first block, the number of blocks and their length: for the whole blocks, then for the rest."""
    whole, rest = divmod(length, BLOCK)
    if whole:
        yield 0, whole, BLOCK
    if rest:
        yield whole, 1, rest


def _seed_grid(matrix: RandomMatrix, start: int, rows: int) -> np.ndarray:
    """The seeds of the blocks that cover `rows` rows from block `start` on."""
    across = _blocks_across(matrix.cols)
    return well.block_seeds(matrix.seed, (start + _blocks_across(rows)) * across).reshape(-1, across)[start:]


def _batches(seeds: np.ndarray, rows: int, cols: int, draws_per_cell: float) -> Iterator[_Batch]:
    """The blocks of a grid, in batches worth a call each. Those of any one row come from left to right."""
    if seeds.size == 1:
        yield _Batch(rows, cols, _CORNER, _CORNER, seeds[0])
        return
    for top, down, height in _stretches(rows):
        for left, along, width in _stretches(cols):
            block_rows, block_cols = np.divmod(np.arange(down * along), along)
            block_rows += top
            block_cols += left
            blocks = block_rows * BLOCK, block_cols * BLOCK, seeds[block_rows, block_cols]
            most = 1 + int(_DRAWS_PER_BATCH / (height * width * draws_per_cell + _DRAWS_TO_START_A_BLOCK))
            for first in range(0, down * along, most):
                yield _Batch(height, width, *[column[first : first + most] for column in blocks])


def _map(task: Callable[[Any], Any], items: Sequence[Any], draws: float) -> list[Any]:
    def run(number: int) -> Any:
        with np.errstate(all="ignore"):  # the generator's products are meant to wrap around
            return task(items[number])

    return threads.run_tasks(run, len(items), 1 if draws < _DRAWS_PER_BATCH else None)


def _pattern_seeds(matrix: RandomMatrix, batch: _Batch) -> np.ndarray:
    if not matrix.seeded:  # SystemDS's way gives many blocks of normal or Poisson values the same zeros
        return batch.seeds >> 16 ^ batch.seeds << 24
    if isinstance(matrix.distribution, Uniform):
        return (next_double(first_state(batch.seeds)) * 2.0**63).astype(np.int64)
    firsts = np.empty(len(batch.seeds))
    matrix.distribution.draw(firsts, Layout.end_to_end(np.ones(len(firsts), np.int64)), batch.seeds, 0)
    inside = np.abs(firsts) < 1  # Java's cast to long saturates
    return np.where(firsts >= 1, 2**63 - 1, (np.where(inside, firsts, -1.0) * 2.0**63).astype(np.int64))


def _choose_cells(matrix: RandomMatrix, batch: _Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The place of each chosen cell in its block, the number in each block, and their values."""
    from pydml.numerics.random import patterns

    method = patterns.by_gaps if patterns.uses_gaps(batch.height, batch.width, matrix.sparsity) else patterns.by_trials
    places, counts = method(_pattern_seeds(matrix, batch), batch.height * batch.width, matrix.sparsity)
    values = memory.empty(1, len(places))[0]
    if matrix.constant is None:
        matrix.distribution.draw(values, Layout.end_to_end(counts), batch.seeds, 1)
    else:
        values.fill(matrix.constant)
    return places, counts, values


def _list_cells(matrix: RandomMatrix, batch: _Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    places, counts, values = _choose_cells(matrix, batch)
    places = places.astype(np.int32)
    rows = places // batch.width
    cols = places - rows * batch.width
    rows += batch.tops.astype(np.int32).repeat(counts)
    cols += batch.lefts.astype(np.int32).repeat(counts)
    return rows, cols, values


def _fill(result: Dense, first_block: int, matrix: RandomMatrix, batch: _Batch) -> None:
    out, layout = result.reshape(-1), batch.layout(matrix.cols, first_block * BLOCK * matrix.cols)
    if matrix.sparsity == 1:
        matrix.distribution.draw(out, layout, batch.seeds, 1)
        return
    from pydml.numerics.random import patterns, scatter

    if matrix.constant is not None and not patterns.uses_gaps(batch.height, batch.width, matrix.sparsity):
        Uniform(matrix.constant, 0.0, matrix.sparsity).draw(out, layout, _pattern_seeds(matrix, batch), 0)
        return
    scatter.write_blocks(out, layout.starts, (batch.height, batch.width), matrix.cols, _choose_cells(matrix, batch))

"""Convolution as matrix products: the windows over a cache-sized tile of the images become a matrix's columns.

Tiles depend on the shapes alone and each product runs on one thread, so the thread count never changes a result.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pydml.numerics import thin_gradients, winograd
from pydml.numerics.unfolding import Patch
from pydml.numerics.windows import ENOUGH_TASKS, SECONDS_PER_MULTIPLY, TILE_CELLS, Tile, Windows, for_each, split
from pydml.runtime import blas, memory
from pydml.runtime.matrices import csr, dense, is_dense, stored_rows
from pydml.runtime.values import Dense, Matrix, Sparse

FEWEST_COLUMNS = 256  # BLAS repacks the filters for every product, and a narrower one does not repay that
MOST_BLOCK_ROWS = 1024  # of the matrix of windows, where channels can be taken a block at a time
LEAST_TASK_SECONDS = 3e-4
SECONDS_PER_COPY = 5e-10
SPARSE_DENSITY = 0.01  # above this, dense products win despite their zeros
THIN_DENSITY = 0.27  # of a gradient; 2 x 2 max pooling leaves a quarter at most
LEAST_THIN_SECONDS = 5e-3  # skipping zeros rounds differently, so only the size may decide to compile its kernel
LEAST_THIN_RUN = 48


class Convolution:
    def __init__(self, windows: Windows, filters: int) -> None:
        self.windows = windows
        self.filters = filters
        self.depth = windows.channels * windows.area
        per_stop = self.depth * filters * SECONDS_PER_MULTIPLY + (self.depth + filters) * SECONDS_PER_COPY
        self.seconds = windows.images * windows.stops * per_stop

    def forward(self, X: Matrix, W: Dense) -> Dense:
        images, channels, down, across = self.windows
        out = memory.empty(images, self.filters * self.windows.stops)
        responses = out.reshape(images, self.filters, self.windows.stops)
        if _is_very_sparse(X):
            weights = np.ascontiguousarray(W.T)

            def convolve_sparse(group: slice) -> None:
                product = self._sparse_windows(X[group]) @ weights
                responses[group] = product.reshape(-1, self.windows.stops, self.filters).transpose(0, 2, 1)

            for_each(self._sparse_groups(X), convolve_sparse, out.size * SECONDS_PER_COPY)
            return out
        planes = _planes(X, channels, down.size, across.size)
        if winograd.suits(self.windows, self.filters):
            results = _planes(out, self.filters, down.stops, across.stops)
            if winograd.forward(self.windows, planes, _planes(W, channels, 3, 3), results):
                return out

        def convolve(task: tuple[Tile, slice]) -> None:
            tile, filters = task
            target = responses[tile.images, filters, tile.rows.start * across.stops : tile.rows.stop * across.stops]
            count, _, stops = target.shape
            columns = Patch(self.windows, planes[tile.images], slice(0, channels), tile.rows).unfold()
            if count == 1 or stops >= min(FEWEST_COLUMNS // 2, 4 * self.depth):
                np.matmul(W[filters], columns.reshape(self.depth, count, stops).transpose(1, 0, 2), out=target)
            else:
                target[...] = _product(W[filters], columns).reshape(-1, count, stops).transpose(1, 0, 2)

        tiles = self._tiles(self.depth)
        # Each block of filters unfolds the windows anew, which is cheap only next to a tall product.
        blocks = split(self.filters, max(128, self.filters // self._parts_wanted(len(tiles))))
        self._run([(tile, block) for tile in tiles for block in blocks], convolve)
        return out

    def filter_gradient(self, X: Matrix, dout: Matrix) -> Dense:
        _, channels, down, across = self.windows
        gradients = _planes(dout, self.filters, down.stops, across.stops)
        if _is_very_sparse(X):
            total = memory.zeros(self.depth, self.filters)
            for group in self._sparse_groups(X):
                total += self._sparse_windows(X[group]).T @ _by_filter(gradients[group]).T
            return np.ascontiguousarray(total.T)
        blocks, tiles = self._blocks_and_tiles()
        if not tiles:
            return memory.zeros(self.filters, self.depth)
        planes = _planes(X, channels, down.size, across.size)
        thin = self._is_thin(gradients)
        if not thin and winograd.suits(self.windows, self.filters):
            dW = winograd.filter_gradient(self.windows, planes, gradients)
            if dW is not None:
                return dW
        runs = split(len(tiles), -(-len(tiles) // self._parts_wanted(len(blocks))))
        sums = [memory.empty(self.filters, self.depth) for _ in runs]

        def pieces(run: int, block: slice) -> Iterator[tuple[Patch, Dense]]:
            for group, band in tiles[runs[run]]:
                yield Patch(self.windows, planes[group], block, band), _by_filter(gradients[group, :, band])

        def add_up(task: tuple[int, slice]) -> None:
            total = self._block_of(sums[task[0]], task[1])
            for number, (patch, gradient) in enumerate(pieces(*task)):
                if number:
                    total += _product(gradient, patch.unfold().T)
                else:
                    np.matmul(gradient, patch.unfold().T, out=total)

        def add_up_thin(task: tuple[int, slice]) -> None:
            result = self._channels_last(self._block_of(sums[task[0]], task[1]))
            total = thin_gradients.aligned_zeros(*result.shape)
            for patch, gradient in pieces(*task):
                thin_gradients.add_filter_gradient(patch, gradient, total)
            result[...] = total

        tasks = [(run, block) for run in range(len(runs)) for block in blocks]
        self._run(tasks, add_up_thin if thin else add_up)
        for partial in sums[1:]:
            sums[0] += partial
        return sums[0]

    def data_gradient(self, W: Dense, dout: Matrix) -> Dense:
        images, channels, down, across = self.windows
        dX = memory.empty(images, channels * self.windows.pixels)
        gradients = _planes(dout, self.filters, down.stops, across.stops)
        planes = dX.reshape(images, channels, down.size, across.size)
        thin = self._is_thin(gradients)
        by_winograd = not thin and winograd.suits(self.windows, self.filters)
        if by_winograd and winograd.data_gradient(self.windows, _planes(W, channels, 3, 3), gradients, planes):
            return dX
        dX.fill(0.0)
        blocks, tiles = self._blocks_and_tiles()
        weights = [self._block_of(W, block) for block in blocks]
        if thin:
            weights = [thin_gradients.aligned_copy(self._channels_last(part)) for part in weights]

        def spread(task: tuple[Tile, int]) -> None:
            (group, band), block = task
            patch = Patch(self.windows, planes[group], blocks[block], band)
            gradient = _by_filter(gradients[group, :, band])
            if thin:
                thin_gradients.add_data_gradient(patch, gradient, weights[block])
            else:
                patch.add(_product(weights[block].T, gradient))

        # Neighbouring bands of rows add to the same cells, so they take turns.
        bands = [tile.rows for tile in tiles if tile.images.start == 0]
        thinnest = min((band.stop - band.start for band in bands), default=1)
        turns = min(len(bands), 1 + -(-max(0, down.window - down.stride) // (thinnest * down.stride)))
        for turn in range(turns):
            due = [tile for number, tile in enumerate(tiles) if number % len(bands) % turns == turn]
            self._run([(tile, block) for tile in due for block in range(len(blocks))], spread)
        return dX

    def _run[T](self, tasks: Sequence[T], task: Callable[[T], Any]) -> None:
        if self.seconds < LEAST_TASK_SECONDS / 100:  # far too small for BLAS to share out
            for_each(tasks, task, self.seconds)
            return
        with blas.single_threaded():
            for_each(tasks, task, self.seconds)

    def _parts_wanted(self, tasks: int) -> int:
        """Into how many parts to cut each of so many tasks, so that there are enough to share and none is tiny."""
        return max(1, min(ENOUGH_TASKS, int(self.seconds / LEAST_TASK_SECONDS)) // max(1, tasks))

    def _tiles(self, depth: int) -> list[Tile]:
        """Groups of whole images, or bands of large ones, for windows of `depth` cells."""
        images, _, down, across = self.windows
        stops = self.windows.stops
        columns = max(
            FEWEST_COLUMNS, min(TILE_CELLS // max(depth, self.filters), images * stops // self._parts_wanted(1))
        )
        bands = split(down.stops, columns // across.stops)
        return [Tile(group, band) for group in split(images, columns // stops) for band in bands]

    def _blocks_and_tiles(self) -> tuple[list[slice], list[Tile]]:
        """In the backward passes channels are independent, so the work is cut by them too."""
        rows = min(self.depth, MOST_BLOCK_ROWS)
        tiles = self._tiles(rows)
        rows = min(rows, max(128, self.depth // self._parts_wanted(len(tiles))))
        return split(self.windows.channels, rows // self.windows.area), tiles

    def _block_of(self, W: Dense, channels: slice) -> Dense:
        return W[:, channels.start * self.windows.area : channels.stop * self.windows.area]

    def _channels_last(self, W: Dense) -> Dense:
        return W.reshape(len(W), -1, self.windows.down.window, self.windows.across.window).transpose(0, 2, 3, 1)

    def _is_thin(self, gradients: Dense) -> bool:
        if self.seconds < LEAST_THIN_SECONDS or self.windows.channels * self.windows.across.window < LEAST_THIN_RUN:
            return False
        sample = gradients[:: max(1, len(gradients) // 4)]
        return bool(np.count_nonzero(sample != 0) < THIN_DENSITY * sample.size)

    def _sparse_groups(self, X: Any) -> list[slice]:
        cells = self.windows.stops * self.filters + self.windows.area * X.nnz // self.windows.images
        return split(self.windows.images, max(TILE_CELLS, self.filters * self.depth) // cells)

    def _sparse_windows(self, X: Any) -> Sparse:
        """The matrix with a row for each window over the sparse images X."""
        _, _, down, across = self.windows
        channel, pixel = np.divmod(X.indices.astype(np.int64), self.windows.pixels)
        y, x = np.divmod(pixel, across.size)
        stop_y, missed_y = np.divmod(y[:, None] + down.padding - np.arange(down.window), down.stride)
        stop_x, missed_x = np.divmod(x[:, None] + across.padding - np.arange(across.window), across.stride)
        seen_y = (missed_y == 0) & (stop_y >= 0) & (stop_y < down.stops)
        seen_x = (missed_x == 0) & (stop_x >= 0) & (stop_x < across.stops)
        cell, dy, dx = np.nonzero(seen_y[:, :, None] & seen_x[:, None, :])
        image = stored_rows(X).astype(np.int64)[cell]
        rows = (image * down.stops + stop_y[cell, dy]) * across.stops + stop_x[cell, dx]
        cols = (channel[cell] * down.window + dy) * across.window + dx
        return csr((X.data[cell], (rows, cols)), shape=(X.shape[0] * self.windows.stops, self.depth))


def _is_very_sparse(X: Any) -> bool:
    return not is_dense(X) and X.nnz < SPARSE_DENSITY * X.shape[0] * X.shape[1]


def _planes(X: Matrix, channels: int, height: int, width: int) -> Dense:
    return np.ascontiguousarray(dense(X)).reshape(X.shape[0], channels, height, width)


def _by_filter(gradients: Dense) -> Dense:
    images, filters, height, width = gradients.shape
    if images == 1:
        return gradients.reshape(filters, -1)
    rows = memory.empty(filters, images * height * width)
    rows.reshape(filters, images, height, width)[...] = gradients.swapaxes(0, 1)
    return rows


def _product(A: Dense, B: Dense) -> Dense:
    return np.matmul(A, B, out=memory.empty(A.shape[0], B.shape[1]))

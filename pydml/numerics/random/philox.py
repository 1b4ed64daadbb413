"""The counter-based distributions "cb_uniform" and "cb_normal", on NumPy's Philox4x64."""

from typing import NamedTuple

import numpy as np

from pydml.numerics.random.distributions import Layout
from pydml.numerics.random.normal import radius, turn


class Philox(NamedTuple):
    """A block's seed is its key, and the counter runs on from block to block, four draws at a step."""

    normal: bool

    def draw(self, out: np.ndarray, layout: Layout, seeds: np.ndarray, skipped: int) -> None:
        for start, width, seed in zip(layout.starts.tolist(), layout.widths, seeds.view(np.uint64), strict=True):
            left = start % (layout.stride or 1)
            cells_before = layout.origin + start - left + left * layout.rows if layout.stride else 0
            stream = np.random.Philox(counter=(cells_before // 4 - 1) % 2**256, key=np.array([seed, seed]))
            count = layout.rows * width
            draws = stream.random_raw(count + count % 2).view(np.int64) * 2.0**-64 + 0.5
            if self.normal:
                draws[::2], draws[1::2] = turn(radius(draws[::2]), draws[1::2])
            layout.window(out, start, width)[:] = draws[:count].reshape(layout.rows, width)

    def draw_freely(self, generator: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return generator.standard_normal(shape) if self.normal else generator.random(shape)

"""Frames whose columns are built only when they are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pyarrow as pa

from pydml.runtime.frame import Frame

type Columns = tuple[pa.Array, ...]


class Recipe(ABC):
    """What such a frame has in place of its columns."""

    samples: Sequence[pa.Array]  # a column of each one's type

    @abstractmethod
    def columns(self) -> Columns: ...

    def rows_of(self, col: int, top: int, bottom: int) -> pa.Array | None:
        """Part of one column, if that is cheaper than building them all."""
        return None


def frame_of(recipe: Recipe, rows: int, like: Frame) -> Frame:
    """A frame with the names and metadata of `like`."""
    F = like.with_edits(recipe)
    F.shape = rows, like.shape[1]
    return F


def recipe_of(F: Frame) -> Recipe | None:
    """None if F has its columns."""
    return None if F.edits is None or "columns" in vars(F) else F.edits


def samples_of(F: Frame) -> Sequence[pa.Array]:
    """Columns with the types of F's, though perhaps not with its cells."""
    recipe = recipe_of(F)
    return recipe.samples if recipe else F.columns


def rows_of(F: Frame, col: int, top: int, bottom: int) -> pa.Array:
    recipe = recipe_of(F)
    part = recipe.rows_of(col, top, bottom) if recipe else None
    return F.columns[col].slice(top, bottom - top) if part is None else part

"""Joining frames side by side and one below the other."""

from collections.abc import Sequence

import pyarrow as pa

from pydml.frames import arrays, casts, deferred, schema
from pydml.frames.columnwise import given_names, numbered_names
from pydml.frames.deferred import Columns, Recipe
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import NO_METADATA, Frame
from pydml.runtime.values import Value, describe


def _aligned(values: Sequence[Value], axis: int, operation: str) -> list[Frame]:
    """The values as frames of one size along `axis`, without those that have no columns."""
    frames = [F for F in map(casts.to_frame, values) if F.shape[1]]
    for F in frames:
        if F.shape[axis] != frames[0].shape[axis]:
            raise DMLError(
                f"{operation} needs the same number of {('rows', 'columns')[axis]}, "
                f"but got {describe(frames[0])} and {describe(F)}"
            )
    return frames


def cbind(values: Sequence[Value]) -> Frame:
    """If two columns would share a name, all those so far are numbered afresh."""
    frames = _aligned(values, 0, "cbind")
    names: list[str] = []
    for F in frames:
        names += F.names
        if len(set(names)) < len(names):
            names = numbered_names(len(names))
    metadata = [entry for F in frames for entry in F.metadata or [NO_METADATA] * F.shape[1]]
    return Frame([column for F in frames for column in F.columns], given_names(names), metadata)


def _stacked(parts: Sequence[Columns]) -> Columns:
    return tuple(map(arrays.concatenate, zip(*parts, strict=True)))


class Stack(Recipe):
    """Blocks of rows, each over four times as tall as the next, so that rbind in a loop copies each row few times."""

    def __init__(self, blocks: Sequence[Columns], last: Columns) -> None:
        kept, height = len(blocks), len(last[0])
        while kept and len(blocks[kept - 1][0]) <= 4 * height:
            kept -= 1
            height += len(blocks[kept][0])
        self.samples = last if kept == len(blocks) else _stacked([*blocks[kept:], last])
        self.blocks = (*blocks[:kept], self.samples)

    def columns(self) -> Columns:
        if len(self.blocks) > 1:
            self.blocks = (_stacked(self.blocks),)
        return self.blocks[0]

    def rows_of(self, col: int, top: int, bottom: int) -> pa.Array | None:
        for block in self.blocks:
            height = len(block[col])
            if top >= 0 and bottom <= height:
                return block[col].slice(top, bottom - top)
            top, bottom = top - height, bottom - height
        return None


def _types(F: Frame) -> list[int]:
    return [column.type.id for column in deferred.samples_of(F)]


def rbind(values: Sequence[Value]) -> Frame:
    """The names are those of the first frame that has rows, and each column's type holds all its parts."""
    frames = _aligned(values, 1, "rbind")
    if not frames:
        return Frame([])
    first, *others = [F for F in frames if F.shape[0]] or frames[:1]
    if len(others) == 1 and _types(first) == _types(others[0]):
        recipe = deferred.recipe_of(first)
        stack = Stack(recipe.blocks if isinstance(recipe, Stack) else [first.columns], others[0].columns)
        return deferred.frame_of(stack, first.shape[0] + others[0].shape[0], Frame(stack.samples, first.given_names))
    parts = zip(*(F.columns for F in (first, *others)), strict=True)
    return Frame([arrays.concatenate(schema.unify(column)) for column in parts], first.given_names)

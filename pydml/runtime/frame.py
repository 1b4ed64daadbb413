"""The frame: an immutable table of typed columns. Its operations are in pydml.frames."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


class Frame:
    """Equally long Arrow arrays, with the names C1, C2 ... unless others are given."""

    def __init__(self, columns: Sequence[pa.Array], names: Sequence[str] | None = None) -> None:
        self.columns = tuple(columns)
        self.given_names = None if names is None else tuple(names)
        self.shape = (len(self.columns[0]) if self.columns else 0, len(self.columns))

    @property
    def names(self) -> tuple[str, ...]:
        return self.given_names or tuple(f"C{number}" for number in range(1, len(self.columns) + 1))

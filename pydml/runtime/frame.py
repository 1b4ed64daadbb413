"""The frame: an immutable table of typed columns. Its operations are in pydml.frames."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa


class ColumnMetadata(NamedTuple):
    """What transformencode learns about a column besides the cells of its metadata frame.

    SystemDS stores both fields in binary frames. In CSV, if any column has either, it writes two rows after the
    header: `#Meta·MV` followed by each `missing_value`, then `#Meta·ND` followed by each `distinct`.
    """

    distinct: int = -1  # how many codes or bins there are; -1 if unknown
    missing_value: str | None = None  # what imputation fills in


NO_METADATA = ColumnMetadata()


class Frame:
    """Equally long Arrow arrays, with the names C1, C2 ... unless others are given.

    The arrays are not chunked, and have the types that pydml.frames.schema lists. `metadata` has an entry for each
    column, or is None if no column has any.
    """

    # Cell writes that have yet to reach the columns (pydml.frames.edits), or None.
    edits: Any = None

    def __init__(
        self,
        columns: Sequence[pa.Array],
        names: Sequence[str] | None = None,
        metadata: Sequence[ColumnMetadata] | None = None,
    ) -> None:
        self.columns = tuple(columns)
        self.given_names = None if names is None else tuple(names)
        self.metadata = tuple(metadata) if metadata and any(entry != NO_METADATA for entry in metadata) else None
        self.shape = (len(self.columns[0]) if self.columns else 0, len(self.columns))

    @cached_property
    def columns(self) -> tuple[pa.Array, ...]:
        return self.edits.columns()

    @property
    def names(self) -> tuple[str, ...]:
        return self.given_names or tuple(f"C{number}" for number in range(1, self.shape[1] + 1))

    def with_columns(self, columns: Sequence[pa.Array]) -> Frame:
        """Other cells under the same names and metadata."""
        return Frame(columns, self.given_names, self.metadata)

    def with_edits(self, edits: Any) -> Frame:
        """A frame like this one, whose columns `edits` builds when they are first asked for."""
        edited = Frame.__new__(Frame)
        edited.given_names, edited.metadata, edited.shape = self.given_names, self.metadata, self.shape
        edited.edits = edits
        return edited

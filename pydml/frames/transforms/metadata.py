"""The metadata frame, which records the transform of each column."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import pyarrow as pa

from pydml.frames import arrays, deferred
from pydml.frames.columnwise import each_column
from pydml.frames.deferred import Columns, Recipe
from pydml.frames.transforms.coders import Binning, Coder, Hashing, Recoding
from pydml.frames.transforms.columns import Transform
from pydml.frames.transforms.spec import Plan
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import ColumnMetadata, Frame

_NO_ENTRIES = arrays.from_strings([])

# The coders that each metadata frame was made from or has been read as, by column and plan. A frame never changes.
_coders: WeakKeyDictionary[Frame, dict[tuple[int, Plan], Coder | None]] = WeakKeyDictionary()


class Entries(Recipe):
    """Most metadata frames only go to transformapply and transformdecode, which need no cells spelled out."""

    def __init__(self, coders: Sequence[Coder | None]) -> None:
        self.coders = coders
        self.samples = [_NO_ENTRIES] * len(coders)
        self.rows = max((coder.entry_count for coder in coders if coder), default=0)

    def columns(self) -> Columns:
        entries = (coder.entries() if coder else _NO_ENTRIES for coder in self.coders)
        return tuple(arrays.concatenate([cells, pa.nulls(self.rows - len(cells), arrays.STRING)]) for cells in entries)


def _notes(transform: Transform) -> ColumnMetadata:
    counted = transform.coder.size if transform.coder and transform.plan.method != "hash" else 0
    return ColumnMetadata(counted or -1, transform.missing_value)


def frame_of(transforms: Sequence[Transform], names: Sequence[str] | None) -> Frame:
    entries = Entries([transform.coder for transform in transforms])
    meta = deferred.frame_of(entries, entries.rows, Frame(entries.samples, names, list(map(_notes, transforms))))
    _coders[meta] = {(at, transform.plan): transform.coder for at, transform in enumerate(transforms)}
    return meta


def _read_coder(plan: Plan, entries: pa.Array) -> Coder | None:
    if plan.method == "bin":
        return Binning.load(entries, plan.equal_width)
    if plan.method == "hash":
        return Hashing.load(entries, plan.size)
    return Recoding.load(entries) if plan.method else None


def transforms_in(meta: Frame, plans: Sequence[Plan], names: Sequence[str], by_name: bool) -> list[Transform]:
    """For columns with these plans and names. Their metadata is found by name or else by position."""
    known = _coders.setdefault(meta, {})
    reordered = by_name and tuple(names) != meta.names
    positions = {name: at for at, name in enumerate(meta.names)} if reordered else {}

    def load(at: int) -> Transform:
        plan = plans[at]
        if not plan.method and not plan.impute:
            return Transform(plan, None, None)
        source = positions.get(names[at]) if reordered else at
        if source is None or source >= meta.shape[1]:
            raise DMLError(f"the metadata has no such column: it has {', '.join(meta.names[:20]) or 'none'}")
        if (source, plan) not in known:
            known[source, plan] = _read_coder(plan, meta.columns[source])
        return Transform(plan, known[source, plan], meta.metadata[source].missing_value if meta.metadata else None)

    return each_column(load, names, meta.shape[0])

"""Transforming whole frames, and the metadata frames that record how."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa

from pydml.frames import arrays, schema, spelling
from pydml.frames.columnwise import each_column
from pydml.frames.transforms import assembly, columns
from pydml.frames.transforms.assembly import Block
from pydml.frames.transforms.columns import Transform
from pydml.frames.transforms.spec import Plan, Spec
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import NO_METADATA, Frame
from pydml.runtime.scope import Scope
from pydml.runtime.values import Dense, Matrix, describe, is_matrix


def encode(scope: Scope, F: Frame, text: str) -> tuple[Matrix, Frame]:
    plans, data = Spec(text, F.names).plans, F.columns
    learned = each_column(lambda at: columns.learn(plans[at], data[at]), F.names, F.shape[0])
    X = _matrix(scope, F, plans, [block for _, block in learned])
    return X, metadata_frame([transform for transform, _ in learned], F.given_names)


def apply(scope: Scope, F: Frame, text: str, meta: Frame, embedding: Matrix | None) -> Matrix:
    spec, data = Spec(text, F.names), F.columns
    transforms = _load(spec.plans, F.names, meta, by_name=not spec.by_ids and meta.given_names is not None)
    blocks = each_column(lambda at: transforms[at].encode(data[at], embedding), F.names, F.shape[0])
    return _matrix(scope, F, spec.plans, blocks)


def decode(X: Matrix, text: str, meta: Frame) -> Frame:
    """X may lack the last of the encoded columns, or have more after them."""
    transforms = _load_own(text, meta)
    edges = list(accumulate((transform.width for transform in transforms), initial=0))
    if X.shape[1] < edges[-1] and X.shape[1] not in edges:
        raise DMLError(f"the spec and metadata describe {edges[-1]} columns, but the target is {describe(X)}")
    names = meta.names[: sum(edge <= X.shape[1] for edge in edges[1:])]
    decoded = each_column(lambda at: transforms[at].decode(X[:, edges[at] : edges[at + 1]]), names, X.shape[0])
    return Frame(decoded, meta.given_names and names)


def column_map(meta: Frame, text: str) -> Dense:
    widths = np.array([transform.width for transform in _load_own(text, meta)], np.float64)
    lasts = np.cumsum(widths)
    return np.column_stack([np.arange(1, len(widths) + 1), lasts - widths + 1, lasts])


def categorical_mask(meta: Frame, text: str) -> Dense:
    transforms = _load_own(text, meta)
    widths = np.array([transform.width for transform in transforms], np.int64)
    memory.require_room(1, int(widths.sum()))
    coded = [transform.plan.method in ("recode", "hash", "bin") for transform in transforms]
    return np.repeat(np.array(coded, np.float64), widths).reshape(1, -1)


def metadata_frame(transforms: Sequence[Transform], names: Sequence[str] | None) -> Frame:
    entries = [transform.entries() for transform in transforms]
    rows = max(map(len, entries), default=0)
    padded = [arrays.concatenate([cells, pa.nulls(rows - len(cells), arrays.STRING)]) for cells in entries]
    return Frame(padded, names, [transform.metadata() for transform in transforms])


def _load_own(text: str, meta: Frame) -> list[Transform]:
    return _load(Spec(text, meta.names).plans, meta.names, meta, by_name=False)


def _load(plans: list[Plan], names: Sequence[str], meta: Frame, by_name: bool) -> list[Transform]:
    reordered = by_name and tuple(names) != meta.names
    positions = {name: at for at, name in enumerate(meta.names)}

    def load(at: int) -> Transform:
        if not plans[at].method and not plans[at].impute:
            return Transform(plans[at], None, None)
        source = positions.get(names[at], meta.shape[1]) if reordered else at
        if source >= meta.shape[1]:
            raise DMLError(f"the metadata has no such column: it has {', '.join(meta.names[:20]) or 'none'}")
        return columns.load(plans[at], meta.columns[source], meta.metadata[source] if meta.metadata else NO_METADATA)

    return each_column(load, names, meta.shape[0])


def _matrix(scope: Scope, F: Frame, plans: list[Plan], blocks: list[Block]) -> Matrix:
    rows = F.shape[0]
    blocks = [
        _through(scope, plan.udf, block) if plan.udf else block for plan, block in zip(plans, blocks, strict=True)
    ]
    kept = np.ones(rows, bool)
    for plan, column in zip(plans, F.columns, strict=True):
        if plan.omit:
            kept &= spelling.filled(column) if schema.is_text(column) else arrays.present(column)
    if not kept.all():
        blocks, rows = [assembly.rows_of(block, kept) for block in blocks], int(kept.sum())
    return assembly.assemble(blocks, rows)


def _through(scope: Scope, name: str, block: Block) -> Matrix:
    """The first result of a DML function on the encoded columns."""
    X = assembly.assemble([block], block.shape[0])
    result = next(iter(scope.function(name).invoke([X], {})), None)
    if not is_matrix(result) or result.shape != X.shape:  # type: ignore[union-attr]
        raise DMLError(f"the udf {name} must give {describe(X)}, like its argument, not {describe(result)}")
    return result

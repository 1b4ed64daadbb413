"""Transforming whole frames."""

from itertools import accumulate

import numpy as np

from pydml.frames import arrays, schema, spelling
from pydml.frames.columnwise import each_column
from pydml.frames.transforms import assembly, columns, metadata
from pydml.frames.transforms.assembly import Block
from pydml.frames.transforms.columns import Transform
from pydml.frames.transforms.spec import Plan, read_spec
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.scope import Scope
from pydml.runtime.values import Dense, Matrix, describe, is_matrix


def encode(scope: Scope, F: Frame, text: str) -> tuple[Matrix, Frame]:
    names, data = F.names, F.columns
    plans = read_spec(text, names).plans
    learned = each_column(lambda at: columns.learn(plans[at], data[at]), names, F.shape[0])
    X = _matrix(scope, F, plans, [block for _, block in learned])
    return X, metadata.frame_of([transform for transform, _ in learned], F.given_names)


def apply(scope: Scope, F: Frame, text: str, meta: Frame, embedding: Matrix | None) -> Matrix:
    names, data = F.names, F.columns
    spec = read_spec(text, names)
    by_name = not spec.by_ids and meta.given_names is not None
    transforms = metadata.transforms_in(meta, spec.plans, names, by_name)
    blocks = each_column(lambda at: transforms[at].encode(data[at], embedding), names, F.shape[0])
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


def _load_own(text: str, meta: Frame) -> list[Transform]:
    return metadata.transforms_in(meta, read_spec(text, meta.names).plans, meta.names, by_name=False)


def _matrix(scope: Scope, F: Frame, plans: list[Plan], blocks: list[Block]) -> Matrix:
    rows = F.shape[0]
    blocks = [
        _through(scope, plan.udf, block) if plan.udf else block for plan, block in zip(plans, blocks, strict=True)
    ]
    if required := [column for plan, column in zip(plans, F.columns, strict=True) if plan.omit]:
        kept = np.all([spelling.filled(c) if schema.is_text(c) else arrays.present(c) for c in required], axis=0)
        blocks, rows = [assembly.rows_of(block, kept) for block in blocks], int(kept.sum())
    return assembly.assemble(blocks, rows)


def _through(scope: Scope, name: str, block: Block) -> Matrix:
    """The first result of a DML function on the encoded columns."""
    X = assembly.assemble([block], block.shape[0])
    result = next(iter(scope.function(name).invoke([X], {})), None)
    if not is_matrix(result) or result.shape != X.shape:  # type: ignore[union-attr]
        raise DMLError(f"the udf {name} must give {describe(X)}, like its argument, not {describe(result)}")
    return result

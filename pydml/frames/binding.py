"""Joining frames side by side and one below the other."""

from __future__ import annotations

from collections.abc import Sequence

from pydml.frames import arrays, casts, schema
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
            names = [f"C{number}" for number in range(1, len(names) + 1)]
    numbered = all(name == f"C{number}" for number, name in enumerate(names, 1))
    metadata = [entry for F in frames for entry in F.metadata or [NO_METADATA] * F.shape[1]]
    return Frame([column for F in frames for column in F.columns], None if numbered else names, metadata)


def rbind(values: Sequence[Value]) -> Frame:
    """The names are those of the first frame that has rows, and each column's type holds all its parts."""
    frames = _aligned(values, 1, "rbind")
    frames = [F for F in frames if F.shape[0]] or frames[:1]
    stacks = zip(*(F.columns for F in frames), strict=True)
    return Frame(
        [arrays.concatenate(schema.unify(stack)) for stack in stacks], frames[0].given_names if frames else None
    )

"""dmv: disguised missing values are the cells that break the pattern which most of their column follows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, schema


def _class_of(character: str) -> str:
    tests = {"d": str.isdecimal, "l": str.islower, "u": str.isupper}
    if character in ".-":
        return character
    other = " " if unicodedata.category(character).startswith("Z") else "?"
    return next((name for name, test in tests.items() if test(character)), other)


class _Classes(dict[int, str]):
    """A table for str.translate that fills itself."""

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, _class_of(chr(code)))


def _patterns(shape: str) -> Iterator[object]:
    """Ever looser descriptions of a text, from the classes of its characters."""
    runs = [(name, len(list(run))) for name, run in groupby(shape)]
    yield tuple(runs)
    yield tuple((name, len(str(length))) for name, length in runs)  # lengths only by their number of digits
    yield (pattern := re.sub("[lu]+", "a", "".join(name for name, _ in runs)))  # no lengths and no case
    yield (pattern := re.sub("d+", "d", pattern.replace(".", "")))  # decimals are numbers
    yield re.sub("a+", "a", pattern.replace(" ", ""))  # phrases are words


def _misfits(shapes: Counter[str], threshold: float) -> set[str]:
    """The shapes that lack the strictest pattern that more than a share of the cells have."""
    for patterns in zip(*map(_patterns, shapes), strict=True):
        tally: Counter[object] = Counter()
        for pattern, count in zip(patterns, shapes.values(), strict=True):
            tally[pattern] += count
        [(commonest, count)] = tally.most_common(1)
        if count / tally.total() > threshold:
            return {shape for shape, pattern in zip(shapes, patterns, strict=True) if pattern != commonest}
    return set()


def mark_disguised(column: pa.Array, threshold: float, mark: str) -> pa.Array:
    """A missing cell counts as the word NULL."""
    strings, classes = schema.as_text(column), _Classes()
    coded = strings.fill_null(arrays.text("NULL")).dictionary_encode()
    codes = arrays.to_numpy(coded.indices)
    shapes = [text.translate(classes) for text in coded.dictionary.to_pylist()]
    counts: Counter[str] = Counter()
    for shape, count in zip(shapes, np.bincount(codes).tolist(), strict=True):
        counts[shape] += count
    misfits = _misfits(counts, threshold)
    is_misfit = np.array([shape in misfits for shape in shapes], bool)
    return pc.if_else(arrays.from_numpy(is_misfit[codes]), arrays.text(mark), strings)

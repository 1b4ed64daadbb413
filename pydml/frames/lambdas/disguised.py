"""dmv: disguised missing values are the cells that break the pattern which most of their column follows."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby


def _class_of(character: str) -> str:
    tests = {"d": str.isdecimal, "l": str.islower, "u": str.isupper}
    if character in ".-":
        return character
    other = " " if unicodedata.category(character).startswith("Z") else "?"
    return next((name for name, test in tests.items() if test(character)), other)


def _patterns(text: str) -> Iterator[object]:
    """Ever looser descriptions of the text."""
    runs = [(name, len(list(run))) for name, run in groupby(map(_class_of, text))]
    yield tuple(runs)
    yield tuple((name, len(str(length))) for name, length in runs)  # lengths only by their number of digits
    yield (pattern := re.sub("[lu]+", "a", "".join(name for name, _ in runs)))  # no lengths and no case
    yield (pattern := re.sub("d+", "d", pattern.replace(".", "")))  # decimals are numbers
    yield re.sub("a+", "a", pattern.replace(" ", ""))  # phrases are words


def breaks_pattern(texts: Sequence[str], counts: Sequence[int], threshold: float) -> list[bool]:
    """Which of the distinct texts of a column lack the strictest pattern that more than a share of its cells have."""
    for patterns in zip(*map(_patterns, texts), strict=True):
        tally: Counter[object] = Counter()
        for pattern, count in zip(patterns, counts, strict=True):
            tally[pattern] += count
        [(commonest, count)] = tally.most_common(1)
        if count / tally.total() > threshold:
            return [pattern != commonest for pattern in patterns]
    return [False] * len(texts)

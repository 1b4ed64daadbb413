"""The helpers for text that SystemDS offers to lambdas."""

import re

from pydml.frames.patterns import split
from pydml.runtime.errors import DMLError

SHORTEST_STEMMED = 3
CONTROLS_AND_SPACE = "".join(map(chr, range(33)))


def trim(text: str) -> str:
    return text.strip(CONTROLS_AND_SPACE)


def stem(word: str) -> str:
    """Porter's algorithm, with his later rule that -bly goes as -ble does."""
    from snowballstemmer.porter_stemmer import PorterStemmer

    if len(word) < SHORTEST_STEMMED:
        return word
    if word.endswith(("bly", "bli")) and re.search("[aeiou][^aeiou]", word[:-3]):
        word = word[:-1] + "e"
    return str(PorterStemmer().stemWord(word))


def split_recode_entry(entry: str) -> list[str]:
    label, mark, code = entry.rpartition("·")
    if not mark:
        raise DMLError(f"{entry[:60]!r} is not an entry of a recode map, which is label·code")
    return [label, code]


def jaccard_similarity(first: str, second: str) -> float:
    """Of their sets of characters."""
    a, b = set(first) or {""}, set(second) or {""}
    return 1.0 / len(a | b) * len(a & b)


def word_error_rate(reference: str, hypothesis: str) -> float:
    """The edit distance in words, over the length of the longer text."""
    said, heard = split(reference, " "), split(hypothesis, " ")
    if not said or not heard:
        return float(bool(said or heard))
    costs = list(range(len(heard) + 1))
    for row, word in enumerate(said, 1):
        above, costs = costs, [row]
        for at, other in enumerate(heard):
            costs.append(min(above[at] + (word != other), above[at + 1] + 1, costs[at] + 1))
    return costs[-1] / max(len(said), len(heard))


def words_of_row(cells: list[str | None]) -> list[str]:
    return split(trim(" ".join(filter(None, cells))).lower(), r"\s+")


def split_quoted_items(text: str) -> list[str]:
    return split(text, "' *, *'")


def list_as_row(text: str, sep: str) -> str:
    """The items of a Python list in quotes, such as "['a', 'b']", with `sep` between them."""
    inside = "".join(text.replace('"[', "", 1).rsplit(']"', 1))
    if "'" not in inside:
        return sep.join(split(inside, ","))
    return sep.join(split_quoted_items(inside.replace(", None,", ", 'None',"))).replace("'", "", 1)[:-1]

"""tokenize(): cutting documents into words or n-grams, and laying these out as a frame."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, hashing, lax_json, schema
from pydml.frames.construction import BYTES_PER_COLUMN
from pydml.frames.lax_json import Options
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame

Pieces = list[tuple[int, str]]  # the offset and text of each token of one document


class Entries(NamedTuple):
    """Rows of the result, in the order of their documents."""

    documents: np.ndarray
    columns: tuple[pa.Array, pa.Array]
    padding: tuple[int | str, int | str]


def _splitter(pattern: str) -> Callable[[str], Pieces]:
    try:
        separator = re.compile(pattern, re.ASCII)
    except (re.error, OverflowError, RecursionError) as failure:
        raise DMLError(f"regex in the spec is not a regular expression: {failure}") from None

    def split(text: str) -> Pieces:
        pieces, start = [], 0
        for gap in separator.finditer(text):
            begin, end = gap.span()
            if begin > start:
                pieces.append((start, text[start:begin]))
            start = end
        return [*pieces, (start, text[start:])] if start < len(text) else pieces

    return split


def _word_grams(words: Pieces, least: int, most: int) -> Pieces:
    texts = [word for _, word in words]
    return [
        (words[at][0], texts[at] if n == 1 else "\"('" + "', '".join(texts[at : at + n]) + "')\"")
        for n in range(least, min(most, len(words)) + 1)
        for at in range(len(words) - n + 1)
    ]


def _letter_grams(words: Pieces, least: int, most: int) -> Pieces:
    return [
        (start + at, word[at : at + n])
        for start, word in words
        for n in range(least, min(most, len(word)) + 1)
        for at in range(len(word) - n + 1)
    ]


def _tokenizer(spec: Options) -> Callable[[str], Pieces]:
    settings = spec.options("algo_params")
    split = _splitter(settings.text("regex", r"\s+"))
    if spec.choice("algo", ("split", "whitespace", "ngram")) != "ngram":
        return split
    least, most = settings.number("min_gram", 1), settings.number("max_gram", 2)
    grams = (
        _letter_grams if settings.choice("ngram_type", ("document", "token"), "document") == "token" else _word_grams
    )
    return lambda text: grams(split(text), least, most)


def _tally(documents: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each key first occurs in each document, ordered by document and key, and how often it does."""
    _, firsts, counts = np.unique(documents << 32 | keys, return_index=True, return_counts=True)
    return firsts, counts.astype(np.int64)


def _counts(documents: np.ndarray, tokens: pa.Array, alphabetical: bool) -> Entries:
    encoded = tokens.dictionary_encode()
    words = arrays.to_numpy(encoded.indices)
    firsts, counts = _tally(documents, words)
    owners, words = documents[firsts], words[firsts]
    if alphabetical:
        ranks = arrays.to_numpy(pc.rank(encoded.dictionary))[words]
    else:
        ranks = hashing.buckets(hashing.hash_codes(encoded.dictionary)[words], np.bincount(owners)[owners])
    order = np.lexsort((firsts, ranks, owners))
    return Entries(owners[order], (arrays.take(tokens, firsts[order]), arrays.from_numpy(counts[order])), ("", -1))


def _hashes(documents: np.ndarray, tokens: pa.Array, features: int) -> Entries:
    encoded = tokens.dictionary_encode()
    keys = (hashing.hash_codes(encoded.dictionary).astype(np.int64) % features)[arrays.to_numpy(encoded.indices)]
    firsts, counts = _tally(documents, keys)
    return Entries(documents[firsts], (arrays.from_numpy(keys[firsts] + 1), arrays.from_numpy(counts)), (0, 0))


def _padded(column: pa.Array, padding: int | str | None, sources: np.ndarray) -> pa.Array:
    """The cells at `sources`, where -1 stands for the padding."""
    extended = arrays.concatenate([arrays.from_cells([padding], column.type), column])
    return arrays.take(extended, sources + 1)


def _grid(documents: np.ndarray, slots: np.ndarray, rows: int, width: int) -> np.ndarray:
    """Which entry is in each slot of each document, or -1."""
    memory.require_room(rows, width, (24.0 * rows + BYTES_PER_COLUMN) * width)
    grid = np.full((rows, width), -1)
    fits = np.flatnonzero(slots < width)
    grid[documents[fits], slots[fits]] = fits
    return grid


def _column(F: Frame, number: int) -> pa.Array:
    if number > F.shape[1]:
        raise DMLError(f"the spec names column {number}, but the frame has only {F.shape[1]}")
    return schema.as_text(F.columns[number - 1])


def _entries(texts: pa.Array, spec: Options, out: str) -> Entries:
    tokenizer = _tokenizer(spec)
    lengths, offsets, words = [], [], []
    for text in texts.to_pylist():
        pieces = tokenizer(text or "")
        lengths.append(len(pieces))
        offsets += [offset for offset, _ in pieces]
        words += [word for _, word in pieces]
    documents = np.repeat(np.arange(len(texts), dtype=np.int64), np.array(lengths, np.int64))
    tokens = arrays.from_strings(words)
    if out == "count":
        return _counts(documents, tokens, spec.options("out_params").flag("sort_alpha"))
    if out == "hash":
        return _hashes(documents, tokens, spec.options("out_params").number("num_features", 2**20))
    return Entries(documents, (arrays.from_numpy(np.array(offsets, np.int64) + 1), tokens), (-1, ""))


def tokenize(F: Frame, text: str, most: int) -> Frame:
    spec = lax_json.parse(text)
    out = spec.choice("out", ("count", "position", "hash"))
    wide, padded = spec.flag("format_wide"), spec.flag("apply_padding")
    if wide and out == "count":
        raise DMLError("tokenize has no wide format for counts", hint="hashed counts have one: out: hash")
    keys = [_column(F, lax_json.whole_number(item, "each of id_cols")) for item in spec.items("id_cols")]
    documents, (first, second), padding = _entries(_column(F, spec.number("tokenize_col")), spec, out)
    rows = F.shape[0]
    slots = np.arange(len(documents)) - np.searchsorted(documents, documents)
    if wide:
        grid = _grid(documents, arrays.to_numpy(first) - 1 if out == "hash" else slots, rows, most)
        cells = _padded(second, padding[1] if padded or out == "hash" else None, grid.T.ravel())
        return Frame([*keys, *(cells.slice(slot * rows, rows) for slot in range(most))])
    if padded:
        sources = _grid(documents, slots, rows, most).ravel()
        owners = np.repeat(np.arange(rows), most)
    else:
        sources = np.flatnonzero(slots < most)
        owners = documents[sources]
    ids = [arrays.take(key, owners) for key in keys]
    return Frame([*ids, _padded(first, padding[0], sources), _padded(second, padding[1], sources)])

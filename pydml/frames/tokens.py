"""tokenize(): the tokens of documents, with their positions or counts, laid out as a frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, hashing, lax_json, schema, splitting
from pydml.frames.construction import BYTES_PER_COLUMN
from pydml.frames.lax_json import Options
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame


class Entries(NamedTuple):
    """Rows of the result, in the order of their documents."""

    documents: np.ndarray
    columns: tuple[pa.Array, pa.Array]
    padding: tuple[int | str, int | str]


def _tokens(texts: pa.Array, spec: Options) -> splitting.Tokens:
    settings = spec.options("algo_params")
    corpus = splitting.Corpus(texts)
    words = corpus.words(settings.text("regex", splitting.WHITESPACE))
    if spec.choice("algo", ("split", "whitespace", "ngram")) != "ngram":
        return corpus.tokens(words)
    least, most = settings.number("min_gram", 1), settings.number("max_gram", 2)
    if settings.choice("ngram_type", ("document", "token"), "document") == "token":
        return corpus.tokens(splitting.letter_grams(words, least, most))
    return splitting.word_grams(corpus.tokens(words), least, most)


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
    documents, offsets, tokens = _tokens(texts, spec)
    if out == "count":
        return _counts(documents, tokens, spec.options("out_params").flag("sort_alpha"))
    if out == "hash":
        return _hashes(documents, tokens, spec.options("out_params").number("num_features", 2**20))
    return Entries(documents, (arrays.from_numpy(offsets + 1), tokens), (-1, ""))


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

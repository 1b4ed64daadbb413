"""tokenize(): the tokens of documents, with their positions or counts, laid out as a frame."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, construction, hashing, lax_json, schema, splitting
from pydml.frames.lax_json import Options
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.threads import run_tasks

BYTES_AT_ONCE = 1 << 18
LEAST_ROWS_WHEN_WIDE = 1000  # each piece of each column costs a call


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
    pairs = documents << 32 | keys
    order = np.argsort(pairs, kind="stable")
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    return order[starts], np.diff(starts, append=len(order))


def _counts(documents: np.ndarray, tokens: pa.Array, alphabetical: bool) -> Entries:
    encoded = tokens.dictionary_encode()
    words = arrays.to_numpy(encoded.indices)
    counts = np.zeros(len(words), np.int64)
    places, times = _tally(documents, words)
    counts[places] = times
    firsts = np.flatnonzero(counts)
    owners, words = documents[firsts], words[firsts]
    if alphabetical:
        ranks = arrays.to_numpy(pc.rank(encoded.dictionary))[words]
    else:
        ranks = hashing.buckets(hashing.hash_codes(encoded.dictionary)[words], np.bincount(owners), owners)
    firsts = firsts[np.argsort(owners << 32 | ranks.astype(np.int64), kind="stable")]
    return Entries(owners, (arrays.take(tokens, firsts), arrays.from_numpy(counts[firsts])), ("", -1))


def _hashes(documents: np.ndarray, tokens: pa.Array, features: int) -> Entries:
    keys = hashing.hash_codes(tokens) % np.int32(features)
    firsts, counts = _tally(documents, keys)
    columns = arrays.from_numpy(keys[firsts].astype(np.int64) + 1), arrays.from_numpy(counts)
    return Entries(documents[firsts], columns, (0, 0))


def _padded(column: pa.Array, padding: int | str | None, sources: np.ndarray) -> pa.Array:
    """The cells at `sources`, where -1 stands for the padding."""
    extended = arrays.concatenate([arrays.from_cells([padding], column.type), column])
    return arrays.take(extended, sources + 1)


def _grid(documents: np.ndarray, slots: np.ndarray, rows: int, width: int) -> np.ndarray:
    """Which entry is in each slot of each document, or -1."""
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


def _laid_out(entries: Entries, keys: list[pa.Array], rows: int, most: int, spec: Options, out: str) -> list[pa.Array]:
    documents, (first, second), padding = entries
    slots, _ = splitting.places_within(documents)
    padded = spec.flag("apply_padding")
    if spec.flag("format_wide"):
        grid = _grid(documents, arrays.to_numpy(first) - 1 if out == "hash" else slots, rows, most)
        cells = _padded(second, padding[1] if padded or out == "hash" else None, grid.T.ravel())
        return [*keys, *(cells.slice(slot * rows, rows) for slot in range(most))]
    if padded:
        sources, owners = _grid(documents, slots, rows, most).ravel(), np.repeat(np.arange(rows), most)
        ids = [arrays.take(key, owners) for key in keys]
        return [*ids, _padded(first, padding[0], sources), _padded(second, padding[1], sources)]
    columns = [*(arrays.take(key, documents) for key in keys), first, second]
    kept = slots < most
    return columns if kept.all() else [column.filter(arrays.from_numpy(kept)) for column in columns]


def tokenize(F: Frame, text: str, most: int) -> Frame:
    spec = lax_json.parse(text)
    out = spec.choice("out", ("count", "position", "hash"))
    wide = spec.flag("format_wide")
    if wide and out == "count":
        raise DMLError("tokenize has no wide format for counts", hint="hashed counts have one: out: hash")
    keys = [_column(F, lax_json.whole_number(item, "each of id_cols")) for item in spec.items("id_cols")]
    texts, rows = _column(F, spec.number("tokenize_col")), F.shape[0]
    if wide or spec.flag("apply_padding"):
        construction.require_room(rows, most, bytes_per_cell=24.0)
    # Documents are independent, so a few at a time are worked on while they are in the cache.
    step = max(LEAST_ROWS_WHEN_WIDE if wide else 1, rows * BYTES_AT_ONCE // max(texts.nbytes, 1))
    starts = range(0, max(rows, 1), step)

    def part(at: int) -> list[pa.Array]:
        some = texts.slice(starts[at], step)
        ids = [key.slice(starts[at], step) for key in keys]
        return _laid_out(_entries(some, spec, out), ids, len(some), most, spec, out)

    return Frame([arrays.concatenate(pieces) for pieces in zip(*run_tasks(part, len(starts)), strict=True)])

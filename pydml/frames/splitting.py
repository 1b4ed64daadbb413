"""Cutting a column of documents into words or n-grams."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, patterns, spelling

WHITESPACE = r"\s+"


class Tokens(NamedTuple):
    """In the order of their documents."""

    documents: np.ndarray
    offsets: np.ndarray  # in characters, from the start of the document
    texts: pa.Array


class Spans(NamedTuple):
    """Stretches of a corpus, in characters."""

    starts: np.ndarray
    stops: np.ndarray


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """All of range(start, start + length), one range after another."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


class Corpus:
    """All the documents as one text, with a space after each."""

    def __init__(self, documents: pa.Array) -> None:
        self._documents = documents.fill_null(arrays.text(""))
        spaced = spelling.joined(self._documents, " ")
        self._bytes = arrays.bytes_of(spaced)
        is_ascii = self._bytes.max(initial=0) < 0x80
        self._byte_at = None if is_ascii else np.flatnonzero(self._bytes & 0xC0 != 0x80)  # where each character begins
        lengths = arrays.to_numpy(pc.utf8_length(spaced))
        self._firsts = np.cumsum(lengths, dtype=np.int64) - lengths

    def _characters_that_match(self, pattern: str) -> np.ndarray:
        codes = self._bytes
        if self._byte_at is not None:
            codes = np.frombuffer(codes.tobytes().decode().encode("utf-32-le"), "<u4")
        candidates = [*range(0x80), *np.unique(codes[codes >= 0x80]).tolist()]
        matches, table = patterns.compiled(pattern).match, np.zeros(candidates[-1] + 1, bool)
        table[[code for code in candidates if matches(chr(code))]] = True
        return table.take(codes)

    def words(self, separator: str) -> Spans:
        """What lies between the matches of a regular expression, unless it is empty."""
        if patterns.is_one_class(separator):
            is_gap = self._characters_that_match(separator)
            is_gap[self._firsts - 1] = True  # the space after each document, and at -1 after the last
            changes = np.flatnonzero(np.diff(is_gap, prepend=True))
            return Spans(changes[::2], changes[1::2])
        gaps = patterns.compiled(separator).finditer
        edges = []
        for first, text in zip(self._firsts.tolist(), self._documents.to_pylist(), strict=True):
            edges += [first, *(first + edge for gap in gaps(text) for edge in gap.span()), first + len(text)]
        starts, stops = np.array(edges, np.int64).reshape(-1, 2).T
        return Spans(starts[starts < stops], stops[starts < stops])

    def tokens(self, spans: Spans) -> Tokens:
        starts, stops = spans if self._byte_at is None else (self._byte_at[edges] for edges in spans)
        if (starts[1:] >= stops[:-1]).all():
            texts = arrays.excerpts(self._bytes, starts, stops)
        else:
            sizes = stops - starts
            arrays.require_text_fits(sizes.sum())
            texts = arrays.from_bytes(self._bytes[_ranges(starts, sizes)], np.append(0, np.cumsum(sizes)))
        counts = np.diff(np.searchsorted(spans.starts, self._firsts), append=len(starts))
        documents = np.repeat(np.arange(len(counts)), counts)
        return Tokens(documents, spans.starts - self._firsts[documents], texts)


def places_within(documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For entries in the order of their documents: how many come before each in its own, and how many that has."""
    counts = np.bincount(documents)
    return _ranges(np.zeros_like(counts), counts), counts[documents]


def letter_grams(words: Spans, least: int, most: int) -> Spans:
    """Word by word, and the shorter ones first."""
    lengths = words.stops - words.starts
    choices = np.maximum(np.minimum(lengths, most) - least + 1, 0)
    sizes = _ranges(np.full(len(lengths), least), choices)
    counts = np.repeat(lengths, choices) - sizes + 1
    arrays.require_text_fits(counts @ sizes.astype(np.float64))
    starts = _ranges(np.repeat(words.starts, choices), counts)
    return Spans(starts, starts + np.repeat(sizes, counts))


def word_grams(words: Tokens, least: int, most: int) -> Tokens:
    """Document by document, and the shorter ones first. Two words are written "('to', 'be')"."""
    documents = words.documents
    before, total = places_within(documents)
    following = total - before
    heads, texts = [np.empty(0, np.int64)], [words.texts[:0]]
    for n in range(least, min(most, following.max(initial=0)) + 1):
        heads.append(np.flatnonzero(following >= n))
        parts = [arrays.take(words.texts, heads[-1] + step) for step in range(n)]
        inner = pc.binary_join_element_wise(*parts, arrays.text("', '"))
        texts.append(inner if n == 1 else spelling.joined("\"('", inner, "')\""))
        arrays.require_text_fits(sum(column.nbytes for column in texts))
    firsts = np.concatenate(heads)
    order = np.argsort(documents[firsts], kind="stable")
    return Tokens(documents[firsts[order]], words.offsets[firsts[order]], arrays.take(arrays.concatenate(texts), order))

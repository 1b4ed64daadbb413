"""Cutting a column of documents into words or n-grams."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, spelling
from pydml.runtime.errors import DMLError

WHITESPACE = r"\s+"
_IS_SPACE = np.isin(np.arange(256), list(b" \t\n\v\f\r"))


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
        size = arrays.to_numpy(pc.binary_length(spaced)).sum()
        self._bytes = np.frombuffer(spaced.buffers()[2], np.uint8, size)
        self._byte_at = np.flatnonzero(self._bytes & 0xC0 != 0x80)  # where each character begins
        lengths = arrays.to_numpy(pc.utf8_length(spaced))
        self._firsts = np.cumsum(lengths, dtype=np.int64) - lengths

    def words(self, separator: str) -> Spans:
        """What lies between the matches of a regular expression, unless it is empty."""
        if separator == WHITESPACE:
            changes = np.flatnonzero(np.diff(_IS_SPACE[self._bytes[self._byte_at]], prepend=True))
            return Spans(changes[::2], changes[1::2])
        try:
            gaps = re.compile(separator, re.ASCII).finditer
        except (re.error, OverflowError, RecursionError) as failure:
            raise DMLError(f"regex in the spec is not a regular expression: {failure}") from None
        edges = []
        for first, text in zip(self._firsts.tolist(), self._documents.to_pylist(), strict=True):
            edges += [first, *(first + edge for gap in gaps(text) for edge in gap.span()), first + len(text)]
        starts, stops = np.array(edges, np.int64).reshape(-1, 2).T
        return Spans(starts[starts < stops], stops[starts < stops])

    def tokens(self, spans: Spans) -> Tokens:
        documents = np.searchsorted(self._firsts, spans.starts, "right").astype(np.int64) - 1
        firsts = self._byte_at[spans.starts]
        sizes = self._byte_at[spans.stops] - firsts
        arrays.require_text_fits(sizes.sum())
        buffers = np.append(0, np.cumsum(sizes)).astype(np.int32), self._bytes[_ranges(firsts, sizes)]
        texts = pa.Array.from_buffers(arrays.STRING, len(sizes), [None, *map(pa.py_buffer, buffers)])
        return Tokens(documents, spans.starts - self._firsts[documents], texts)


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
    following = np.searchsorted(documents, documents, "right") - np.arange(len(documents))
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

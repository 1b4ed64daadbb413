"""The ways to turn one column into codes from 1 up, with NaN for a cell that has none.

A coder is learned from data or loaded from its column of a metadata frame, and can write that column.
"""

from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, hashing, schema, spelling
from pydml.runtime import memory
from pydml.runtime.errors import DMLError

SEPARATOR = "·"
MOST_BINS_SCANNED = 10
BYTES_PER_BIN = 200
_NO_CODE = np.array([np.nan])


class Coder(Protocol):
    @property
    def size(self) -> int:
        """The largest code."""

    def codes(self, column: pa.Array) -> np.ndarray: ...

    def values(self, codes: np.ndarray) -> pa.Array:
        """What the codes stand for."""

    @property
    def entry_count(self) -> int: ...

    def entries(self) -> pa.Array:
        """Its column of a metadata frame."""


def _labels(column: pa.Array) -> list[str | None]:
    if schema.type_name(column) in schema.INTEGRAL:
        return [None if cell is None else str(cell) for cell in column.to_pylist()]
    return schema.as_text(column).to_pylist()


def distinct_labels(column: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells as text in the order of first sight, and which one each cell is: -1 if it is missing."""
    if len(column) <= arrays.SHORT_COLUMN:
        places: dict[str, int] = {}
        which = [places.setdefault(label, len(places)) if label else -1 for label in _labels(column)]
        return arrays.from_strings(places), np.array(which, np.intp)
    cells = spelling.blank_to_null(schema.as_text(column)) if schema.is_text(column) else schema.with_one_nan(column)
    encoded = cells.dictionary_encode()
    return schema.as_text(encoded.dictionary), arrays.to_numpy(encoded.indices, null=-1)


def spread(codes: np.ndarray, which: np.ndarray) -> np.ndarray:
    """The code of each cell, given that of each distinct label."""
    return np.concatenate([codes, _NO_CODE])[which]


def _halves(entries: pa.Array, layout: str) -> tuple[pa.Array, pa.Array]:
    entries = spelling.blank_to_null(schema.as_text(entries)).drop_null()
    spelling.require_all(spelling.matches(entries, SEPARATOR), entries, f"metadata of the form {layout}")
    parts = pc.split_pattern(entries, SEPARATOR, max_splits=1, reverse=True).flatten()
    firsts = 2 * np.arange(len(entries))
    return arrays.take(parts, firsts), arrays.take(parts, firsts + 1)


class Recoding:
    """Labels are compared as text."""

    def __init__(self, labels: pa.Array, numbers: np.ndarray | None = None) -> None:
        self.labels = labels
        self._learned = numbers is None
        self.numbers = np.arange(1, len(labels) + 1) if numbers is None else numbers
        self.size = len(labels) if numbers is None else int(numbers.max(initial=0))
        self.entry_count = len(labels)

    @classmethod
    def load(cls, entries: pa.Array) -> Recoding:
        labels, codes = _halves(entries, f"label{SEPARATOR}code")
        numbers = arrays.to_numpy(schema.convert(codes, "INT32"))
        spelling.require_all(numbers >= 1, codes, "a code")
        return cls(labels, numbers.astype(np.int64))

    def including(self, label: str) -> Recoding:
        """A recoding just learned, with a last code for `label` if the data never had it."""
        cell = arrays.from_strings([label])
        if arrays.to_numpy(pc.equal(self.labels, cell[0])).any():
            return self
        return Recoding(arrays.concatenate([self.labels, cell]))

    def codes(self, column: pa.Array) -> np.ndarray:
        if len(column) <= arrays.SHORT_COLUMN:
            return np.array([self._by_label.get(label or None, np.nan) for label in _labels(column)], np.float64)
        if schema.is_text(column):
            return self._codes_of_text(spelling.blank_to_null(schema.as_text(column)))
        labels, which = distinct_labels(column)
        return spread(self._codes_of_text(labels), which)

    @cached_property
    def _by_label(self) -> dict[str | None, int]:
        """Arrow would hash all the labels again for each few rows. Of labels that repeat, the first counts."""
        return dict(zip(self.labels.to_pylist()[::-1], self.numbers.tolist()[::-1], strict=True))

    def _codes_of_text(self, strings: pa.Array) -> np.ndarray:
        return spread(self.numbers, arrays.to_numpy(pc.index_in(strings, self.labels), null=-1))

    def values(self, codes: np.ndarray) -> pa.Array:
        # A computed code may fall a hair short of its whole number.
        whole = arrays.from_numpy(np.floor(codes + 1e-9) + 0.0)
        return self.labels.take(pc.index_in(whole, arrays.from_numpy(self.numbers.astype(np.float64))))

    def entries(self) -> pa.Array:
        entries = spelling.joined(self.labels, SEPARATOR, schema.as_text(arrays.from_numpy(self.numbers)))
        return arrays.take(entries, hashing.map_order(self.labels)) if self._learned else entries


class Binning:
    """Bins are closed on the right, and the outermost take whatever lies beyond them."""

    def __init__(self, lows: np.ndarray, highs: np.ndarray, equal_width: bool) -> None:
        self.lows, self.highs, self.equal_width = lows, highs, equal_width
        self.size = self.entry_count = len(highs)

    @classmethod
    def learn(cls, column: pa.Array, bins: int, equal_width: bool) -> Binning:
        memory.require_room(bins, 1, BYTES_PER_BIN * bins)
        values = schema.as_doubles(column)
        values = values[np.isfinite(values) if equal_width else ~np.isnan(values)]
        if not len(values):
            raise DMLError("there is no number to find bins from")
        if equal_width:
            least, most = values.min(), values.max()
            edges = np.full(2, least) if least == most else least + np.arange(bins + 1) * (most - least) / bins
        else:
            values.sort()
            edges = values[np.maximum(0, (len(values) * np.arange(bins + 1) - 1) // bins)]
        return cls(edges[:-1], edges[1:], equal_width)

    @classmethod
    def load(cls, entries: pa.Array, equal_width: bool) -> Binning:
        lows, highs = _halves(entries, f"low{SEPARATOR}high")
        if not len(lows):
            raise DMLError("the metadata has no bins")
        return cls(schema.as_doubles(lows), schema.as_doubles(highs), equal_width)

    def codes(self, column: pa.Array) -> np.ndarray:
        values = schema.as_doubles(column)
        least, most = self.lows[0], self.highs[-1]
        if self.equal_width and least != most:
            return np.clip(np.ceil((values - least) / (most - least) * self.size), 1, self.size)
        bins = np.searchsorted(self.highs[:-1], values)
        if self.size > MOST_BINS_SCANNED:
            bins = np.where(values == self.highs[bins], self._bisected()[bins], bins)
        return np.where(np.isnan(values), np.nan, bins + 1)

    def _bisected(self) -> np.ndarray:
        """The bin that a binary search finds for each edge: SystemDS's choice among many bins that share one."""
        low, high = np.zeros(self.size, int), np.full(self.size, self.size - 1)
        for _ in range(self.size.bit_length()):
            middle = (low + high) // 2
            low = np.where(self.highs[middle] < self.highs, middle + 1, low)
            high = np.where(self.highs[middle] > self.highs, middle - 1, high)
        return np.clip((low + high) // 2, 0, self.size - 1)

    def values(self, codes: np.ndarray) -> pa.Array:
        """The middle of the bin, moved by the code's fraction. Code 0 is the lowest edge."""
        nearest = np.floor(codes + 0.5)
        if (beyond := (nearest < 0) | (nearest > self.size)).any():
            raise DMLError(f"there are {self.size} bins, so the code {codes[beyond][0]:g} stands for none")
        bins = np.fmax(nearest, 1).astype(int) - 1
        lows, widths = self.lows[bins], (self.highs - self.lows)[bins]
        numbers = np.where(nearest == 0, lows, lows + widths / 2 + (codes - nearest) * widths)
        encoded = arrays.from_numpy(numbers).dictionary_encode()
        return schema.as_text(encoded.dictionary).take(encoded.indices)

    def entries(self) -> pa.Array:
        lows, highs = (schema.as_text(arrays.from_numpy(edges)) for edges in (self.lows, self.highs))
        return spelling.joined(lows, SEPARATOR, highs)


class Hashing:
    entry_count = 1

    def __init__(self, size: int) -> None:
        self.size = size

    @classmethod
    def load(cls, entries: pa.Array, default: int) -> Hashing:
        stored = pc.utf8_ltrim(schema.as_text(entries[:1]), "¿").drop_null()
        sizes = arrays.to_numpy(schema.convert(stored, "INT32"))
        spelling.require_all(sizes >= 1, stored, "a number of hash values")
        return cls(int(sizes[0]) if len(sizes) else default)

    def codes(self, column: pa.Array) -> np.ndarray:
        codes = np.abs(hashing.hash_codes(column).astype(np.int64)) % self.size + 1
        return np.where(arrays.present(column), codes, np.nan)

    def values(self, codes: np.ndarray) -> pa.Array:
        return arrays.from_numpy(np.array(codes))

    def entries(self) -> pa.Array:
        return arrays.from_strings([str(self.size)])

"""The transform of one column: its plan, together with what was learned from the data."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, hashing, schema, spelling
from pydml.frames.transforms.assembly import Block, Narrow
from pydml.frames.transforms.coders import Binning, Coder, Hashing, Recoding, distinct_labels, spread
from pydml.frames.transforms.spec import Plan
from pydml.runtime import matrices, memory
from pydml.runtime.errors import DMLError
from pydml.runtime.numerals import double_text
from pydml.runtime.values import Matrix, describe


class Transform(NamedTuple):
    plan: Plan
    coder: Coder | None
    missing_value: str | None

    @property
    def width(self) -> int:
        """How many columns of the matrix it takes, unless it is a word embedding."""
        return self.coder.size if self.coder and (self.plan.dummycode or self.plan.method == "bag_of_words") else 1

    def numbers(self, column: pa.Array) -> np.ndarray:
        if self.coder:
            return self.coder.codes(column)
        try:
            return schema.as_doubles(column)
        except DMLError as error:
            hint = "list a column of labels under recode or dummycode in the spec"
            raise DMLError(error.message, hint=hint) from None

    def encode(self, column: pa.Array, embedding: Matrix | None = None, numbers: np.ndarray | None = None) -> Block:
        """`numbers` are the column's codes, if they are known already."""
        if self.plan.method == "bag_of_words":
            rows, words = _words(column)
            return _bag(rows, self.numbers(words), len(column), self.width)
        if numbers is None:
            numbers = self.numbers(column)
        if self.plan.impute and (gaps := np.isnan(numbers)).any():
            numbers = np.where(gaps, self._imputed_number(column), numbers)
        if self.plan.method == "word_embedding":
            return _embedded(numbers, embedding)
        return Narrow(numbers, self.width, self.plan.dummycode)

    def _imputed_number(self, column: pa.Array) -> float:
        value = self.missing_value or self.plan.constant
        if value is None:
            raise DMLError("there is no value to impute", hint="the data given to transformencode must have one")
        cell = arrays.from_strings([value])
        return self.numbers(schema.convert(cell, schema.type_name(column)) if self.plan.method == "hash" else cell)[0]

    def decode(self, X: Matrix) -> pa.Array:
        """From its own columns of the matrix."""
        if self.plan.method in ("bag_of_words", "word_embedding"):
            raise DMLError(f"{self.plan.method} cannot be decoded")
        codes = _first_nonzeros(X) if self.plan.dummycode else np.array(matrices.dense(X)[:, 0])
        return self.coder.values(codes) if self.coder else arrays.from_numpy(codes)


def learn(plan: Plan, column: pa.Array) -> tuple[Transform, Block]:
    """The transform that the column calls for, and the column encoded by it."""
    missing_value = _missing_value(plan, column)
    coder: Coder | None = None
    numbers = None
    if plan.method == "recode":
        labels, which = distinct_labels(column)
        coder = Recoding(labels).including(missing_value) if missing_value else Recoding(labels)
        numbers = spread(np.arange(1, len(labels) + 1), which)
    elif plan.method == "bag_of_words":
        rows, words = _words(column)
        labels, which = distinct_labels(words)
        return Transform(plan, Recoding(labels), missing_value), _bag(rows, which + 1, len(column), len(labels))
    elif plan.method == "bin":
        column = schema.convert(column, "FP64")
        coder = Binning.learn(column, plan.size, plan.equal_width)
    elif plan.method == "hash":
        coder = Hashing(plan.size)
    transform = Transform(plan, coder, missing_value)
    return transform, transform.encode(column, numbers=numbers)


def _missing_value(plan: Plan, column: pa.Array) -> str | None:
    if plan.impute == "global_mean":
        if plan.method not in (None, "bin"):
            raise DMLError(f"{plan.method} gives labels, which have no mean", hint="impute with global_mode")
        values = schema.as_doubles(column)
        values = values[~np.isnan(values)]
        return double_text(float(values.mean())) if len(values) else None
    if plan.impute == "global_mode":
        labels, which = distinct_labels(column)
        counts = np.bincount(which + 1, minlength=len(labels) + 1)[1:]
        counts[spelling.matches(labels, "^NaN$")] = 0
        order = hashing.map_order(labels)  # as SystemDS settles a tie
        return labels[int(order[counts[order].argmax()])].as_py() if counts.any() else None
    return plan.constant


def _words(column: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """The row and the text, in lower case, of each run of letters."""
    texts = pc.utf8_lower(schema.as_text(column)).fill_null(arrays.text(""))
    lists = pc.ascii_split_whitespace(pc.replace_substring_regex(texts, r"[^\p{L} ]+", " "))
    words = lists.flatten()
    real = spelling.filled(words)
    return arrays.to_numpy(pc.list_parent_indices(lists))[real], words.filter(arrays.from_numpy(real))


def _bag(rows: np.ndarray, codes: np.ndarray, height: int, width: int) -> Matrix:
    """How often each row has each code."""
    known = ~np.isnan(codes)
    offsets = codes[known].astype(np.intp) - 1
    return matrices.from_cells(height, width, rows[known], offsets, np.ones(len(offsets)))


def _embedded(codes: np.ndarray, embedding: Matrix | None) -> Matrix:
    if embedding is None:
        raise DMLError("word_embedding needs transformapply(..., embedding=E), where E has a row for each code")
    known = ~np.isnan(codes)
    if (largest := codes[known].max(initial=0)) > embedding.shape[0]:
        raise DMLError(f"the embedding is {describe(embedding)}, so it has no row for the code {largest:.0f}")
    X = memory.zeros(len(codes), embedding.shape[1])
    X[known] = matrices.dense(embedding[codes[known].astype(np.intp) - 1])
    return X


def _first_nonzeros(X: Matrix) -> np.ndarray:
    """The number of the first column that is not zero in each row, or NaN."""
    rows, cols = X.nonzero()
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    codes = np.full(X.shape[0], np.nan)
    codes[rows[firsts]] = cols[firsts] + 1
    return codes

"""Order statistics. Weights count as repetitions, and NaN is the largest value."""

import math

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.builtins.statistics import matching_cells
from pydml.numerics import layout, moments, sorting
from pydml.runtime import matrices, memory
from pydml.runtime.casts import conform
from pydml.runtime.errors import DMLError
from pydml.runtime.numerals import double_text
from pydml.runtime.values import DOUBLE, MATRIX, SCALAR, Dense, Kind, Matrix, Value, describe


class _Sample:
    """Values that can be picked by their 1-based rank."""

    def __init__(self, X: Matrix, W: Value, operation: str) -> None:
        self.cells = matrices.dense(X).reshape(-1)
        self.count = len(self.cells)
        self.last_ranks: Dense | None = None  # with weights, `cells` is sorted and these say where each value ends
        if W is not None:
            weights = matching_cells(X, conform(W, MATRIX, f"the weights of {operation}()"), operation)
            if len(wrong := weights[~((weights >= 0) & (weights < 2**53) & (weights == np.floor(weights)))]):
                raise DMLError(f"the weights of {operation} must be counts, but one is {double_text(float(wrong[0]))}")
            order = sorting.stable_order(self.cells)
            self.cells, self.last_ranks = self.cells[order], weights[order].cumsum()
            self.count = int(weights.sum())
        if not self.count:
            raise DMLError(f"{operation} needs at least one value, and has none in {describe(X)}")

    def ordered(self) -> Dense:
        return sorting.sorted_copy(self.cells) if self.last_ranks is None else self.cells

    def at(self, ranks: np.ndarray) -> Dense:
        return self.ordered()[ranks - 1 if self.last_ranks is None else self.last_ranks.searchsorted(ranks)]

    def pick(self, rank: int, with_next: bool) -> float:
        """The value of one rank, or its average with the next."""
        if self.last_ranks is not None:
            value, following = self.cells[self.last_ranks.searchsorted([rank, rank + with_next])]
        else:
            cells = np.partition(self.cells, rank - 1)
            value, following = cells[rank - 1], np.fmin.reduce(cells[rank:]) if with_next else cells[rank - 1]
        return float(value if value == following else (value + following) / 2)

    def quantile(self, p: float) -> float:
        _require_probability(p)
        rank = math.ceil(p * self.count)
        averages = self.count % 2 == 0 and 0 < rank < self.count
        if averages and p != 0.5:
            # Only the median has one right answer. Elsewhere we follow SystemDS, which stops averaging here.
            averages = rank < int(np.count_nonzero(self.cells != 0))
        return self.pick(max(rank, 1), averages)


def _require_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise DMLError(f"a probability must be from 0 to 1, not {double_text(p)}")


def _quantile_kind(X: Kind, second: Kind, third: Kind = 0) -> Kind:
    probability = third if third & (SCALAR | MATRIX) else second
    return (DOUBLE if probability & SCALAR else 0) | probability & MATRIX


@builtin("quantile", effect=Effect.NONE, returns=_quantile_kind)
def quantile(X: Matrix, weights_or_p: Matrix | float, p: Matrix | float | None = None, /) -> Matrix | float:
    """The value of rank ceil(p * n): quantile(X, p), or quantile(X, W, p) with weights. p may be a vector.

    If p is a scalar and n is even, the value is averaged with the next one.

    dml> print(quantile(seq(1, 5), 0.25))
    2.0
    """
    weights, wanted = (None, weights_or_p) if p is None else (weights_or_p, p)
    sample = _Sample(X, weights, "quantile")
    if isinstance(wanted, float):
        return sample.quantile(wanted)
    probabilities = layout.cells_of(wanted)
    _require_probability(float(probabilities.min(initial=0)))
    _require_probability(float(probabilities.max(initial=0)))
    return sample.at(np.maximum(np.ceil(probabilities * sample.count), 1).astype(np.intp)).reshape(wanted.shape)


@builtin("median", effect=Effect.NONE)
def median(X: Matrix, W: Matrix | None = None, /) -> float:
    """The middle value, or the average of the middle two, with optional weights.

    dml> print(median(seq(1, 4)))
    2.5
    """
    return _Sample(X, W, "median").quantile(0.5)


@builtin("interQuantile", effect=Effect.NONE, fresh=True)
def inter_quantile(X: Matrix, weights_or_p: Matrix | float, p: float | None = None, /) -> Matrix:
    """The sorted values after quantile p, up to quantile 1 - p: interQuantile(X, p), or (X, W, p) with weights.

    dml> print(t(interQuantile(seq(8, 1), 0.25)))
    3.000 4.000 5.000 6.000
    """
    sample = _Sample(X, None if p is None else weights_or_p, "interQuantile")
    share = conform(weights_or_p, DOUBLE, "the probability of interQuantile()") if p is None else p
    _require_probability(share)
    low, high = sorted(math.ceil(part * sample.count) for part in (share, 1 - share))
    memory.require_room(high - low, 1)
    return sample.at(np.arange(low + 1, high + 1)).reshape(-1, 1)


@builtin("interQuartileMean", effect=Effect.NONE)
def inter_quartile_mean(X: Matrix, W: Matrix | None = None, /) -> float:
    """The mean of the middle half of the values, with optional weights.

    dml> print(interQuartileMean(matrix("1 2 4 100", 4, 1)))
    3.0
    """
    sample = _Sample(X, W, "interQuartileMean")
    low, high = sample.count / 4, 3 * sample.count / 4
    if sample.last_ranks is None:
        part = slice(math.floor(low), math.ceil(high))
        last_ranks = np.arange(part.start + 1.0, part.stop + 1.0)
    else:
        part = slice(int(sample.last_ranks.searchsorted(low, "right")), int(sample.last_ranks.searchsorted(high)) + 1)
        last_ranks = sample.last_ranks[part]
    return moments.dot(sample.ordered()[part], np.diff(np.minimum(last_ranks, high), prepend=low)) / (high - low)

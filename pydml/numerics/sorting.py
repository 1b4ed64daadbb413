"""Threaded sorting, built on NumPy's vectorised sort of plain numbers, which is far faster than its argsort."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pydml.numerics.layout import in_chunks
from pydml.runtime import memory
from pydml.runtime.session import current_session
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Dense

FEW = 1 << 10
LEAST_TO_SHARE = 1 << 16
_MAGNITUDE = 2**63 - 1


def scratch_integers(length: int) -> np.ndarray:
    return memory.empty(length, 1).reshape(-1).view(np.int64)


def sort_in_place(values: np.ndarray) -> None:
    """Splits at the median until each thread has a piece, then sorts the pieces. NaN comes last."""
    cuts = [0, len(values)]

    def split(piece: int) -> int:
        start, stop = cuts[piece : piece + 2]
        values[start:stop].partition((stop - start) // 2)
        return (start + stop) // 2

    while cuts[1] >= LEAST_TO_SHARE and len(cuts) <= current_session().threads:
        cuts = sorted(cuts + run_tasks(split, len(cuts) - 1))
    pieces = [values[start:stop] for start, stop in pairwise(cuts)]
    run_tasks(lambda piece: pieces[piece].sort(), len(pieces))


def sorted_copy(values: Dense) -> Dense:
    result = memory.empty(len(values), 1).reshape(-1)
    np.copyto(result, values)
    sort_in_place(result)
    return result


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    begins = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=begins[1:])
    return begins.nonzero()[0]


def stable_order(values: Dense, decreasing: bool = False) -> np.ndarray:
    """The positions of the values in sorted order. Ties keep their order, and NaN is the largest value."""
    if len(values) < FEW:
        if decreasing:  # reversed twice, ties are in their first order
            return len(values) - 1 - values[::-1].argsort(kind="stable")[::-1]
        return values.argsort(kind="stable")
    return stable_order_of_integers(_keys(values, decreasing))


def stable_order_by(columns: Sequence[Dense], decreasing: bool) -> np.ndarray:
    """The same by several columns, of which each settles the ties left by those before it."""
    if len(columns) == 1 or not len(columns[0]):
        return stable_order(columns[0], decreasing)
    keys: list[np.ndarray] = []
    free_bits = 0
    for column in columns:  # narrow keys share a word, and so are sorted in one go
        key = _keys(column, decreasing)
        lowest = int(key.min())
        bits = (int(key.max()) - lowest).bit_length()
        if bits < 64:
            key -= lowest
        if keys and bits <= free_bits:
            keys[-1] <<= bits
            keys[-1] |= key
            free_bits -= bits
        else:
            keys.append(key)
            free_bits = 63 - len(key).bit_length() - bits
    positions = stable_order_of_integers(keys.pop())
    for key in reversed(keys):
        positions = positions[stable_order_of_integers(key[positions])]
    return positions


def _keys(values: Dense, decreasing: bool) -> np.ndarray:
    """Integers that rise in the wanted order: the values themselves if all are whole, and otherwise their bits."""
    keys = scratch_integers(len(values))
    others: list[slice] = []

    def take_whole(part: slice) -> None:
        if not others:
            keys[part] = values[part]
            if not ((keys[part] == values[part]).all() and values[part].max() < 2**63):
                others.append(part)

    def take_bits(part: slice) -> None:
        cells = values[part] + 0.0  # makes the two zeros one
        cells[cells != cells] = np.nan
        bits = cells.view(np.int64)
        np.bitwise_xor(bits, (bits >> 63) & _MAGNITUDE, out=keys[part])

    with np.errstate(invalid="ignore"):
        in_chunks(take_whole, len(values), 2e-9)
    if others:
        in_chunks(take_bits, len(values), 3e-9)
    return np.invert(keys, out=keys) if decreasing else keys


def stable_order_of_integers(keys: np.ndarray) -> np.ndarray:
    """Sorts words that hold the leading bits of a key and its position, then settles ties in those bits."""
    count = len(keys)
    if count < FEW:
        return keys.argsort(kind="stable")
    lowest, position_bits = int(keys.min()), (count - 1).bit_length()
    span = int(keys.max()) - lowest
    if span < 2**16:  # NumPy sorts so short a type by counting
        short = np.subtract(keys, lowest, out=np.empty(count, np.min_scalar_type(span)), casting="unsafe")
        return short.argsort(kind="stable")
    dropped = max(0, span.bit_length() + position_bits - 63)
    words, order = scratch_integers(count), scratch_integers(count)

    def pack(part: slice) -> None:
        leading = ((keys[part] - lowest).view(np.uint64) >> dropped).view(np.int64)
        np.bitwise_or(leading << position_bits, np.arange(part.start, part.stop), out=words[part])

    def unpack(part: slice) -> None:
        np.bitwise_and(words[part], (1 << position_bits) - 1, out=order[part])
        words[part] >>= position_bits

    in_chunks(pack, count, 2e-9)
    sort_in_place(words)
    in_chunks(unpack, count, 1e-9)
    if dropped and int(np.bitwise_or.reduce(keys) ^ np.bitwise_and.reduce(keys)) % 2**dropped:
        _settle_ties(order, words, keys)
    return order


def _settle_ties(order: np.ndarray, leading: np.ndarray, keys: np.ndarray) -> None:
    tied = np.zeros(len(order), bool)
    same = leading[1:] == leading[:-1]
    tied[1:] = same
    tied[:-1] |= same
    places = tied.nonzero()[0]
    positions = order[places]
    full_keys = keys[positions]
    if (full_keys[1:] < full_keys[:-1]).any():
        order[places] = positions[full_keys.argsort(kind="stable")]

"""A kernel that spells doubles as Java does, with the shortest digits that read back the same.

The digits come from Giulietti's Schubfach method: scale the double and the midpoints to its two neighbours by a power
of ten, chosen so that at most one multiple of 10 lies between the midpoints, and take that or the nearest integer.
"""

from functools import cache
from typing import Any

import numpy as np

from pydml.runtime.intrinsics import advance, bits_of
from pydml.runtime.kernels import kernel

MOST_CHARACTERS = 25  # with a separator
_LEAST_POWER, _MOST_POWER = -292, 324
_ZERO, _POINT, _MINUS, _E = b"0.-E"
_NAN, _INFINITY, _ZERO_POINT_ZERO = (int.from_bytes(word, "little") for word in (b"NaN", b"Infinity", b"0.0"))
_HALF, _LOW_HALF, _TEN, _HUNDRED = map(np.uint64, (32, 2**32 - 1, 10, 100))


@cache
def powers_of_ten() -> np.ndarray:
    """The leading 128 bits of each power, rounded up, as two words."""
    words = []
    for power in range(_LEAST_POWER, _MOST_POWER + 1):
        top, bottom = (10**power, 1) if power >= 0 else (1, 10**-power)
        shift = 127 - _log2_of_ten_to(power)
        words.append(divmod(-(-(top << max(shift, 0)) // (bottom << max(-shift, 0))), 2**64))
    return np.array(words, np.uint64)


def _log2_of_ten_to(power: int) -> int:
    return (power * 1741647) >> 19


def _high_product(a: Any, b: Any) -> Any:
    a_low, a_high, b_low, b_high = a & _LOW_HALF, a >> _HALF, b & _LOW_HALF, b >> _HALF
    middle = a_high * b_low + ((a_low * b_low) >> _HALF)
    return a_high * b_high + (middle >> _HALF) + ((a_low * b_high + (middle & _LOW_HALF)) >> _HALF)


def _scaled(high: Any, low: Any, factor: int) -> Any:
    """The top word of the 192-bit product, made odd if it is inexact."""
    word = np.uint64(factor)
    carried = _high_product(low, word)
    middle = high * word + carried
    return (np.int64(_high_product(high, word)) + int(middle < carried)) | int(middle > np.uint64(1))


def _shortest(fraction: int, biased: int, powers: Any) -> tuple[Any, int]:
    """The digits and the power of ten of a positive double, given by its two fields."""
    if fraction == 1 and not biased:  # Java always shows two digits, and 4.9 is nearer than 5.0
        return 49, -325
    mantissa = fraction | 1 << 52 if biased else fraction
    exponent = max(biased, 1) - 1075
    lopsided = int(fraction == 0 and biased > 1)  # the double below is nearer than the one above
    power = (exponent * 1262611 - 524031 * lopsided) >> 22
    shift = exponent + _log2_of_ten_to(-power) + 1
    high, low = powers[-power - _LEAST_POWER, 0], powers[-power - _LEAST_POWER, 1]
    # All three are in quarters. A midpoint itself reads back as the even one of its neighbours.
    least = _scaled(high, low, (4 * mantissa - 2 + lopsided) << shift) + (mantissa & 1)
    exact = _scaled(high, low, (4 * mantissa) << shift)
    most = _scaled(high, low, (4 * mantissa + 2) << shift) - (mantissa & 1)
    below = exact >> 2
    tens = np.int64(np.uint64(below) // _TEN)
    if tens and (least <= 40 * tens) != (40 * tens + 40 <= most):
        return tens + int(40 * tens + 40 <= most), power + 1
    if (least <= 4 * below) != (4 * below + 4 <= most):
        return below + int(4 * below + 4 <= most), power
    return below + int((exact & 3) + (below & 1) > 2), power


def _count_digits(number: Any) -> int:
    if number >= 10**14:  # as most are
        return 15 + int(number >= 10**15) + int(number >= 10**16)
    count, limit = 1, 10
    while number >= limit:
        count, limit = count + 1, limit * 10
    return count


def _put_digits(out: Any, number: Any, count: int) -> None:
    """Two at a time, as each division waits for the one before. It may also write a zero before `out`."""
    rest = np.uint64(number)
    for place in range(count - 1, -1, -2):
        hundreds = rest // _HUNDRED
        pair = np.int64(rest - hundreds * _HUNDRED)
        tens = pair * 103 >> 10
        out[place - 1], out[place] = _ZERO + tens, _ZERO + pair - 10 * tens
        rest = hundreds


def _put_number(out: Any, number: Any, power: int) -> int:
    """Writes number * 10^power, and returns its length."""
    while np.uint64(number) % _TEN == 0:
        number, power = np.int64(np.uint64(number) // _TEN), power + 1
    count = _count_digits(number)
    magnitude = count + power - 1
    plain = -3 <= magnitude < 7
    whole = magnitude + 1 if plain else 1
    if whole <= 0:
        count, whole = count + 1 - whole, 1  # leading zeros
    while count <= whole:
        number, count = number * 10, count + 1
    _put_digits(advance(out, 1), number, count)
    for place in range(whole):
        out[place] = out[place + 1]
    out[whole] = _POINT
    if plain:
        return count + 1
    start = count + 2 + int(magnitude < 0)
    width = _count_digits(abs(magnitude))
    _put_digits(advance(out, start), abs(magnitude), width)
    out[start - 1] = _MINUS
    out[count + 1] = _E
    return start + width


def _put_double(out: Any, value: float, zero_length: int, powers: Any) -> int:
    bits = bits_of(value)
    fraction, biased = bits & (1 << 52) - 1, bits >> 52 & 2047
    out[0] = _MINUS
    at = 0
    if value != value:
        word, length = _NAN, 3
    elif value == 0 and zero_length >= 0:
        word, length = _ZERO, zero_length
    else:
        at = int(bits < 0)
        if biased != 2047 and value != 0:
            number, power = _shortest(fraction, biased, powers)
            return at + _put_number(advance(out, at), number, power)
        word, length = (_INFINITY, 8) if biased else (_ZERO_POINT_ZERO, 3)
    for place in range(length):
        out[at + place] = word >> 8 * place & 255
    return at + length


def _put_whole(out: Any, number: Any) -> int:
    at, count = int(number < 0), _count_digits(abs(number))
    out[0] = _MINUS
    rest = np.uint64(abs(number))
    for place in range(at + count - 1, at - 1, -1):
        out[place], rest = _ZERO + np.int64(rest % _TEN), rest // _TEN
    return at + count


@kernel
def spell_rows(table: Any, whole: Any, sep: int, zero_length: int, powers: Any, text: Any, offsets: Any) -> None:
    """Fills an Arrow string array. A zero is spelled as any double is, unless `zero_length` is 0 or 1."""
    at = 0
    for row in range(table.shape[0]):
        offsets[row] = at
        for col in range(table.shape[1]):
            text[at] = sep
            at += int(col > 0)
            if whole[col]:
                at += _put_whole(advance(text, at), np.int64(table[row, col]))
            else:
                at += _put_double(advance(text, at), table[row, col], zero_length, powers)
    offsets[table.shape[0]] = at

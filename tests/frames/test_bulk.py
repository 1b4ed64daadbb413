"""A lambda gives the same cells, or the same error, on packed values as on one string at a time."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pydml.builtins.mapping import map_frame
from pydml.frames import patterns
from pydml.frames.arrays import from_strings
from pydml.frames.lambdas import apply, bulk
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame

seeded = settings(derandomize=True, max_examples=12, deadline=None)

WORDS = st.none() | st.text("aAb ,.@1\t\n\v\x1c\0", max_size=6) | st.sampled_from(["é,b", "ß", "a"])
WHOLES = st.integers(-9, 9) | st.sampled_from([2**31 - 1, -(2**31), 65, "007", "+3"])
DOUBLES = st.floats(-50, 50) | st.sampled_from([0.5, -2.5, "1e30", ".5", "5.", "-0"])
ODD_NUMBERS = st.sampled_from(["0x1f", "inf", "NaN", "", " 1", "1d", "--1", "2147483648"])

ON_WORDS = [
    "x.toUpperCase() + x.toLowerCase().length() + x.isEmpty()",
    'x.trim() + "|" + x.strip()',
    "x.substring(1)",
    'x.substring(x.indexOf(",") + 1, x.length())',
    "x.charAt(0)",
    "x.length() > 1 && x.charAt(1) == 'a' || x.equals(\"a\")",
    "x.indexOf('b') + \" \" + x.indexOf('é') + x.indexOf(\"\")",
    '!x.contains("a") ? x.concat("é").length() : x.startsWith("a") ? 1.5 : 2L',
    'x.endsWith("b") ? null : x.equalsIgnoreCase("A") ? "yes" : x',
    'x == "a" != (x != x.trim())',
    'x.replace("a", "bb").replace("", "-")',
    'x.split(",").length + String.join("|", x.split("[,. ]"))',
    'x.split("a")[x.length() / 3]',
    'new String[]{x, "b"}[x.length() % 2]',
    '"abcdefg".substring(x.length()) + "abcdefg".contains(x) + String.valueOf(x)',
]
ON_WHOLES = ["N * N - 1", "N / 4 + N % 4 * 10L", "7 / N", "N % -2", "-N + (long) N * N", "(int) (N * 4294967297L)"]
ON_DOUBLES = ["1 / D + D % 2", "Math.round(D)", "(int) D", "(long) D < 3", "Math.log(D) + Math.exp(D) + Math.sin(D)"]


def outcome(columns, text, margin, least_packed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(apply, "LEAST_PACKED", least_packed)
        patch.setattr(apply, "CELLS_IN_BATCH", 5 if least_packed == 1 else 1)
        patch.setattr(apply, "SAMPLED_CELLS", 4)
        try:
            result = map_frame(Frame([from_strings(["pad", *cells])[1:] for cells in columns]), f"x -> {text}", margin)
        except DMLError as error:
            return error.message
    return [column.to_pylist() for column in result.columns]


def assert_same(columns, text, margin=0):
    assert outcome(columns, text, margin, 1) == outcome(columns, text, margin, 10**9)


@pytest.mark.parametrize("text", ON_WORDS)
@seeded
@given(st.lists(WORDS, max_size=12))
def test_strings(text, cells):
    assert_same([cells], text)


@pytest.mark.parametrize("text", ON_WHOLES + ON_DOUBLES)
@seeded
@given(data=st.data())
def test_numbers(text, data):
    numbers = WHOLES if text in ON_WHOLES else DOUBLES
    cells = data.draw(st.lists(numbers.map(str), max_size=8)) + data.draw(st.lists(ODD_NUMBERS, max_size=1))
    assert_same([cells], text.replace("N", "Integer.parseInt(x)").replace("D", "Double.parseDouble(x)"))


@pytest.mark.parametrize("text", ["x", "x[1] + x[0]", "x[0].length()", 'x[0].split(",")', "new int[]{x.length}"])
@seeded
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=8))
def test_rows(text, rows):
    assert_same(list(zip(*rows, strict=True)), text, 1)


PIECES = ["a", "b", ",", ".", "\\\\.", "\\\\s", "\\\\w", "\\\\D", "[^a]", "[a-b,]", "[^\\\\s]", "(a|ab)", "(b)?"]
PIECES += ["+", "*", "?", "{2}", "{1,2}", "|", "^", "$", "\\\\b", " "]


@settings(seeded, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join), st.lists(WORDS, max_size=6))
def test_regular_expressions(pattern, cells):
    text = f'x.replaceAll("{pattern}", "_") + x.matches("{pattern}") + String.join("/", x.split("{pattern}"))'
    assert_same([[*cells, "aab,, a.b\n"]], text)


def test_everyday_patterns_are_portable():
    assert all(map(patterns.portable, [r"\s+", "[^a-z0-9]", r"\d{4}-\d\d", r"\p{Punct}", "(Mr|Mrs)\\."]))


def test_long_columns_are_packed(monkeypatch):
    sizes = []
    monkeypatch.setitem(bulk.FORMS, "String.strip()", lambda strings: sizes.append(len(strings)))
    F = map_frame(Frame([from_strings([" é", *(f" {n}" for n in range(100))])]), "cell -> cell.strip()")
    assert (sizes, F.columns[0][:2].to_pylist()) == ([100], ["é", "0"])

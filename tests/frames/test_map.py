"""map() gives what Java gives, and names what it does not support."""

import math
import re

import numpy as np
import pytest

from pydml.builtins.mapping import map_frame
from pydml.frames.arrays import from_strings
from pydml.frames.lambdas import apply
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame

EXPRESSIONS = [
    ("ab", "1 + 2 + x + 1 + 2.0 + 'c' + true + null", "3ab12.0ctruenull"),
    ("ab", "x.charAt(0) + 1", "98"),
    ("ab", "(char) (x.charAt(0) + 1)", "b"),
    ("-7", 'Integer.parseInt(x) / 2 + " " + Integer.parseInt(x) % 2', "-3 -1"),
    ("2147483647", "Integer.parseInt(x) + 1", "-2147483648"),
    ("2147483647", "Integer.parseInt(x) + 1L", "2147483648"),
    ("1", "-Double.parseDouble(x) / 0", "-Infinity"),
    ("1e7", "Double.valueOf(x)", "1.0E7"),
    ("1e30", "(int) Double.parseDouble(x)", "2147483647"),
    ("-2.5", "Math.round(Double.parseDouble(x))", "-2"),
    ("-1", "Math.sqrt(Integer.parseInt(x))", "NaN"),
    ("3", 'Math.max(Integer.parseInt(x), 2) + " " + java.lang.Math.max(1, 2.5)', "3 2.5"),
    ("a", "x.isEmpty() ? 1.5 : 1", "1.0"),
    ("a", 'x.isEmpty() ? "none" : x.length()', "1"),
    ("", "x.length() > 0 && x.charAt(0) == 'a'", "false"),
    ("", "-1 >>> 28 | 1 << 33 ^ 0x10 + 010", "31"),
    ("a,b,,", 'x.split(",").length + " " + x.split(",", -1).length + " " + x.split(",", 2)[1]', "2 4 b,,"),
    ("abc", 'String.join("-", x.split(""))', "a-b-c"),
    ("2021-03", r'x.replaceAll("(\\d+)-(?<m>\\d+)", "${m}/$10\\$")', "03/20210$"),
    ("é1, b!", r'x.replaceAll("[^\\p{Alnum}]+", "_")', "_1_b_"),
    ("é1, b!", r'x.replaceAll("\\P{L}", "")', "éb"),
    ("a.b-c", r'x.replaceFirst("\\Q.\\E", "").replaceAll("[a[c]]", "*")', "*b-*"),
    ("polygenelubricants", "x.hashCode()", "-2147483648"),
    ("2.5", 'String.format("%s|%05.2f|%3d", x, Double.valueOf(x), x.length())', "2.5|02.50|  3"),
    ("-2147483648", "Math.abs(Integer.parseInt(x))", "-2147483648"),
    ("a-b c.d", r'x.replaceAll("[.-\\s]", "")', "abcd"),
    ("a-b c.d!", r'x.replaceAll("[\\s-_]", "") + x.replaceAll("[\\w-.]", "")', "abc.d! !"),
    ("apple", 'x.compareTo("apricot")', "-2"),
    ("abc", "new StringBuilder(x).reverse().toString()", "cba"),
    ("a·b·3", "UtilFunctions.splitRecodeEntry(x)[0]", "a·b"),
    ("a b c d", 'UtilFunctions.getWordErrorRate(x, "a c d e f")', "0.6"),
    ("is", "PorterStemmer.stem(x)", "is"),
    ("possibly", "PorterStemmer.stem(x)", "possibl"),
    ("generalizations", "PorterStemmer.stem(x)", "gener"),
    ("5 March 2021", 'UtilFunctions.dateFormat(x, "EEE d.MM.yy")', "Fri 5.03.21"),
    ("01/31/2020 9:05", 'UtilFunctions.addTimeToDate(x, 1, "M")', "02/29/2020 09:05"),
    ("20200131", 'UtilFunctions.isDateColumn(x) + UtilFunctions.isDateColumn(x + "1")', "10"),
    ("\"['a', None, 'b']\"", 'UtilFunctions.columnStringToCSVString(x, ";")', "a;None;b"),
]


@pytest.fixture(autouse=True, params=["listed", "packed"])
def representation(request, monkeypatch):
    if request.param == "packed":
        monkeypatch.setattr(apply, "LEAST_PACKED", 1)


def mapped(columns, text, margin=0):
    return [c.to_pylist() for c in map_frame(Frame(list(map(from_strings, columns))), text, margin).columns]


@pytest.mark.parametrize(("cell", "expression", "expected"), EXPRESSIONS)
def test_expressions(cell, expression, expected):
    assert mapped([[cell, None, cell]], f"x -> {expression}") == [[expected, None, expected]]


def test_plain_meanings_that_java_lacks():
    assert mapped([["a1", "b"]], r'(String s) -> s == "b" ? null : s.replaceAll("\d", "->")') == [["a->", None]]


def test_rows_and_columns():
    cells = [["a", None], ["b", "c"]]
    assert mapped(cells, 'x -> String.join("", x)', 1) == [["ab", "nullc"]]
    assert mapped(cells, "x -> new String[] {x[1], x[0]}", 2) == [[None, "a"], ["c", "b"]]
    assert mapped([["1970-01-02", "0"]], "x -> UtilFunctions.getTimestamp(x)", 2) == [["86400000", None]]
    dates = [["1/2/2020", "2020-03-04", "05/06/2020"]]
    assert mapped(dates, "x -> UtilFunctions.getDominantDateFormat(x)", 2) == [
        ["01/02/2020", "03/04/2020", dates[0][2]]
    ]


def test_pairs():
    rows = np.transpose(mapped([["a", None, "b", "a"]], "(x, y) -> x + y")).tolist()
    assert rows == [["0.0", "0.0", "ab", "aa"], ["0.0"] * 4, ["0.0", "0.0", "0.0", "ba"], ["0.0"] * 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x -> { return x; }", "a block of statements is not supported"),
        ("x -> x.chars().map(c -> c)", "a lambda inside a lambda is not supported"),
        ("x -> Arrays.stream(x).map(String::trim)", "a method reference is not supported"),
        ('x -> x = "a"', "assignment is not supported"),
        ("x -> x.getClass()", "String.getClass() is not supported"),
        ("x -> System.exit(1)", "System.exit() is not supported"),
        ("x -> x.__class__", "has no field __class__"),
        ("x -> new File(x)", "new File() is not supported"),
        ("x -> x.substring(x)", "takes (int) or (int, int), not (String)"),
        ("x -> x * 2", "* does not apply to the types String and int"),
        ("x -> y", "y is not known"),
        ("x -> x +", "ends too soon"),
        ("x.trim()", "has no ->"),
        ("(x, y, z) -> x", "3 parameters"),
        ('x -> x.split(",")', "a String[] cannot be turned into text"),
        ("x -> x.charAt(2)", "index 2 is outside a length of 2, in row 2 and column 1, which holds '1x'"),
        ("x -> Integer.parseInt(x)", "cannot read '1x' as a whole number"),
        ('x -> Integer.parseInt("0x" + x, 16)', "cannot read '0x100'"),
        ("x -> 1 / (x.length() - 2)", "divided by zero"),
        ('x -> x.replaceAll("(", "")', "the regular expression '(' is wrong"),
        ('x -> x.replaceAll("1", "$2")', "names no group"),
        ("x -> x.concat(null)", "given null"),
        ("x -> x.repeat(2000000000)", "cannot be repeated"),
        ("x -> UtilFunctions.toMillis(x)", "not a date in a known format"),
        pytest.param("x -> " + "!" * 5000 + "true", "nested too deeply", id="deep"),
    ],
)
def test_errors(text, message):
    with pytest.raises(DMLError, match=re.escape(message)):
        mapped([["100", "1x"]], text)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["8010", "1020", "4020", "99"], ["8010", "1020", "4020", "a,b"]),
        (["1", "22", "3.5", None], ["1", "22", "3.5", "a,b"]),
        (["New York", "Linz", "st. Paul", "0"], ["New York", "Linz", "st. Paul", "a,b"]),
        (["a", "1", "?", None], ["a", "1", "?", None]),
    ],
)
def test_disguised_missing_values(cells, expected):
    assert mapped([cells], "UtilFunctions.syntacticalPatternDiscovery(0.7,a,b)") == [expected]


def smoothed(series, settings):
    return mapped([list(map(str, series))], f"UtilFunctions.exponentialMovingAverageImputation({settings})")[0]


def test_smoothing_carries_on_through_gaps():
    assert smoothed([2, 4, math.nan, 7], "1;single;1;0.5;0;0") == [2, 3, 3, 5]
    assert smoothed([1, 2, math.nan, 4], "1;double;1;0.5;0.5;0") == [1, 3, 4, 5]


@pytest.mark.parametrize("season", [[3, -1, -2], [3, -1, 0, -2]])
def test_triple_smoothing_follows_a_season(season):
    series = 10.0 + np.tile(season, 4)
    gappy = np.where(np.arange(len(series)) == 9, np.nan, series)
    np.testing.assert_allclose(smoothed(gappy, f"1;triple;{len(season)};0.5;0.2;0.3"), series)


def test_smoothing_searches_for_rates_that_are_nan():
    series = np.arange(20.0)
    errors = [np.abs(smoothed(series, f"{tries};single;1;NaN;NaN;NaN") - series).max() for tries in (1, 50)]
    assert errors[1] < errors[0] / 5

"""Java's regular expressions, by way of Python's."""

import re
import sys
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import groupby

from pydml.runtime.errors import DMLError

_CLASSES = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "XDigit": "0-9a-fA-F",
    "Punct": r"!-/:-@\[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "Blank": r" \t",
    "Space": r"\t-\r ",
    "Cntrl": r"\x00-\x1f\x7f",
    "ASCII": r"\x00-\x7f",
}
_SHORTHANDS = {r"\h": "Blank", r"\s": "Space"}
_CATEGORIES = {"Alphabetic": "L", "Letter": "L", "Lowercase": "Ll", "Uppercase": "Lu", "Punctuation": "P"}
_RESPELLED = {r"\z": r"\Z", r"\Z": "$", r"\R": r"(?:\r\n|[\n-\r\x85\u2028\u2029])", r"\e": r"\x1b"}
_TOKEN = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\[pP](?:\{(\w+)\}|(\w))|\\k<(\w+)>|\\.|\(\?<(?=\w)|&&|.", re.DOTALL)
_BESIDE_A_CLASS = re.compile(r"(?<=\\[dDwWsSh])-|(?<=\w\})-|-\\[dDwWsShpP]")  # as in [\w-.], where - makes no range
_REFERENCE = re.compile(r"\\(.)|\$(\d+)|\$\{(\w+)\}|([$\\])", re.DOTALL)
# What Python and Arrow's RE2 read alike: no anchors, flags, look-arounds, back-references or repeated groups.
_PORTABLE_SYMBOL = r"(?:\\[dDwWtnr]|\\[^\w ]|[^\\^$()\[\]{}*+?|])"
_PORTABLE_CLASS = r"\[\^?+(?:\\[dDwWtnr]|\\[^\w ]|[^\\\]])+\]"
_PORTABLE_REPEAT = r"(?:[*+?]|\{\d\d?(?:,\d{0,2})?\})?"
_PORTABLE = re.compile(rf"(?:(?:{_PORTABLE_SYMBOL}|{_PORTABLE_CLASS}){_PORTABLE_REPEAT}|\)\??|[(|])++")


@cache
def _members(name: str, negated: bool) -> str:
    """What goes between brackets for \\p{name}."""
    if name in _CLASSES and not negated:
        return _CLASSES[name]
    characters = map(chr, range(sys.maxunicode + 1))
    if name in _CLASSES:
        member = re.compile(f"[{_CLASSES[name]}]", re.ASCII)
        flags = (bool(member.match(character)) for character in characters)
    else:
        category = _CATEGORIES.get(name.removeprefix("Is"), name.removeprefix("Is"))
        if not re.fullmatch("[LMNPSZC][a-z]?", category):
            raise DMLError(f"\\p{{{name}}} is not supported in a regular expression")
        flags = (unicodedata.category(character).startswith(category) for character in characters)
    ranges, start = [], 0
    for flag, run in groupby(flags):
        stop = start + len(list(run))
        if flag != negated:
            ranges.append(f"\\U{start:08x}-\\U{stop - 1:08x}")
        start = stop
    return "".join(ranges)


def _translated(pattern: str) -> str:
    pieces: list[str] = []
    depth = 0  # Java's character classes nest
    for found in _TOKEN.finditer(pattern):
        token, name = found[0], found[2] or found[3]
        if found[1] is not None:
            token = re.escape(found[1])
        elif name or token in _SHORTHANDS:
            members = _members(name or _SHORTHANDS[token], token[1] == "P")
            token = members if depth else f"[{members}]"
        elif token == "[":
            token, depth = "" if depth else token, depth + 1
        elif depth and token == "]":
            token, depth = "" if depth > 1 else token, depth - 1
        elif depth and (token == "&&" or (token == "^" and not pieces[-1])):
            raise DMLError(f"intersecting or negating inside a character class is not supported: {pattern!r}")
        elif depth:
            is_plain_dash = token == "-" and _BESIDE_A_CLASS.match(pattern, found.start())
            token = re.escape(token) if is_plain_dash or token in ("|", "~", "&") else token
        elif found[4]:
            token = f"(?P={found[4]})"
        else:
            token = "(?P<" if token == "(?<" else _RESPELLED.get(token, token)
        pieces.append(token)
    return "".join(pieces)


@lru_cache(maxsize=256)
def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(_translated(pattern), re.ASCII)
    except (re.error, ValueError, OverflowError) as failure:
        cause = getattr(failure, "msg", failure)
        raise DMLError(f"the regular expression {pattern!r} is wrong or not supported: {cause}") from None


def portable(pattern: str) -> str | None:
    """The pattern for Arrow, if that is sure to find the same matches in ASCII text."""
    expression = compiled(pattern)
    return expression.pattern if _PORTABLE.fullmatch(expression.pattern) and not expression.match("") else None


def is_one_class(pattern: str) -> bool:
    """Whether the pattern only asks for one character, or a run of them, from some set."""
    return bool(re.fullmatch(rf"(?:{_PORTABLE_SYMBOL}|{_PORTABLE_CLASS})\+?", compiled(pattern).pattern))


def split(text: str, pattern: str, limit: int = 0) -> list[str]:
    """With no limit, empty pieces at the end are dropped."""
    pieces: list[str] = []
    start = 0
    for found in compiled(pattern).finditer(text):
        if len(pieces) + 1 == limit:
            break
        if found.end():
            pieces.append(text[start : found.start()])
            start = found.end()
    pieces.append(text[start:])
    while not limit and text and pieces and not pieces[-1]:
        pieces.pop()
    return pieces


def _expander(template: str) -> Callable[[re.Match[str]], str]:
    def expand(found: re.Match[str]) -> str:
        def piece(reference: re.Match[str]) -> str:
            escaped, digits, name, _ = reference.groups()
            if escaped:
                return escaped
            if name in found.re.groupindex:
                return found[name] or ""
            # A reference takes as many digits as still name a group.
            for length in range(min(len(digits or ""), 9), 0, -1):
                if int(digits[:length]) <= found.re.groups:
                    return (found[int(digits[:length])] or "") + digits[length:]
            raise DMLError(f"{reference[0]!r} in the replacement {template!r} names no group of the pattern")

        return _REFERENCE.sub(piece, template)

    return expand


def replace(text: str, pattern: str, template: str, count: int = 0) -> str:
    return compiled(pattern).sub(_expander(template) if "$" in template or "\\" in template else template, text, count)

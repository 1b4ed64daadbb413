"""Explains syntax errors, with a hint where the script follows a habit from R or Python."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection

from lark import Token

from pydml.runtime.errors import DMLError
from pydml.syntax.source import Source, Span

_CLOSERS = {"(": ")", "[": "]", "{": "}"}

# Each pattern is tried on the line of the error, and the first to match gives the hint.
_HABITS = (
    (r"[“”‘’]", "use plain quotes, \" or ', in place of typographic ones"),
    (r"^\s*for\s+\w+\s+in\b", "a loop is written: for (i in 1:10) { ... }"),
    (r"^\s*(if|while)\s+[^(\s]", "a condition goes in parentheses: if (x > 0) { ... }"),
    (r"^\s*\}?\s*elif\b", "write: else if"),
    (r"^\s*def\s", "a function is written: f = function(double x) return (double y) { ... }"),
    (r"^\s*(import|from|library)\b", 'another file is loaded with: source("file.dml") as name'),
    (r"^\s*(break|continue|next)\b", "DML has no break or continue: use a while loop with a flag"),
    (r"^\s*return\b", "DML has no return statement: assign to the results named in `function(...) return (...)`"),
    (r"function\s*\(([^()]*,)?\s*\w+\s*[,)=]", "each parameter needs a type: function(double x, matrix[double] X)"),
    (r"\*\*", "a power is written with ^"),
    (r"\w\.T\b", "the transpose of X is t(X)"),
    (r"\w\.shape\b", "the size of X is nrow(X) by ncol(X)"),
    (r"@", "the matrix product is %*%"),
    (r"//", "comments begin with #, and integer division is %/%"),
    (r"[\w)\]]\s*%\s*[\w(]", "the remainder is %%"),
    (r"[-*/]=", "only += exists: write x = x - 1"),
    (r"\b\d+L\b", "integers need no L"),
    (r"[\[,]\s*:|:\s*[\],]", "leave a subscript empty to take all of it, as in X[, 1]; a range needs both its ends"),
    (r"\[\[|\w\$\w", 'an entry of a list is L[1] or L["name"], unwrapped with as.scalar() or as.matrix()'),
    (r"[)\]]\s*\[", "only a variable can be indexed: assign the value to one first"),
    (r"\b(and|or|not)\b", "the logical operators are &, | and !"),
    (r"\b(?!as\.|is\.|lower\.|upper\.|index\.|empty\.)[A-Za-z]\w*\.[A-Za-z]", "a name cannot hold a dot: use _"),
    (r"\b(if|while)\s*\([^()=!<>]*=[^=]", "a comparison is written with =="),
    (r"^\s*\w+\s*,\s*\w+.*=", "several results go in brackets: [a, b] = f(x)"),
    (r"(=|<-)\s*-?\w+\s*:\s*\w|\(\s*\w+:\w+\s*\)", "a:b is only for subscripts and loops; as a value, write seq(a, b)"),
    (r"\w<-.*\)", "<- assigns; to compare with a negative number, leave a space: x < -1"),
)


def _error(source: Source, start: int, stop: int, message: str, hint: str | None = None) -> DMLError:
    at = Span(source, start, stop, start)
    code = re.sub(r"""("[^"]*"|'[^']*')|#.*""", lambda found: '""' if found[1] else "", at.location.text)
    return at.error(message, next((text for pattern, text in _HABITS if re.search(pattern, code)), hint))


def _runaway_string(source: Source, tokens: list[Token]) -> DMLError | None:
    """A missing quote turns the code up to the next one into a string, and the error shows only after it."""
    for token in tokens:
        if token.type == "STRING" and "\n" in token and source.text[token.end_pos : (token.end_pos or 0) + 1].isalnum():
            start = token.start_pos or 0
            return Span(source, start, start + 1, start).error("this string is never closed")
    return None


def bad_character(source: Source, offset: int, tokens: list[Token]) -> DMLError:
    character = source.text[offset]
    if "\0" in source.text[:200] or "\udc80" <= character <= "\udcff":
        return Span(source, offset, offset + 1, offset).error("this is not UTF-8 text", "save the script as UTF-8")
    if character in "\"'":
        unclosed = Span(source, offset, offset + 1, offset).error("this string is never closed")
        return _runaway_string(source, tokens) or unclosed
    name = "" if character.isascii() else f" ({unicodedata.name(character, 'unnamed').lower()})"
    message = f"unexpected character {character!r}{name}"
    return _runaway_string(source, tokens) or _error(source, offset, offset + 1, message)


def bad_token(source: Source, tokens: list[Token], number: int, expected: Collection[str]) -> DMLError:
    token, before = tokens[number], tokens[max(0, number - 1)]
    if runaway := _runaway_string(source, tokens[: number + 1]):
        return runaway
    for suspect in (before, token):
        if suspect == "/" and source.text.startswith("/*", suspect.start_pos):
            return at_token(source, suspect, "this comment is never closed")
    unclosed: list[Token] = []
    for earlier in tokens[:number]:
        if earlier in _CLOSERS:
            unclosed.append(earlier)
        elif earlier in _CLOSERS.values():
            unclosed.pop()
    on_a_later_line = token.type == "$END" or token.line != before.end_line
    if on_a_later_line and before.type == "NAME" and "EQUAL" in expected and "PLUS" not in expected:
        return at_token(source, before, f"{before} is not a statement", "to show a value, write print(...)")
    if unclosed and (token.type == "$END" or (on_a_later_line and unclosed[-1] != "{" and _never_closed(tokens))):
        return at_token(source, unclosed[-1], f"this {unclosed[-1]} is never closed")
    if token.type == "$END":
        return at_token(source, before, f"the script ends too soon, after {before}")
    if token in _CLOSERS.values() and not unclosed:
        return at_token(source, token, f"this {token} closes nothing")
    hint = None
    if unclosed and unclosed[-1] != "{" and "PLUS" in expected and "NAME" in expected and "COMMA" in expected:
        hint = f"is a comma, an operator or a {_CLOSERS[unclosed[-1]]} missing before it?"
    elif token.type == "FUNCTION":
        hint = "functions are defined at the top level of a file: name = function(...) { ... }"
    return at_token(source, token, f"unexpected {token[:40] if token.type == 'STRING' else repr(str(token))}", hint)


def _never_closed(tokens: list[Token]) -> bool:
    return sum(token in ("(", "[") for token in tokens) > sum(token in (")", "]") for token in tokens)


def at_token(source: Source, token: Token, message: str, hint: str | None = None) -> DMLError:
    return _error(source, token.start_pos or 0, token.end_pos or 0, message, hint)

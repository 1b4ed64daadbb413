"""Explains syntax errors."""

import unicodedata
from collections.abc import Collection

from lark import Token

from pydml.runtime.errors import DMLError
from pydml.syntax import habits
from pydml.syntax.source import Source, Span

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def _error(source: Source, start: int, stop: int, message: str, hint: str | None = None) -> DMLError:
    """A habit from another language that shows in the line takes the place of `hint`."""
    at = Span(source, start, stop, start)
    return at.error(message, habits.hint_for_syntax(at.location.text, at.location.column - 1) or hint)


def _unclosed_string(source: Source, start: int) -> DMLError:
    at = Span(source, start, start + 1, start)
    return at.error("this string is never closed", habits.hint_for_quote(at.location.text))


def _runaway_string(source: Source, tokens: list[Token]) -> DMLError | None:
    """A missing quote turns the code up to the next one into a string, and the error shows only after it."""
    for token in tokens:
        if token.type == "STRING" and "\n" in token and source.text[token.end_pos : (token.end_pos or 0) + 1].isalnum():
            return _unclosed_string(source, token.start_pos or 0)
    return None


def bad_character(source: Source, offset: int, tokens: list[Token]) -> DMLError:
    character = source.text[offset]
    if "\0" in source.text[:200] or "\udc80" <= character <= "\udcff":
        return Span(source, offset, offset + 1, offset).error("this is not UTF-8 text", "save the script as UTF-8")
    if character in "\"'":
        return _runaway_string(source, tokens) or _unclosed_string(source, offset)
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
    starts_a_statement = before.type == "NAME" and "EQUAL" in expected and "PLUS" not in expected
    if on_a_later_line and starts_a_statement:
        return at_token(source, before, f"{before} is not a statement", "to show a value, write print(...)")
    if unclosed and (token.type == "$END" or (on_a_later_line and unclosed[-1] != "{" and _never_closed(tokens))):
        return at_token(source, unclosed[-1], f"this {unclosed[-1]} is never closed")
    if token.type == "$END":
        return at_token(source, before, f"the script ends too soon, after {before}")
    if token in _CLOSERS.values() and not unclosed:
        return at_token(source, token, f"this {token} closes nothing")
    hint = None
    if unclosed and unclosed[-1] != "{" and {"PLUS", "NAME", "COMMA"} <= set(expected):
        hint = f"is a comma, an operator or a {_CLOSERS[unclosed[-1]]} missing before it?"
    elif token.type == "FUNCTION":
        hint = "functions are defined at the top level of a file: name = function(...) { ... }"
    elif token.type == "ELSE":
        hint = "else follows the body of an if; in the REPL, write } else { on one line"
    elif starts_a_statement and token.type in ("PLUS", "MINUS", "STAR", "SLASH"):
        hint = "an expression is not a statement: assign it, or print(...) it"
    return at_token(source, token, f"unexpected {token[:40] if token.type == 'STRING' else repr(str(token))}", hint)


def _never_closed(tokens: list[Token]) -> bool:
    return sum(token in ("(", "[") for token in tokens) > sum(token in (")", "]") for token in tokens)


def at_token(source: Source, token: Token, message: str, hint: str | None = None) -> DMLError:
    return _error(source, token.start_pos or 0, token.end_pos or 0, message, hint)

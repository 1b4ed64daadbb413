"""Parses DML text."""

import threading
from collections.abc import Iterable, Iterator
from functools import cache

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from pydml.resources import lark_parser
from pydml.syntax import mistakes, nodes
from pydml.syntax.builder import Builder
from pydml.syntax.source import Source

DEEPEST_NESTING = 500
LONGEST_CHAIN = 20_000  # a + b + c ... leans to the left, and is compiled in pieces
TOO_LONG = f"this expression has more than {LONGEST_CHAIN:,} terms"

_OPERATORS = frozenset("+ - * / ^ %*% %% %/% < <= > >= == != ! & | && ||".split())  # noqa: SIM905
_SEPARATORS = frozenset(["=", "<-", "+=", ";", ",", "{", "}", "print"])
_NESTING = {"LPAR": 1, "LSQB": 1, "LBRACE": 1, "RPAR": -1, "RSQB": -1, "RBRACE": -1}
_parsing = threading.Lock()  # the builder belongs to the parser, and holds the script being parsed
_builder = Builder()
# These are ordinary names unless the token so many places away is one of those given.
_SOFT_KEYWORDS = {
    "AS": [(-4, "source")],
    "IN": [(-3, "for"), (-3, "parfor"), (-1, "implemented")],
    "IMPLEMENTED": [(1, "in")],
    "SOURCE": [(1, "(")],
    "SETWD": [(1, "(")],
}


@cache
def _parser() -> Lark:
    return lark_parser("dml.lark", _builder, lexer="basic", keep_all_tokens=True)


def parse(source: Source) -> nodes.Script:
    with _parsing:
        _builder.begin(source)
        parser = _parser().parse_interactive(source.text)
        tokens: list[Token] = []
        try:
            for token in _within_limits(source, parser.lexer_thread.lex(None)):
                tokens.append(token)  # those before a bad character help to explain it
        except UnexpectedCharacters as failure:
            raise mistakes.bad_character(source, failure.pos_in_stream or 0, tokens) from None
        _retype(tokens)
        tokens.append(Token("$END", "", len(source.text), end_pos=len(source.text)))
        for number, token in enumerate(tokens):
            try:
                script = parser.feed_token(token)
            except UnexpectedToken as failure:
                raise mistakes.bad_token(source, tokens, number, failure.expected) from None
        return script


def _within_limits(source: Source, tokens: Iterable[Token]) -> Iterator[Token]:
    """Refuses at once what analysis.limits would, after parsing all of it."""
    depth = operators = signs = 0
    for token in tokens:
        depth += _NESTING.get(token.type, 0)
        signs = signs + 1 if token in _OPERATORS else 0
        operators = 0 if token in _SEPARATORS else operators + bool(signs)
        if depth + signs > DEEPEST_NESTING + 1:
            raise mistakes.at_token(source, token, f"this is nested more than {DEEPEST_NESTING} deep")
        if operators > LONGEST_CHAIN:
            raise mistakes.at_token(source, token, TOO_LONG, "split it into statements")
        yield token


def _retype(tokens: list[Token]) -> None:
    """Settles what one token of look-ahead cannot."""
    open_brackets: list[int] = []
    for number, token in enumerate(tokens):
        following = tokens[number + 1] if number + 1 < len(tokens) else None
        if token.type == "LSQB":
            open_brackets.append(number)
        elif token.type == "RSQB" and open_brackets:
            opening = open_brackets.pop()
            if not open_brackets and following in ("=", "<-") and not _indexes_a_target(tokens, opening):
                tokens[opening].type = "TARGETS_OPEN"
        elif token.type in _SOFT_KEYWORDS and not any(
            tokens[number + away : number + away + 1] == [text] for away, text in _SOFT_KEYWORDS[token.type]
        ):
            token.type = "NAME"


def _indexes_a_target(tokens: list[Token], opening: int) -> bool:
    """Whether the name before this bracket begins a statement. If it ends an expression, an operator precedes it."""
    if opening == 0 or tokens[opening - 1].type != "NAME":
        return False
    if opening == 1:
        return True
    before = tokens[opening - 2]
    return before.type in ("NAME", "INT", "DOUBLE", "STRING", "SCRIPT_ARGUMENT", "TRUE", "FALSE", "ELSE") or (
        before in (")", "]", "{", "}", ";")
    )

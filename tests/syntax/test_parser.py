import logging
import re

import lark
import pytest

from pydml.resources import resource_folder
from pydml.runtime.errors import DMLError
from pydml.syntax import nodes
from pydml.syntax.parser import parse
from pydml.syntax.source import Source


def statements(text):
    return parse(Source("a.dml", text)).statements


def bracketed(node):
    match node:
        case nodes.Binary():
            return f"({bracketed(node.left)} {node.operator} {bracketed(node.right)})"
        case nodes.Unary():
            return f"({node.operator}{bracketed(node.operand)})"
    return node.at.text


def test_the_conflicts_that_lark_settles_as_shifts_are_the_known_ones(caplog):
    """A new one changes the language without any error, so it must be looked at."""
    with open(f"{resource_folder('grammar')}/dml.lark") as file, caplog.at_level(logging.DEBUG, "lark"):
        lark.Lark(file.read(), parser="lalr", lexer="basic", debug=True)
    rules = {found[1] for record in caplog.records if (found := re.match(r" \* <(\w+) :", record.getMessage()))}
    after_a_not = {"signed", "comparison", "sum", "product", "modulo"}
    semicolons = {"call", "lone_statement"}
    assert {rule for rule in rules if not rule.startswith("__")} == {*after_a_not, *semicolons, "if_else"}


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("-a ^ b ^ c", "(-(a ^ (b ^ c)))"),
        ("a ^ -b * c", "((a ^ (-b)) * c)"),
        ("-a %*% b %% c * d", "((((-a) %*% b) %% c) * d)"),
        ("!a == b & c", "((!(a == b)) & c)"),
        ("a * !b > c | d", "((a * (!(b > c))) | d)"),
        ("a > b > c", "((a > b) > c)"),
    ],
)
def test_precedence(text, meaning):
    assert bracketed(statements(f"x = {text}")[0].value) == meaning


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("x = y\n[a, b] = f()", [1, 2]),
        ("x = y\n[a] = f()", [1, 1]),
        ("x = y\n[1, ]", [1]),
        ("x = y z[1] = f()", [1, 1]),
        ("x = y [A[1, ], b] <- f()", [1, 2]),
        ('source("a.dml") as a\n[p, q] = a::f()', [2]),
        ("in = 1; as = in; source = as", [1, 1, 1]),
    ],
)
def test_where_statements_begin(text, targets):
    assert [len(statement.targets) for statement in statements(text)] == targets


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ('a = 1\nprint("x)\nprint("y")', (2, 7), "never closed"),
        ("a = (1 + 2\nb = 3", (1, 5), "never closed"),
        ("a = 1 /* b\nc = 2", (1, 7), "comment"),
        ("a = 1\nif a > 0 { }", (2, 4), "parentheses"),
        ("for (i in 1:3) {\n  break\n}", (2, 3), "no break"),
        ("x = A @ B", (1, 7), "%*%"),
        ("x = 99999999999999999999", (1, 5), "64 bits"),
    ],
)
def test_mistakes_are_placed_and_explained(text, place, words):
    with pytest.raises(DMLError, match=re.escape(words)) as caught:
        statements(text)
    assert (caught.value.line, caught.value.column) == place


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("Y = X' * X", "t(X)"),
        ("Y = X'*X + X'", "t(X)"),
        ("Y = X.T", "t(X)"),
        ("Y = X .* X", "already work cell by cell"),
        ("Y = [1 2; 3 4]", 'matrix("1 2 3 4"'),
        ("X(1, 2) = 3", "square brackets"),
        ("% a comment", "comments begin with #"),
        ("if (x ~= 2) print(1)", "!="),
        ("for i = 1:3", "for (i in 1:10)"),
        ("if (x > 1):\n  print(1)", "braces"),
        ("f = function(double x) { return(x) }", "no return statement"),
        ("f = function() return (y) { y = 1 }", "each result needs a type"),
        ("Y = np.zeros((3, 3))", "matrix(value"),
        ("s = X.sum()", "no methods"),
        ("n = X.shape", "nrow(X)"),
        ("s = sum(X, na.rm=TRUE)", "replace("),
        ("x = as.numeric(y)", "as.double"),
        ("learning.rate = 1", "cannot hold a dot"),
        ("Y = matrix(1:4, 2, 2)", "seq(a, b)"),
        ("X + 1", "not a statement"),
    ],
)
def test_a_habit_from_another_language_gets_a_hint(text, hint):
    with pytest.raises(DMLError) as caught:
        statements(text)
    assert hint in caught.value.hint


@pytest.mark.parametrize("text", ["print('it's')", "x = 'a", "x = 1.5 * * 2", "x = as.scalar(X) )"])
def test_other_mistakes_get_no_such_hint(text):
    with pytest.raises(DMLError) as caught:
        statements(text)
    assert caught.value.hint is None

"""The syntax tree: a script as it was written."""

from typing import NamedTuple

from pydml.syntax.source import Span


class Literal(NamedTuple):
    value: bool | int | float | str
    at: Span


class Name(NamedTuple):
    name: str
    at: Span


class ScriptArgument(NamedTuple):
    name: str
    at: Span


class Unary(NamedTuple):
    operator: str
    operand: Expression
    at: Span


class Binary(NamedTuple):
    operator: str
    left: Expression
    right: Expression
    at: Span


class Range(NamedTuple):
    """`first:last`. In a subscript, either may be absent: X[i, ] has a first row and no first column."""

    first: Expression | None
    last: Expression | None


class Index(NamedTuple):
    base: Name
    rows: Range
    cols: Range
    at: Span


class Argument(NamedTuple):
    name: str | None
    value: Expression
    at: Span


class Call(NamedTuple):
    name: str
    arguments: tuple[Argument, ...]
    at: Span


class Sequence(NamedTuple):
    items: tuple[Expression, ...]
    at: Span


class Assignment(NamedTuple):
    """Also a call that stands alone, which has no targets."""

    targets: tuple[Name | Index, ...]
    value: Expression
    at: Span
    accumulates: bool = False


class If(NamedTuple):
    test: Expression
    then: Block
    otherwise: Block
    at: Span


class While(NamedTuple):
    test: Expression
    body: Block
    at: Span


class For(NamedTuple):
    variable: Name
    values: Range | Expression
    options: tuple[Argument, ...]
    body: Block
    parallel: bool
    at: Span


class Type(NamedTuple):
    outer: str
    inner: str | None
    at: Span


class Parameter(NamedTuple):
    type: Type
    name: str
    default: Expression | None
    at: Span


class Function(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...]
    body: Block
    at: Span


class Import(NamedTuple):
    path: str
    alias: str
    folder: str  # from the setwd() before it
    at: Span


class Script(NamedTuple):
    statements: Block
    functions: tuple[Function, ...]
    imports: tuple[Import, ...]


type Expression = Literal | Name | ScriptArgument | Unary | Binary | Index | Call | Sequence
type Statement = Assignment | If | While | For
type Block = tuple[Statement, ...]

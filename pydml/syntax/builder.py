"""Builds the syntax tree as the parser reduces: one method for each rule of the grammar."""

from typing import Any

from lark import Token, Transformer

from pydml.syntax import nodes
from pydml.syntax.source import Source, Span

# SystemDS replaces one kind of escape after another, and never collapses a doubled backslash.
_ESCAPES = {"\\b": "\b", "\\t": "\t", "\\n": "\n", "\\f": "\f", "\\r": "\r", "\\'": "'", '\\"': '"'}
_EVERYTHING = nodes.Range(None, None)


def _unquoted(token: str) -> str:
    text = token[1:-1]
    for escape, character in _ESCAPES.items():
        text = text.replace(escape, character)
    return text


def _nodes(parts: list[Any]) -> tuple[Any, ...]:
    return tuple([part for part in parts if part is not None and not isinstance(part, Token)])


class Builder(Transformer):
    def begin(self, source: Source) -> None:
        self._source = source
        self._imports: list[nodes.Import] = []
        self._folder = ""

    def _at(self, first: Any, last: Any, anchor: Any = None) -> Span:
        start: Any = first.start_pos if isinstance(first, Token) else first.at.start
        stop: Any = last.end_pos if isinstance(last, Token) else last.at.stop
        return Span(self._source, start, stop, start if anchor is None else anchor.start_pos)

    def start(self, parts: list[Any]) -> nodes.Script:
        functions = tuple(part for part in parts if isinstance(part, nodes.Function))
        statements = tuple(part for part in _nodes(parts) if not isinstance(part, nodes.Function))
        return nodes.Script(statements, functions, tuple(self._imports))

    def source(self, parts: list[Any]) -> None:
        at = self._at(parts[0], parts[-1])
        self._imports.append(nodes.Import(_unquoted(parts[2]), str(parts[-1]), self._folder, at))

    def setwd(self, parts: list[Any]) -> None:
        self._folder = _unquoted(parts[2])

    def function(self, parts: list[Any]) -> nodes.Function:
        return nodes.Function(str(parts[0]), *_nodes(parts), at=self._at(parts[0], parts[0]))  # type: ignore[misc]

    def external_function(self, parts: list[Any]) -> None:
        message = "externalFunction is not supported: it names a Java class"
        raise self._at(parts[2], parts[2]).error(message, "write the function in DML")

    def parameter(self, parts: list[Any]) -> nodes.Parameter:
        default = parts[3] if len(parts) > 2 else None
        return nodes.Parameter(parts[0], str(parts[1]), default, self._at(parts[1], parts[1]))

    def type(self, parts: list[Any]) -> nodes.Type:
        return nodes.Type(str(parts[0]), str(parts[2]) if len(parts) > 1 else None, self._at(parts[0], parts[-1]))

    parameters = results = braces = lone_statement = arguments = staticmethod(_nodes)

    def assignment(self, parts: list[Any]) -> nodes.Assignment:
        before = [self.name([part]) if getattr(part, "type", None) == "NAME" else part for part in parts[:-1]]
        return nodes.Assignment(_nodes(before), parts[-1], self._at(parts[0], parts[-1]))

    multi_assignment = call_statement = assignment

    def accumulation(self, parts: list[Any]) -> nodes.Assignment:
        return self.assignment(parts)._replace(accumulates=True)

    def if_else(self, parts: list[Any]) -> nodes.If:
        return nodes.If(parts[2], parts[4], parts[6] if len(parts) > 5 else (), self._at(parts[0], parts[3]))

    def while_loop(self, parts: list[Any]) -> nodes.While:
        return nodes.While(parts[2], parts[4], self._at(parts[0], parts[3]))

    def for_loop(self, parts: list[Any]) -> nodes.For:
        at = self._at(parts[0], parts[-2])
        return nodes.For(self.name(parts[2:3]), parts[4], _nodes(parts[5:-1]), parts[-1], parts[0] == "parfor", at)

    def binary(self, parts: list[Any]) -> nodes.Binary:
        left, operator, right = parts
        symbol = operator[0] if operator in ("&&", "||") else str(operator)
        return nodes.Binary(symbol, left, right, self._at(left, right, operator))

    def unary(self, parts: list[Any]) -> nodes.Expression:
        operator, operand = parts
        at = self._at(operator, operand)
        if operator == "-" and isinstance(operand, nodes.Literal) and type(operand.value) in (int, float):
            return nodes.Literal(-operand.value, at)  # type: ignore[operator]
        return operand._replace(at=at) if operator == "+" else nodes.Unary(str(operator), operand, at)

    def integer(self, parts: list[Any]) -> nodes.Literal:
        at, digits = self._at(parts[0], parts[0]), parts[0].lstrip("0") or "0"
        if len(digits) > 19 or int(digits) >= 2**63:
            raise at.error("this integer does not fit in 64 bits", "add .0 to make it a double")
        return nodes.Literal(int(digits), at)

    def double(self, parts: list[Any]) -> nodes.Literal:
        return nodes.Literal(float(parts[0]), self._at(parts[0], parts[0]))

    def string(self, parts: list[Any]) -> nodes.Literal:
        at = self._at(parts[0], parts[0])
        if any("\udc80" <= character <= "\udcff" for character in parts[0]):
            raise at.error("this string is not UTF-8 text", "save the script as UTF-8")
        return nodes.Literal(_unquoted(parts[0]), at)

    def boolean(self, parts: list[Any]) -> nodes.Literal:
        return nodes.Literal(parts[0] == "TRUE", self._at(parts[0], parts[0]))

    def script_argument(self, parts: list[Any]) -> nodes.ScriptArgument:
        return nodes.ScriptArgument(parts[0][1:], self._at(parts[0], parts[0]))

    def parentheses(self, parts: list[Any]) -> nodes.Expression:
        inner = parts[1]
        if isinstance(inner, nodes.Name):
            return inner
        return inner._replace(at=inner.at._replace(start=parts[0].start_pos, stop=parts[2].end_pos))

    def sequence(self, parts: list[Any]) -> nodes.Sequence:
        return nodes.Sequence(_nodes(parts), self._at(parts[0], parts[-1]))

    def name(self, parts: list[Any]) -> nodes.Name:
        return nodes.Name(str(parts[0]), self._at(parts[0], parts[0]))

    def index(self, parts: list[Any]) -> nodes.Index:
        cols = parts[4] if len(parts) > 4 else _EVERYTHING
        return nodes.Index(self.name(parts), parts[2], cols, self._at(parts[0], parts[-1]))

    def subscript(self, parts: list[Any]) -> nodes.Range:
        if not parts:
            return _EVERYTHING
        return parts[0] if isinstance(parts[0], nodes.Range) else nodes.Range(parts[0], None)

    def span(self, parts: list[Any]) -> nodes.Range:
        return nodes.Range(parts[0], parts[2])

    def call(self, parts: list[Any]) -> nodes.Call:
        return nodes.Call(str(parts[0]), parts[2], self._at(parts[0], parts[3]))

    def argument(self, parts: list[Any]) -> nodes.Argument:
        return nodes.Argument(str(parts[0]) if len(parts) > 1 else None, parts[-1], self._at(parts[0], parts[-1]))

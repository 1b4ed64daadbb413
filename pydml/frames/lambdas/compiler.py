"""From the text of a lambda to an expression that can be run, with Java's types checked on the way."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from operator import not_
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput

from pydml.frames.lambdas import primitives
from pydml.frames.lambdas.expressions import Code, applied, conditional, constant, not_null, parameter
from pydml.frames.lambdas.methods import CONSTANTS, Method, element, methods
from pydml.frames.lambdas.primitives import BITS, NUMERIC, PRIMITIVE, promoted, widens
from pydml.resources import lark_parser
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.printf import formatted

_ESCAPES = dict(zip("btnfr\"'\\", "\b\t\n\f\r\"'\\", strict=True))
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([0-3]?[0-7]{1,2})|(.))", re.DOTALL)
_PACKAGE = re.compile(r"(java\.(lang|util)|org\.apache\.sysds\.runtime\.util)\.")
_FORMATTED = ("int", "long", "double", "boolean")  # String.format takes other types as text
_CONSTRUCTS = {
    r"\{": "a block of statements",
    r"->": "a lambda inside a lambda",
    r"::|:(?=\w)": "a method reference",
    r"\+\+|--|[-+*/]?=(?!=)": "assignment",
    r"instanceof\b": "instanceof",
    r";": "a statement",
}


class Lambda(NamedTuple):
    arity: int
    body: Code


def _unescaped(literal: str) -> str:
    """An escape that Java's strings lack is kept, since `\\s` and `\\d` are plainly meant for a regular expression."""

    def character(found: re.Match[str]) -> str:
        unit, octal, other = found.groups()
        return _ESCAPES.get(other, found[0]) if other else chr(int(unit, 16) if unit else int(octal, 8))

    return _ESCAPE.sub(character, literal[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Compiler:
    """A method for each rule of the grammar, which takes that rule's children."""

    def __init__(self, parameters: Sequence[str], kind: str) -> None:
        self._variables = {str(name): parameter(kind, at) for at, name in enumerate(parameters)}

    def compile(self, node: Tree[Token]) -> Code:
        code: Code = getattr(self, node.data)(*node.children)
        return code

    def _of_type(self, node: Tree[Token], kind: str, role: str) -> Code:
        code = self.compile(node)
        if not widens(code.type, kind):
            raise DMLError(f"{role} must be of type {kind}, not {code.type}")
        return code.as_type(kind)

    def _class_name(self, node: Any) -> str | None:
        """The dotted name that the node is, unless it starts with a variable or ends with a constant."""
        if node.data == "name":
            return None if node.children[0] in self._variables else str(node.children[0])
        if node.data == "field" and (owner := self._class_name(node.children[0])):
            name = _PACKAGE.sub("", f"{owner}.{node.children[1]}")
            return None if name in CONSTANTS else name
        return None

    def name(self, name: str) -> Code:
        if name in self._variables:
            return self._variables[name]
        if name in CONSTANTS:
            return constant(*CONSTANTS[name])
        hint = f"it knows only {', '.join(self._variables)}; join DML's values in with +"
        raise DMLError(f"{name} is not known", hint=did_you_mean(name, CONSTANTS) or hint)

    def integer(self, text: str) -> Code:
        digits, kind = text.rstrip("lL"), "long" if text[-1] in "lL" else "int"
        value = int(digits, 8) if digits[0] == "0" and digits.isdigit() else int(digits, 0)
        if value > (2 ** BITS[kind] - 1 if digits[0] == "0" else 2 ** (BITS[kind] - 1)):
            raise DMLError(f"{text} is too large for the type {kind}", hint="a long is written 3000000000L")
        return constant(kind, primitives.wrapped(value, BITS[kind]))

    def decimal(self, text: str) -> Code:
        return constant("double", float(text.rstrip("dD")))

    def string(self, literal: str) -> Code:
        return constant("String", _unescaped(literal))

    def character(self, literal: str) -> Code:
        if len(text := _unescaped(literal)) != 1:
            raise DMLError(f"{literal} is not one character")
        return constant("char", ord(text))

    def array(self, kind: str, *nodes: Tree[Token]) -> Code:
        if kind not in ("String", *PRIMITIVE):
            raise DMLError(f"an array of {kind} is not supported")
        items = [self._of_type(node, kind, "an element of the array") for node in nodes]
        return applied(f"{kind}[]", lambda *values: list(values), f"{kind}[] new", *items)

    def element(self, array: Tree[Token], index: Tree[Token]) -> Code:
        items = self.compile(array)
        if not items.type.endswith("[]"):
            hint = "charAt(i) gives a character, and margin=1 passes a row as an array"
            raise DMLError(f"only an array can be indexed, not a {items.type}", hint=hint)
        at = self._of_type(index, "int", "an index")
        return applied(items.type[:-2], element, f"{items.type} element", items, at)

    def field(self, owner: Tree[Token], name: str) -> Code:
        if class_name := self._class_name(owner):
            return self.name(f"{class_name}.{name}")
        items = self.compile(owner)
        if name != "length" or not items.type.endswith("[]"):
            raise DMLError(f"a {items.type} has no field {name}", hint=f"a method is called as {name}()")
        return applied("int", len, f"{items.type} length", items)

    def construction(self, name: str, arguments: Tree[Token]) -> Code:
        if "new" not in methods(False).get(name, {}):
            raise DMLError(f"new {name}() is not supported")
        return self._invoke(str(name), "new", None, arguments)

    def call(self, owner: Tree[Token], name: str, arguments: Tree[Token]) -> Code:
        if class_name := self._class_name(owner):
            if (class_name, name) == ("String", "format") and arguments.children:
                return self._format(*arguments.children)
            if class_name not in methods(False):
                hint = did_you_mean(class_name, [*methods(False), *self._variables])
                raise DMLError(f"{class_name}.{name}() is not supported", hint=hint)
            return self._invoke(class_name, name, None, arguments)
        receiver = self.compile(owner)
        return self._invoke(receiver.type, name, not_null(receiver), arguments)

    def _format(self, template: Any, *nodes: Any) -> Code:
        values = [code.as_type(code.type if code.type in _FORMATTED else "Object") for code in map(self.compile, nodes)]
        layout = self._of_type(template, "String", "the format")
        return applied("String", lambda text, *arguments: formatted(text, arguments), "String.format", layout, *values)

    def _invoke(self, owner: str, name: str, receiver: Code | None, arguments: Any) -> Code:
        known = methods(receiver is not None).get(owner, {})
        if name not in known:
            raise DMLError(f"{owner}.{name}() is not supported", hint=did_you_mean(name, known))
        given = list(map(self.compile, arguments.children))
        method = next((form for form in known[name] if _accepts(form, given)), None)
        if method is None:
            forms = " or ".join(f"({', '.join(form.parameters)})" for form in known[name])
            raise DMLError(f"{owner}.{name}() takes {forms}, not ({', '.join(code.type for code in given)})")
        operands = map(Code.as_type, given, method.parameters, strict=True)
        return applied(method.result, method.function, method.signature, *filter(None, [receiver]), *operands)

    def cast(self, kind: str, node: Tree[Token]) -> Code:
        code = self.compile(node)
        if code.type in NUMERIC and kind in NUMERIC:
            return applied(str(kind), primitives.conversion(code.type, kind), f"({kind})", code)
        if code.type != kind:
            raise DMLError(f"a {code.type} cannot be cast to {kind}", hint="Double.parseDouble(x) reads a number")
        return code

    def unary(self, symbol: str, node: Tree[Token]) -> Code:
        if symbol == "!":
            return applied("boolean", not_, "boolean !", self._of_type(node, "boolean", "the operand of !"))
        code = self.compile(node)
        operator, number = {"+": ("*", 1), "-": ("*", -1), "~": ("^", -1)}[symbol]
        if code.type not in NUMERIC or (symbol, code.type) == ("~", "double"):
            raise DMLError(f"{symbol} does not apply to a {code.type}")
        return _binary(operator, code, constant("int", number))

    def binary(self, left: Tree[Token], symbol: str, right: Tree[Token]) -> Code:
        return _binary(str(symbol), self.compile(left), self.compile(right))

    def choice(self, condition: Tree[Token], *branches: Tree[Token]) -> Code:
        test = self._of_type(condition, "boolean", "the condition of ?:")
        yes, no = map(self.compile, branches)
        kind = no.type if widens(yes.type, no.type) else yes.type if widens(no.type, yes.type) else "Object"
        return conditional(test, yes.as_type(kind), no.as_type(kind))


def _accepts(method: Method, given: list[Code]) -> bool:
    pairs = zip(given, method.parameters, strict=False)
    return len(given) == len(method.parameters) and all(kind == "Object" or widens(a.type, kind) for a, kind in pairs)


def _binary(symbol: str, left: Code, right: Code) -> Code:
    types = {left.type, right.type}
    if symbol == "+" and "String" in types:
        return applied("String", str.__add__, "String +", left.as_type("Object"), right.as_type("Object"))
    if symbol in ("&&", "||"):
        if types == {"boolean"}:
            settled = constant("boolean", symbol == "||")
            return conditional(left, settled, right) if symbol == "||" else conditional(left, right, settled)
    elif types <= set(NUMERIC):
        kind = promoted(left.type) if symbol in ("<<", ">>", ">>>") and "double" not in types else promoted(*types)
        operands = left.as_type(kind), right.as_type(kind)
        if symbol in primitives.COMPARISONS:
            return applied("boolean", primitives.COMPARISONS[symbol], f"{kind} {symbol}", *operands)
        if function := primitives.arithmetic(symbol, kind):
            return applied(kind, function, f"{kind} {symbol}", *operands)
    elif symbol in ("==", "!=") and (widens(left.type, right.type) or widens(right.type, left.type)):
        return applied("boolean", primitives.COMPARISONS[symbol], f"{left.type} {symbol}", left, right)
    elif types == {"boolean"} and symbol in primitives.BITWISE:
        return applied("boolean", primitives.BITWISE[symbol], f"boolean {symbol}", left, right)
    hint = "cells are strings: Double.parseDouble(x) reads a number" if "String" in types else None
    raise DMLError(f"{symbol} does not apply to the types {left.type} and {right.type}", hint=hint)


@cache
def _parser() -> Lark:
    return lark_parser("lambda.lark")


def _syntax_error(text: str, failure: UnexpectedInput) -> DMLError:
    if "->" not in text:
        return DMLError("it has no ->", hint='a lambda is written as "x -> x.toUpperCase()"')
    if getattr(getattr(failure, "token", None), "type", None) == "$END":
        return DMLError("it ends too soon")
    at = failure.pos_in_stream or 0
    construct = next((name for pattern, name in _CONSTRUCTS.items() if re.match(pattern, text[at:])), None)
    return DMLError(f"{construct} is not supported" if construct else f"{text[at : at + 20]!r} is not expected")


@lru_cache(maxsize=256)
def compile_lambda(text: str, kind: str) -> Lambda:
    """The lambda, for parameters of the given Java type."""
    try:
        parameters: Any
        body: Any
        parameters, body = _parser().parse(text).children
    except UnexpectedInput as failure:
        raise _syntax_error(text, failure) from None
    return Lambda(len(parameters.children), _Compiler(parameters.children, kind).compile(body))

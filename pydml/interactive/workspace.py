"""Variables, functions and namespaces that last from one piece of DML to the next."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from pydml.analysis.frontend import Frontend
from pydml.builtins.control import Unassigned, taken
from pydml.builtins.registry import all_builtins
from pydml.codegen.compiler import on_large_stack
from pydml.execution.linking import Hooks
from pydml.ir.walk import assigned_in
from pydml.modules.files import TEXT_NAME, Files
from pydml.modules.resolver import Modules
from pydml.program import Program
from pydml.runtime.errors import DMLError, Location
from pydml.runtime.values import Scalar, Value, kind_of
from pydml.syntax import nodes
from pydml.syntax.parser import parse
from pydml.syntax.source import Source

MOST_SPLITS_TRIED = 20
_SHOWN = "shown_value_"  # the stem of the variables that hold the value of a closing expression
_PROBE = '\n;source("") as working_folder'  # the parser says what setwd() has set only through a source()


class _Piece(NamedTuple):
    """Part of an entry. The program that runs is a list of these, so that errors can name the entry's own lines."""

    text: str
    entry: str = TEXT_NAME
    line: int = 1

    @staticmethod
    def cut(text: str, start: int, stop: int, entry: str) -> _Piece:
        indent = " " * (start - text.rfind("\n", 0, start) - 1)
        return _Piece(indent + text[start:stop], entry, text.count("\n", 0, start) + 1)


def _parse(text: str, name: str = TEXT_NAME) -> nodes.Script:
    return parse(Source(name, text))


def _check_expression(piece: _Piece) -> None:
    try:
        statements = _parse(f"x =\n{piece.text}").statements
    except DMLError as error:
        error.location = error.location and _relocated(error.location, [_Piece("x =", piece.entry, 0), piece])
        raise
    if len(statements) > 1:
        raise DMLError("only the last line may be an expression", Location(piece.entry, 0))


def _split(text: str, name: str) -> tuple[nodes.Script, int]:
    """The entry's statements, and where its closing expression starts, or its length if it has none."""
    try:
        script = _parse(text, name)
    except DMLError as error:
        furthest = error
        starts = [0, *(found.end() for found in re.finditer(r"[\n;}]", text.rstrip("; \t\n")))]
        for start in starts[:-MOST_SPLITS_TRIED:-1]:
            try:
                head = _parse(text[:start], name)
            except DMLError:
                continue
            try:
                _check_expression(_Piece.cut(text, start, len(text), name))
                return head, start
            except DMLError as other:
                furthest = max(other, furthest, key=lambda e: (e.line, e.column))
        raise furthest from None
    last = max((*script.statements, *script.functions, *script.imports), key=lambda part: part.at.start, default=None)
    if isinstance(last, nodes.Assignment) and not last.targets:
        return script._replace(statements=script.statements[:-1]), last.at.start
    return script, len(text)


def is_unfinished(text: str) -> bool:
    """Whether more lines could make it whole."""
    try:
        _split(text, TEXT_NAME)
    except DMLError as error:
        return bool(re.search("(?<!string) is never closed|ends too soon", error.message))
    return False


class Workspace:
    def __init__(
        self, arguments: Mapping[str, Scalar] | None = None, optimized: bool = True, hooks: Hooks | None = None
    ) -> None:
        self.variables: dict[str, Value] = {}
        self.functions: dict[str, _Piece] = {}
        self._namespaces: dict[str, list[_Piece]] = {}
        self._folder = ""
        self._arguments = dict(arguments or {})
        self._optimized = optimized
        self.hooks = hooks
        self._count = 0

    def execute(self, text: str) -> tuple[Value, ...]:
        """Runs an entry, and gives the values of the expression that ends it. One that fails changes nothing."""
        self._count += 1
        name, text = f"<input {self._count}>", text.replace("\r\n", "\n")
        script, split = _split(text, name)
        body, closing = text[:split], _Piece.cut(text, split, len(text), name)
        functions, namespaces = _definitions(body, script, name, self._folder)
        earlier = [piece for key, piece in self.functions.items() if key not in functions]
        earlier += [piece for key, pieces in self._namespaces.items() if key not in namespaces for piece in pieces]
        pieces = [*earlier, _setwd(self._folder), _Piece(body, name)]
        shown: list[str] = []
        try:
            if closing.text.strip():
                shown = [f"{_SHOWN}{n}" for n in range(_result_count(closing.text, _joined(pieces)))]
                targets = f"[{', '.join(shown)}] =" if len(shown) > 1 else "".join(f"{x} =" for x in shown)
                pieces += [_Piece(f";{targets}", name, closing.line), closing]
            results = self._run(_joined(pieces), set(re.findall(r"\w+", text)))
            values = taken(tuple(results.pop(variable) for variable in shown), len(shown))
        except DMLError as error:
            error.location = error.location and _relocated(error.location, pieces)
            error.calls = [call._replace(location=_relocated(call.location, pieces)) for call in error.calls]
            raise
        self.variables |= {key: value for key, value in results.items() if type(value) is not Unassigned}
        self.functions |= functions
        self._namespaces |= namespaces
        self._folder = _parse(body + _PROBE).imports[-1].folder or self._folder
        return values

    def _run(self, text: str, mentioned: set[str]) -> dict[str, Value]:
        program = Program(text=text, arguments=self._arguments, optimized=self._optimized, hooks=self.hooks)
        kinds = [(name, kind_of(value)) for name, value in self.variables.items()]
        main = on_large_stack(lambda: Frontend(program.modules, self._arguments).script(TEXT_NAME, kinds))
        outputs = sorted(name for name in assigned_in(main.body) if "." not in name)
        inputs = {name: value for name, value in self.variables.items() if name in mentioned}
        return dict(zip(outputs, program.run(inputs, outputs), strict=True))

    def names(self) -> list[str]:
        """Its variables and functions, with those of its namespaces."""
        names = [*self.variables, *self.functions]
        for alias, pieces in self._namespaces.items():
            with suppress(DMLError):
                modules = Modules(Files(_joined(pieces)))
                names += [f"{alias}::{name}" for name in modules.outline(modules.namespace(TEXT_NAME, alias)).functions]
        return names


def _setwd(folder: str) -> _Piece:
    return _Piece(';setwd("{}")'.format(folder.replace('"', '\\"')))


def _joined(pieces: list[_Piece]) -> str:
    return "\n".join(piece.text for piece in pieces)


def _definitions(
    text: str, script: nodes.Script, entry: str, folder: str
) -> tuple[dict[str, _Piece], dict[str, list[_Piece]]]:
    namespaces = {}
    for source in script.imports:
        start, stop = source.at.start, source.at.stop
        namespaces[source.alias] = [_setwd(source.folder or folder), _Piece.cut(text, start, stop, entry)]
        text = text[:start] + re.sub(r"[^\n]", " ", text[start:stop]) + text[stop:]
    starts = sorted([len(text), *(part.at.start for part in (*script.statements, *script.functions))])
    ends = dict(pairwise(starts))
    return {f.name: _Piece.cut(text, f.at.start, ends[f.at.start], entry) for f in script.functions}, namespaces


def _result_count(expression: str, context: str) -> int:
    value = _parse(f"x = {expression}").statements[0].value  # type: ignore[union-attr]
    if isinstance(value, nodes.Call):
        modules = Modules(Files(context))
        with suppress(DMLError):  # the compiler will say it, with its place
            if function := modules.visible(TEXT_NAME, value.name):
                return len(modules.signature(function).results)
            if record := all_builtins().get(value.name):
                return len(record.signature.results)
            if function := next(iter(modules.library_builtin(value.name).values()), None):
                return len(modules.signature(function).results)
    return 1


def _relocated(place: Location, pieces: list[_Piece]) -> Location:
    line = place.line
    for piece in pieces if place.file == TEXT_NAME else ():
        if line <= (count := piece.text.count("\n") + 1):
            return place._replace(file=piece.entry, line=piece.line + line - 1)
        line -= count
    return place

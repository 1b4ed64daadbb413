"""Finding the function or file that a caller in Python names."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydml.execution.linking import Hooks
from pydml.modules.files import TEXT_NAME
from pydml.modules.resolver import Modules
from pydml.program import FileScope, Function, Program
from pydml.runtime.casts import conform
from pydml.runtime.errors import DMLError
from pydml.runtime.scope import Scope
from pydml.runtime.signatures import REQUIRED, Signature
from pydml.runtime.values import Value

type Path = str | os.PathLike[str]


class NativeFunction:
    def __init__(self, function: Any, signature: Signature, scope: Scope) -> None:
        self._function = function
        self._scope = [scope] if signature.takes_scope else []
        self.signature = signature

    def invoke(self, positional: Sequence[Value], named: Mapping[str, Value]) -> tuple[Value, ...]:
        signature = self.signature
        ordered, keywords = signature.bind(positional, named)
        parameters = signature.parameters_for(len(ordered), keywords)
        args = [
            p.default if arg is REQUIRED else conform(arg, p.kind, signature.role(p))
            for arg, p in zip([*ordered, *keywords.values()], parameters, strict=True)
        ]
        result = self._function(
            *self._scope, *args[: len(ordered)], **dict(zip(keywords, args[len(ordered) :], strict=True))
        )
        return (result,) if len(signature.results) == 1 else result or ()


class Found(NamedTuple):
    program: Program
    function: Function | NativeFunction
    documentation: str


def open_file(source: Path, **options: Any) -> Program:
    program = Program(**options)
    program.main = program.modules.find(os.fspath(source))
    return program


def open_layer(stem: str, hooks: Hooks | None = None) -> Program:
    """A layer or optimizer, by the name of its file."""
    program = Program(hooks=hooks)
    if (path := program.modules.layer_path(stem)) is None:
        hint = program.modules.missing_file(f"nn/layers/{stem}.dml").hint
        raise DMLError(f"there is no layer or optimizer called {stem}", hint=hint)
    program.main = program.modules.find(path)
    return program


def function_in(program: Program, name: str) -> Found:
    function = program.function_named(name, program.main)
    outline = program.modules.outline(function.name.file).functions[function.name.name]
    return Found(program, function, outline.documentation)


def find_function(name: str, source: Path | None = None, hooks: Hooks | None = None) -> Found:
    if source is not None:
        program = open_file(source, hooks=hooks)
    elif "::" in name:
        stem, _, name = name.rpartition("::")
        program = open_file(stem, hooks=hooks) if stem.endswith(".dml") else open_layer(stem, hooks)
    else:
        return _find_builtin(name, hooks)
    if "::" not in name:
        program.modules.member(program.main, name)
    return function_in(program, name)


def _find_builtin(name: str, hooks: Hooks | None) -> Found:
    from pydml.builtins.registry import all_builtins

    program = Program(text="", hooks=hooks)
    if record := all_builtins().get(name):
        function = hooks.operation(record.function) if hooks else record.function
        native = NativeFunction(function, record.signature._replace(name=name), FileScope(program, TEXT_NAME))
        return Found(program, native, record.function.__doc__ or "")
    if not program.modules.library_builtin(name):
        raise _unknown(name, program.modules)
    return function_in(program, name)


def _unknown(name: str, modules: Modules) -> DMLError:
    from pydml.analysis.suggestions import unknown_function

    error = unknown_function(name, ())
    stem = re.split("[.:]", os.path.basename(name))[0]
    if path := modules.layer_path(stem):
        functions = [f'"{stem}::{function}"' for function in modules.outline(modules.find(path)).functions]
        error.hint = f"the functions of {path} are {', '.join(functions)}"
    error.hint = error.hint or 'for a function of your own, name its file too: "file.dml::name"'
    return error

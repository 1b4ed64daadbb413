"""DML functions and builtins as Python callables."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from numpy import ndarray

from pydml.api.values import Exporter, as_declared_matrix, to_dml
from pydml.program import Program, guarded
from pydml.runtime.casts import conform
from pydml.runtime.errors import did_you_mean
from pydml.runtime.scope import Scope
from pydml.runtime.signatures import REQUIRED, Parameter, Signature
from pydml.runtime.values import FRAME, LIST, MATRIX, Value, kind_of


class Invocable(Protocol):
    signature: Signature

    def invoke(self, positional: Sequence[Value], named: Mapping[str, Value]) -> tuple[Value, ...]: ...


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


class PythonFunction:
    """Converts arguments and results. One result comes back bare, and several as a named tuple."""

    def __init__(self, function: Invocable, documentation: str = "") -> None:
        self._function = function
        signature = function.signature
        self.__name__ = signature.name
        self.__doc__ = documentation
        self._by_name = {p.name: p for p in signature.parameters}
        names = [result.name for result in signature.results]
        self._results: Any = namedtuple("Results", names, rename=True) if len(names) > 1 else None  # type: ignore[misc]

    def __repr__(self) -> str:
        return f"<DML function {self.__name__}({', '.join(self._by_name)})>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return guarded(self._call, args, kwargs)

    def _call(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if kwargs:
            kwargs = {
                name if name in self._by_name else name.removesuffix("_"): value for name, value in kwargs.items()
            }
            kwargs = {name: self._converted(value, self._by_name.get(name)) for name, value in kwargs.items()}
        for arg in args:
            if type(arg) is not float and (type(arg) is not ndarray or to_dml(arg, "an argument") is not arg):
                open_places = [p for p in self._by_name.values() if p.name not in kwargs] + [None] * len(args)
                args = list(map(self._converted, args, open_places))
                break
        results = self._function.invoke(args, kwargs)
        export = Exporter([*args, *kwargs.values()] if kwargs else args).export
        if self._results:
            return self._results._make(map(export, results))
        return export(results[0]) if results else None

    def _converted(self, value: Any, parameter: Parameter | None) -> Value:
        if parameter is None:
            return to_dml(value, f"an argument of {self.__name__}()")
        role = self._function.signature.role(parameter)
        if parameter.kind & MATRIX and not parameter.kind & (FRAME | LIST):
            return as_declared_matrix(value, role)
        converted = to_dml(value, role)
        if parameter.kind == FRAME and kind_of(converted) == MATRIX:
            from pydml.builtins.registry import all_builtins

            return all_builtins()["as.frame"].function(converted)
        return converted


class Module:
    """The functions of a DML file, as they were when it was loaded."""

    def __init__(self, program: Program) -> None:
        self.__file__ = program.main
        for name in program.modules.outline(program.main).functions:
            setattr(self, name, dml_function(program, name))

    def __getattr__(self, name: str) -> PythonFunction:
        hint = did_you_mean(name, vars(self))
        raise AttributeError(
            f"{vars(self).get('__file__')} has no function called {name}" + (f"; {hint}" if hint else "")
        )

    def __repr__(self) -> str:
        return f"<DML module {self.__file__}>"


def dml_function(program: Program, name: str) -> PythonFunction:
    function = program.function_named(name, program.main)
    outline = program.modules.outline(function.name.file).functions[function.name.name]
    return PythonFunction(function, outline.documentation)

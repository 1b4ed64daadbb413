"""DML functions and builtins as Python functions."""

import inspect
import keyword
import os
from collections import namedtuple
from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

from numpy import float64, ndarray

from pydml.api.clusters import Placement
from pydml.api.lookup import Found, NativeFunction, Path, find_function, function_in, open_file
from pydml.api.values import FLOAT, Exporter, as_declared, explain_conversions, to_dml
from pydml.builtins.control import taken
from pydml.execution.linking import Hooks
from pydml.execution.tracebacks import guarded
from pydml.execution.units import Request
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.signatures import REQUIRED, Parameter, Signature
from pydml.runtime.values import BOOLEAN, DOUBLE, FRAME, INT, LIST, MATRIX, STRING, Value

_PYTHON_TYPES: dict[int, Any] = {BOOLEAN: bool, INT: int, DOUBLE: float, STRING: str, MATRIX: ndarray}
_NUMBERS = frozenset((int, float64))
_ANNOTATIONS = {**_PYTHON_TYPES, INT | DOUBLE: int | float, LIST: list | dict, FRAME: "pandas.DataFrame"}


class _Caller:
    """Converts arguments and results. One result comes back bare, and several as a named tuple."""

    def __init__(self, found: Found, placement: Placement, find_again: Callable[[Hooks], Found]) -> None:
        self._found = found
        self._placement = placement
        self._find_again = find_again
        self._signature = found.function.signature
        self._by_name = {p.name: p for p in self._signature.parameters}
        names = [_python_name(result.name) or f"result{n}" for n, result in enumerate(self._signature.results, 1)]
        self.results: Any = namedtuple("Results", names, rename=True) if len(names) > 1 else None

    def call(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        placement = self._placement.given((*args, *kwargs.values()))
        if placement.cluster is None:
            return guarded(self._invoke, self._found, args, kwargs, None)
        with placement.connect() as backend:
            return guarded(self._invoke, self._find_again(backend.hooks), args, kwargs, backend)

    def _invoke(self, found: Found, args: Sequence[Any], kwargs: dict[str, Any], backend: Any) -> Any:
        named = {}
        for name, value in kwargs.items():
            name = name if name in self._by_name else name.removesuffix("_")
            named[name] = self._converted(value, self._by_name.get(name), backend)
        open_places = [p for p in self._by_name.values() if p.name not in named] + [None] * len(args)
        ordered = [self._converted(arg, p, backend) for arg, p in zip(args, open_places, strict=False)]
        given = [*ordered, *named.values()]
        exporter = Exporter(given, backend)
        if backend:
            ordered = [arg if arg is REQUIRED else backend.place(arg) for arg in ordered]
            named = {name: arg if arg is REQUIRED else backend.place(arg) for name, arg in named.items()}
        try:
            results = found.function.invoke(ordered, named)
        except DMLError as error:
            explain_conversions(error, given)
            raise
        return self.packed(list(map(exporter.export, results)))

    def packed(self, results: Sequence[Any]) -> Any:
        return self.results._make(results) if self.results else results[0] if results else None

    def _converted(self, value: Any, parameter: Parameter | None, backend: Any) -> Value:
        if parameter is None:
            return to_dml(value, f"an argument of {self._signature.name}()", backend)
        if value is None and parameter.default is not REQUIRED:
            return REQUIRED
        return as_declared(value, parameter.kind, self._signature.role(parameter), backend)


def python_function(found: Found, placement: Placement, find_again: Callable[[Hooks], Found]) -> Callable[..., Any]:
    """A real function, which help() and completion understand. `find_again` gives it anew for a cluster."""
    caller = _Caller(found, placement, find_again)
    signature = found.function.signature
    plain_types = [_PYTHON_TYPES.get(parameter.kind) for parameter in signature.parameters]
    is_native = isinstance(found.function, NativeFunction)
    names = [] if is_native else [parameter.name for parameter in signature.parameters]
    later_names = {count: set(names[count:]) for count in range(len(names))}
    direct: Any = None  # the compiled code, once a call has shown that it needs nothing set up around it
    undecided = placement.cluster is None and not is_native

    def function(*args: Any, **kwargs: Any) -> Any:
        nonlocal direct, undecided
        # A small layer takes a microsecond, so arguments that are already DML's values skip all conversion.
        if kwargs and kwargs.keys() == later_names.get(len(args)):
            args, kwargs = (*args, *[kwargs[name] for name in names[len(args) :]]), {}
        if direct is not None and not kwargs and (plain := _if_plain(args, plain_types)) is not None:
            results = guarded(direct, *plain)
            if len(results) == 1 and type(result := results[0]) is ndarray and result.base is None:
                for arg in args:
                    if arg is result:
                        break
                else:
                    return result
            return caller.packed([*map(Exporter(plain).export, taken(results, len(results)))])
        outcome = caller.call(args, kwargs)
        if undecided:
            compiled: Any = found.program.compiled(Request(*found.function.name))  # type: ignore[union-attr]
            direct, undecided = None if compiled.calls_others else compiled, False
        return outcome

    function.__name__ = function.__qualname__ = signature.name
    function.__doc__ = inspect.cleandoc(found.documentation)
    function.__signature__ = _python_signature(signature)  # type: ignore[attr-defined]
    return function


def _if_plain(args: Sequence[Any], types: list[Any]) -> Sequence[Value] | None:
    """The arguments, if they are already DML's values of these types, or become so by making numbers doubles."""
    for arg in args:
        if type(arg) is ndarray:
            if arg.dtype is not FLOAT or arg.ndim != 2 or not arg.flags.aligned:
                return None
        elif type(arg) is int and arg.bit_length() > 63:
            return None
    if [*map(type, args)] == types:
        return args
    if len(args) != len(types):
        return None
    args = [float(x) if wanted is float and type(x) in _NUMBERS else x for x, wanted in zip(args, types, strict=True)]
    return args if [*map(type, args)] == types else None


def _python_name(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


def _python_signature(signature: Signature) -> inspect.Signature:
    def annotation(parameter: Parameter) -> Any:
        return _ANNOTATIONS.get(parameter.kind, Any)

    parameters = [
        inspect.Parameter(
            _python_name(p.name).replace(".", "_"),
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
            default=inspect.Parameter.empty if p.default is REQUIRED else p.default,
            annotation=annotation(p),
        )
        for p in signature.parameters
    ]
    results = tuple(map(annotation, signature.results))
    returned = tuple[results] if len(results) > 1 else results[0] if results else None  # type: ignore[valid-type]
    # Unlike Python, DML lets a required parameter follow one with a default.
    return inspect.Signature(parameters, return_annotation=returned, __validate_parameters__=False)


class Module(ModuleType):
    """The functions of a DML file, as they were when it was loaded."""

    def __init__(self, source: Path, placement: Placement) -> None:
        program = open_file(source)
        super().__init__(os.path.splitext(os.path.basename(program.main))[0], f"The functions of {os.fspath(source)}.")
        self.__file__ = program.main
        self.__all__ = []
        path = os.path.join(program.modules.files.folder, program.main)
        for name in program.modules.outline(program.main).functions:
            function = python_function(function_in(program, name), placement, partial(find_function, name, path))
            function.__module__ = self.__name__
            setattr(self, name, function)
            setattr(self, _python_name(name), function)
            self.__all__.append(_python_name(name))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        hint = did_you_mean(name, vars(self).get("__all__", ()))
        raise AttributeError(
            f"{vars(self).get('__file__')} has no function called {name}" + (f"; {hint}" if hint else "")
        )

    def __repr__(self) -> str:
        return f"<DML module {self.__file__}>"

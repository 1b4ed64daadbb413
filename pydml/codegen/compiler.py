"""The whole pipeline for one function or script: check, optimize, generate."""

import ast
import threading
from collections.abc import Callable, Iterator, Mapping
from contextvars import copy_context
from typing import Any

from pydml.analysis.frontend import Frontend
from pydml.codegen.statements import FunctionWriter
from pydml.execution.depth import deep_recursion
from pydml.execution.units import Request, Site, Unit
from pydml.ir.nodes import Function
from pydml.ir.printer import function_text
from pydml.modules.resolver import FunctionName, Modules
from pydml.optimize.pipeline import finish, optimize
from pydml.optimize.specialise import with_constants
from pydml.runtime.values import Scalar
from pydml.syntax.source import Span

_STACK_BYTES = 256 << 20
_starting = threading.Lock()


class _WatchedArguments(Mapping[str, Scalar]):
    """The script's arguments become constants, so compiled code depends on those that were looked at."""

    def __init__(self, arguments: Mapping[str, Scalar]) -> None:
        self._arguments = arguments
        self.seen: dict[str, str] = {}

    def __getitem__(self, name: str) -> Scalar:
        self.seen[name] = repr(self._arguments.get(name))
        return self._arguments[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arguments)

    def __len__(self) -> int:
        return len(self._arguments)


def on_large_stack[T](work: Callable[[], T]) -> T:
    """The passes recurse as deeply as the script nests, partly through C, and a thread's stack can be small."""
    outcome: list[Any] = []

    def run() -> None:
        try:
            outcome.extend((work(), None))
        except BaseException as failure:
            outcome.extend((None, failure))

    thread = threading.Thread(target=copy_context().run, args=(run,), daemon=True)
    with deep_recursion:
        with _starting:
            usual = threading.stack_size(_STACK_BYTES)
            try:
                thread.start()
            finally:
                threading.stack_size(usual)
        thread.join()
    if outcome[1]:
        raise outcome[1]
    return outcome[0]


def _checked(frontend: Frontend, request: Request) -> Function:
    if request.function is None:
        function = frontend.script(request.file, request.inputs, request.outputs)
    else:
        function = frontend.function(FunctionName(request.file, request.function))
    frontend.functions_called(function)
    return function


def _site(at: Span) -> Site:
    return tuple(at.location), tuple((name, tuple(call.location)) for name, call in at.inlined)


def compile_unit(modules: Modules, request: Request, arguments: Mapping[str, Scalar], optimized: bool) -> Unit:
    def work() -> Unit:
        modules.files.consulted = {}
        watched = _WatchedArguments(arguments)
        frontend = Frontend(modules, watched)
        function = with_constants(_checked(frontend, request), request.constants)
        function = finish(optimize(function, frontend) if optimized else function, optimized)
        writer = FunctionWriter()
        code = compile(writer.function(function), "<dml>", "exec")
        links = {name: (link.sort, link.detail) for link, name in writer.links.items()}
        return Unit(code, links, tuple(map(_site, writer.sites)), modules.files.consulted.copy(), watched.seen)

    return on_large_stack(work)


def listing(modules: Modules, file: str, arguments: Mapping[str, Scalar], optimized: bool, as_python: bool) -> str:
    """A script and the user's functions that it calls, as the Python that runs or as optimized DML."""

    def work() -> str:
        frontend = Frontend(modules, arguments)
        main = _checked(frontend, Request(file))
        parts = []
        for function in [main, *map(frontend.function, frontend.functions_called(main))]:
            function = optimize(function, frontend) if optimized else function
            if as_python:
                parts.append(ast.unparse(FunctionWriter(comments=True).function(finish(function, optimized))) + "\n")
            else:
                parts.append(function_text(function))
        return "\n".join(parts)

    return on_large_stack(work)

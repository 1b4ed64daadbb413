"""A program: one snapshot of DML files, whose functions are compiled, or fetched from the cache, when first called."""

import marshal
import threading
from collections.abc import Mapping, Sequence

from pydml.builtins.control import taken
from pydml.execution.depth import deep_recursion
from pydml.execution.linking import Compiled, Hooks, link
from pydml.execution.tracebacks import guarded
from pydml.execution.units import Request, Unit
from pydml.modules.files import TEXT_NAME, Files
from pydml.modules.resolver import FunctionName, Modules
from pydml.resources import package_fingerprint
from pydml.runtime import cache
from pydml.runtime.casts import conform
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.signatures import REQUIRED, Signature
from pydml.runtime.values import LIST, Scalar, Value, is_scalar, kind_of

ORIGIN = "__origin__"  # among the globals of compiled code: its program and its unit


class Program:
    def __init__(
        self,
        main: str = TEXT_NAME,
        text: str | None = None,
        arguments: Mapping[str, Scalar] | None = None,
        optimized: bool = True,
        hooks: Hooks | None = None,
    ) -> None:
        self.main = main
        self.modules = Modules(Files(text))
        self.arguments = dict(arguments or {})
        self.optimized = optimized
        self._hooks = hooks or Hooks()
        self._compiled: dict[Request, Compiled] = {}
        self._found: dict[tuple[str, str], Function] = {}
        self._lock = threading.RLock()

    def run(self, inputs: Mapping[str, Value] | None = None, outputs: Sequence[str] = ()) -> tuple[Value, ...]:
        """Runs the main script. An output that it leaves unset comes back as control.Unassigned."""
        inputs = inputs or {}
        request = Request(self.main, None, tuple((name, kind_of(x)) for name, x in inputs.items()), tuple(outputs))
        with deep_recursion:
            return guarded(lambda: self.compiled(request)(*inputs.values()))

    def compiled(self, request: Request) -> Compiled:
        if request not in self._compiled:
            with self._lock:
                name = (request.function or "").removeprefix("m_" if "builtin" in request.file else "")
                self._compiled.setdefault(request, self.linked(self._unit(request), name))
        return self._compiled[request]

    def linked(self, unit: Unit, name: str) -> Compiled:
        compiled = link(unit, name, self._hooks, self.compiled, lambda file: FileScope(self, file))
        compiled.__globals__[ORIGIN] = self, unit
        return compiled

    def _unit(self, request: Request) -> Unit:
        files = self.modules.files
        identity = (package_fingerprint(), files.roots, tuple(request), files.fact(request.file), self.optimized)
        key = cache.digest("unit", *identity)
        if (stored := cache.load(key)) is not None:
            unit = Unit(*marshal.loads(stored))
            same_arguments = all(repr(self.arguments.get(name)) == seen for name, seen in unit.arguments.items())
            if same_arguments and files.agree_with(unit.facts):
                return unit
        from pydml.codegen.compiler import compile_unit

        unit = compile_unit(self.modules, request, self.arguments, self.optimized)
        cache.store(key, marshal.dumps(tuple(unit)))
        return unit

    def function_named(self, name: str, file: str) -> Function:
        """What a string means to eval in `file`."""
        if (name, file) not in self._found:
            with self._lock:
                self._found[name, file] = Function(self, self._search(name, file))
        return self._found[name, file]

    def _search(self, name: str, file: str) -> dict[str, FunctionName]:
        modules = self.modules
        place, _, bare = name.rpartition("::")
        if place.endswith(".dml"):
            return {"m": modules.member(modules.find(place, file), bare)}
        if place not in ("", ".defaultNS", ".builtinNS"):
            return {
                "m": modules.member(
                    modules.namespace(file if place in modules.outline(file).imports else self.main, place), bare
                )
            }
        nearest = [self.main, file] if place or modules.files.in_library(file) else [file, self.main]
        for candidate in nearest:
            if modules.files.exists(candidate) and bare in modules.outline(candidate).functions:
                return {"m": FunctionName(candidate, bare)}
        if entries := modules.library_builtin(bare):
            return entries
        for candidate, outline in modules.outlines.items():  # in SystemDS, the library's helpers share one namespace
            if bare in outline.functions and modules.files.in_library(candidate) and "builtin" in candidate:
                return {"m": FunctionName(candidate, bare)}
        raise DMLError(
            f"there is no DML function called {bare}", hint=did_you_mean(bare, modules.outline(file).functions)
        )


class Function:
    """A DML function, for callers that are not compiled DML. A library builtin may have a second form for scalars."""

    def __init__(self, program: Program, entries: Mapping[str, FunctionName]) -> None:
        self._program = program
        self.name = entries.get("m") or next(iter(entries.values()))
        self._for_scalars = Function(program, {"m": entries["s"]}) if "s" in entries and "m" in entries else None
        self.signature: Signature = program.modules.signature(self.name)
        if "builtin" in self.name.file and self.name.name[:2] in ("m_", "s_", "f_"):
            self.signature = self.signature._replace(name=self.name.name[2:])
        self.parameter_names = tuple(parameter.name for parameter in self.signature.parameters)
        self.result_names = tuple(result.name for result in self.signature.results)
        self.takes_one_list = [parameter.kind for parameter in self.signature.parameters] == [LIST]
        self._kinds = [parameter.kind for parameter in self.signature.parameters]
        self._compiled: Compiled | None = None

    def invoke(self, positional: Sequence[Value], named: Mapping[str, Value]) -> tuple[Value, ...]:
        if self._for_scalars and is_scalar([*positional, *named.values(), None][0]):
            return self._for_scalars.invoke(positional, named)
        if named or list(map(kind_of, positional)) != self._kinds:
            signature = self.signature
            positional = [
                p.default
                if arg is REQUIRED
                else arg
                if kind_of(arg) & p.kind
                else conform(arg, p.kind, signature.role(p))
                for p, arg in zip(signature.parameters, signature.bind(positional, named)[0], strict=True)
            ]
        if self._compiled is None:
            self._compiled = self._program.compiled(Request(*self.name))
        if self._compiled.calls_others:  # type: ignore[attr-defined]
            with deep_recursion:
                return taken(self._compiled(*positional), len(self.result_names))
        return taken(self._compiled(*positional), len(self.result_names))


class FileScope:
    def __init__(self, program: Program, file: str) -> None:
        self._program = program
        self._file = file

    def function(self, name: str) -> Function:
        return self._program.function_named(name, self._file)

"""pydml from Python: call, load and run."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from pydml.api.functions import Module, NativeFunction, PythonFunction, dml_function
from pydml.api.values import Exporter, to_dml
from pydml.builtins.control import taken
from pydml.modules.files import TEXT_NAME
from pydml.program import FileScope, Program
from pydml.runtime.errors import DMLError
from pydml.runtime.session import Session, active_session
from pydml.runtime.values import is_scalar

T = TypeVar("T")
Path = str | os.PathLike[str]

MOST_PROGRAMS_KEPT = 64
_BUNDLED_FOLDERS = ("nn/layers", "nn/optim", "nn", "nn/networks")

_kept: dict[Hashable, tuple[Program, Any]] = {}
_keeping = threading.Lock()


def _reused(key: Hashable, build: Callable[[], tuple[Program, T]]) -> T:
    """What `build` gave last time, unless a file or the search path has changed since."""
    key = key, os.environ.get("PYDML_PATH"), os.environ.get("SYSTEMDS_ROOT")
    entry = _kept.get(key)
    if entry is None or not entry[0].modules.files.unchanged():
        entry = build()
        with _keeping:
            _kept[key] = entry
            if len(_kept) > MOST_PROGRAMS_KEPT:
                del _kept[next(iter(_kept))]
    return entry[1]  # type: ignore[no-any-return]


def _open(source: Path, **options: Any) -> Program:
    program = Program(**options)
    program.main = program.modules.find(os.fspath(source))
    return program


def _bundled(stem: str) -> Program:
    for folder in _BUNDLED_FOLDERS:
        try:
            return _open(f"{folder}/{stem}.dml")
        except DMLError as error:
            if folder == _BUNDLED_FOLDERS[0]:
                hint = error.hint
    raise DMLError(f"there is no layer or optimizer called {stem}", hint=hint)


def _find_function(name: str, source: Path | None) -> tuple[Program, PythonFunction]:
    from pydml.builtins.registry import all_builtins

    if source is None and "::" in name:
        stem, _, name = name.rpartition("::")
        program = _open(stem) if stem.endswith(".dml") else _bundled(stem)
        program.modules.member(program.main, name)
    elif source is not None:
        program = _open(source)
        if "::" not in name:
            program.modules.member(program.main, name)
    else:
        program = Program(text="")
        if record := all_builtins().get(name):
            native = NativeFunction(
                record.function, record.signature._replace(name=name), FileScope(program, TEXT_NAME)
            )
            return program, PythonFunction(native, record.function.__doc__)
        if not program.modules.library_builtin(name):
            from pydml.analysis.suggestions import unknown_function

            error = unknown_function(name, ())
            error.hint = error.hint or 'say which file it is in with source="file.dml"'
            raise error
    return program, dml_function(program, name)


def call(name: str, /, *args: Any, source: Path | None = None, **kwargs: Any) -> Any:
    """Calls a function of the file `source`, a layer or optimizer such as "dropout::forward", or any builtin.

    One result comes back bare, and several as a named tuple.
    """
    return _reused(("call", name, source), lambda: _find_function(name, source))(*args, **kwargs)


def load(source: Path) -> Module:
    """The functions of a DML file, as attributes. The file is looked for as source() would."""
    return Module(_open(source))


def run(
    script: Path | None = None,
    *,
    text: str | None = None,
    inputs: Mapping[str, Any] | None = None,
    outputs: Iterable[str] = (),
    args: Mapping[Any, Any] | Iterable[Any] = (),
    seed: int | None = None,
    threads: int | None = None,
    optimize: bool = True,
) -> dict[str, Any]:
    """Runs a script, given as a file or as `text`, and returns the variables named in `outputs`.

    `inputs` are variables that it starts with. `args` are its $name arguments, or as a list its $1, $2 ...
    `seed` makes unseeded random draws repeatable.
    """
    if (script is None) == (text is None):
        raise TypeError("run() takes either a script's path or text=")
    if threads is not None and threads < 1:
        raise ValueError("threads must be at least 1")
    names = [outputs] if isinstance(outputs, str) else list(dict.fromkeys(outputs))
    pairs = args.items() if isinstance(args, Mapping) else enumerate(args, 1)
    arguments = {str(name).removeprefix("$"): to_dml(value, f"the argument ${name}") for name, value in pairs}
    for name, value in arguments.items():
        if not is_scalar(value):
            raise DMLError(f"the argument ${name} must be a scalar", hint="pass matrices, frames and lists as inputs=")
    values = {name: to_dml(value, f"the input {name}") for name, value in (inputs or {}).items()}
    for name in (*values, *names):
        if not (name.isascii() and name.isidentifier() and name[0] != "_"):
            raise DMLError(f"{name!r} cannot be the name of a DML variable")

    def build() -> tuple[Program, Program]:
        options: dict[str, Any] = {"arguments": arguments, "optimized": optimize}
        program = Program(text=text, **options) if script is None else _open(script, **options)
        return program, program

    program = _reused(("run", script, text, repr(arguments), optimize), build)
    token = active_session.set(Session(seed=seed, threads=threads))
    try:
        results = taken(program.run(values, names), len(names))
    finally:
        active_session.reset(token)
    return dict(zip(names, map(Exporter(list(values.values())).export, results), strict=True))

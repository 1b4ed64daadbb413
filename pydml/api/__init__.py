"""pydml from Python: call, load, run and capture."""

import io
import operator
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from pydml.api.clusters import Placement
from pydml.api.functions import Module, python_function
from pydml.api.lookup import Path, find_function, open_file
from pydml.api.values import Exporter, check_variable_name, explain_conversions, to_dml
from pydml.builtins.control import taken
from pydml.execution.linking import Hooks
from pydml.program import Program
from pydml.runtime.errors import DMLError
from pydml.runtime.session import Session, active_session, current_session
from pydml.runtime.values import Scalar, is_scalar

MOST_PROGRAMS_KEPT = 64

_kept: dict[tuple[object, ...], tuple[Program, Any]] = {}
_keeping = threading.Lock()


def _reused[T](key: tuple[object, ...], build: Callable[[], tuple[Program, T]]) -> T:
    """What `build` gave last time, unless a file or the search path has changed since."""
    key = key, os.environ.get("PYDML_PATH"), os.environ.get("SYSTEMDS_ROOT")
    entry = _kept.get(key)
    if entry is None or not entry[0].modules.files.unchanged():
        entry = build()
        with _keeping:
            _kept[key] = entry
            if len(_kept) > MOST_PROGRAMS_KEPT:
                del _kept[next(iter(_kept))]
    return entry[1]


@contextmanager
def _in_session(session: Session) -> Iterator[None]:
    token = active_session.set(session)
    try:
        yield
    finally:
        active_session.reset(token)


def call(name: str, /, *args: Any, source: Path | None = None, **kwargs: Any) -> Any:
    """Calls a function of the file `source`, a layer or optimizer such as "dropout::forward", or any builtin.

    One result comes back bare, and several as a named tuple.
    """
    if not isinstance(name, str):
        raise TypeError(f'call() takes the name of a function first, such as "rowSums", not {type(name).__name__}')
    cluster = os.environ.get("PYDML_CLUSTER") or None

    def build() -> tuple[Program, Callable[..., Any]]:
        found = find_function(name, source)
        return found.program, python_function(found, Placement(cluster), partial(find_function, name, source))

    return _reused(("call", name, source, cluster), build)(*args, **kwargs)


def load(source: Path, *, cluster: Any = None, memory_budget: int | str | None = None) -> Module:
    """The functions of a DML file, as attributes. The file is looked for as source() would.

    With a `cluster` (a Dask Client, an address or "local"), matrices larger than `memory_budget` are distributed.
    """
    return Module(source, Placement(cluster, memory_budget).or_environment())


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
    cluster: Any = None,
    memory_budget: int | str | None = None,
) -> dict[str, Any]:
    """Runs a script, given as a file or as `text`, and returns the variables named in `outputs`.

    `inputs` are variables that it starts with. `args` are its $name arguments, or as a list its $1, $2 ...
    `seed` makes unseeded random draws repeatable. `cluster` and `memory_budget` are as for load().
    """
    _check_script(script, text)
    if not isinstance(inputs, Mapping | None):
        raise TypeError('inputs= takes a dict of variables, such as {"X": X}')
    if threads is not None and (threads := operator.index(threads)) < 1:
        raise ValueError("threads must be at least 1")
    given = dict(inputs or {})
    names = [outputs] if isinstance(outputs, str) else list(dict.fromkeys(outputs))
    for name in (*given, *names):
        check_variable_name(name)
    arguments = _script_arguments(args)
    session = Session(current_session().write, None if seed is None else int(seed), threads)

    def opened(hooks: Hooks | None = None) -> Program:
        options: dict[str, Any] = {"arguments": arguments, "optimized": optimize, "hooks": hooks}
        return Program(text=text, **options) if script is None else open_file(script, **options)

    def execute(program: Program, backend: Any = None) -> dict[str, Any]:
        values = {name: to_dml(value, f"the input {name}", backend) for name, value in given.items()}
        exporter = Exporter(values.values(), backend)
        if backend:
            values = {name: backend.place(value) for name, value in values.items()}
        try:
            with _in_session(session):
                results = taken(program.run(values, names), len(names))
        except DMLError as error:
            explain_conversions(error, values.values())
            raise
        return dict(zip(names, map(exporter.export, results), strict=True))

    placement = Placement(cluster, memory_budget).or_environment().given(given.values())
    if placement.cluster is not None:
        with placement.connect(threads) as backend:
            return execute(opened(backend.hooks), backend)
    return execute(_reused(("run", script, text, repr(arguments), optimize), lambda: (program := opened(), program)))


def _check_script(script: Path | None, text: str | None) -> None:
    if (script is None) == (text is None):
        raise TypeError("run() takes either a script's path or text=")
    if not isinstance(text, str | None):
        raise TypeError(f"text= takes DML as a string, not {type(text).__name__}")
    looks_like_code = isinstance(script, str) and not script.endswith(".dml") and not {*"=(\n"}.isdisjoint(script)
    if looks_like_code and not os.path.exists(script or ""):
        raise DMLError("the first argument of run() is the path of a file", hint="pass DML itself as text=")


def _script_arguments(args: Mapping[Any, Any] | Iterable[Any]) -> dict[str, Scalar]:
    if isinstance(args, str) or not isinstance(args, Iterable):
        raise TypeError("args= takes a dict for $name arguments, or a list for $1, $2 ...")
    pairs = args.items() if isinstance(args, Mapping) else enumerate(args, 1)
    arguments = {str(name).removeprefix("$"): to_dml(value, f"the argument ${name}") for name, value in pairs}
    for name, value in arguments.items():
        if not is_scalar(value):
            raise DMLError(f"the argument ${name} must be a scalar", hint="pass matrices, frames and lists as inputs=")
    return arguments


@contextmanager
def capture() -> Iterator[io.StringIO]:
    """Collects what DML prints in this thread, and leaves sys.stdout and other threads alone."""
    printed = io.StringIO()
    with _in_session(Session(printed.write)):
        yield printed

"""parfor with a cluster. With mode=REMOTE_SPARK, each chunk of iterations is a task.

The local parfor still forms the chunks and orders their output, seeds and sums, so a program shows the same either way.
"""

import copy
import marshal
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import CellType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from pydml import program as programs
from pydml.builtins.control import writable
from pydml.distributed.blocked import Blocked
from pydml.distributed.cluster import Cluster, same
from pydml.distributed.dispatch import stays_local
from pydml.execution import parallel
from pydml.execution.depth import deep_recursion
from pydml.execution.tracebacks import FUNCTION_NAME, located
from pydml.execution.units import Unit
from pydml.modules.resolver import Modules
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import is_dense
from pydml.runtime.session import Session, active_session, current_session
from pydml.runtime.values import DMLList, Value


class _Body(NamedTuple):
    """The function that runs iterations, in a form that another process can link."""

    main: str
    arguments: dict[str, Any]
    optimized: bool
    files: bytes
    name: str
    unit_and_code: bytes
    variables: bytes
    written: tuple[str, ...]

    def linked(self, variables: dict[str, Value]) -> tuple[Any, dict[str, CellType]]:
        program = programs.Program(self.main, None, self.arguments, self.optimized)
        program.modules = Modules(pickle.loads(self.files))
        unit, code = marshal.loads(self.unit_and_code)
        names = program.linked(Unit(*unit), self.name).__globals__
        cells = {name: CellType(variables[name]) if name in variables else CellType() for name in code.co_freevars}
        return FunctionType(code, names, closure=tuple(cells.values())), cells


def _changes(before: Value, after: Value) -> tuple[Any, Any]:
    """The places that were written, and what they now hold."""
    if type(before) is DMLList:
        places = [at for at, entry in enumerate(after) if entry is not before[at]]
        return places, [after[at] for at in places]
    changed = np.nonzero(before.view(np.int64) != after.view(np.int64))
    return changed, after[changed]


def _merge(cell: CellType, places: Any, values: Any) -> None:
    target = cell.cell_contents
    if type(target) is not DMLList:
        target[places] = values
        return
    entries = list(target)
    for at, value in zip(places, values, strict=True):
        entries[at] = value
    cell.cell_contents = DMLList(entries)


def _run_chunk(bodies: list[_Body], session: Session, values: Sequence[Any], zeros: tuple[Value, ...]) -> Any:
    """What the iterations printed, and then their error, or else their sums and their changes to each variable."""
    body = bodies[0]
    before = pickle.loads(body.variables)
    iterate, cells = body.linked(before | {name: writable(before[name], False) for name in body.written})
    printed: list[str] = []
    session = copy.copy(session)
    session.write = printed.append
    token = active_session.set(session)
    try:
        with deep_recursion:
            sums = iterate(values, *copy.deepcopy(zeros))
    except Exception as failure:
        return "".join(printed), located(failure).with_traceback(None)
    finally:
        active_session.reset(token)
    return "".join(printed), (sums, {name: _changes(before[name], cells[name].cell_contents) for name in body.written})


class _WideSession(Session):
    """A session with a thread to wait on each of the cluster's."""

    def __init__(self, outer: Session, threads: int) -> None:
        super().__init__(outer.write, 0 if outer.is_seeded else None, threads)
        self._outer = outer

    def next_seed(self) -> int:
        return self._outer.next_seed()


def _can_travel(cluster: Cluster, value: Value) -> bool:
    if type(value) is DMLList:
        return all(_can_travel(cluster, entry) for entry in value)
    return type(value) is not Blocked or cluster.can_collect(value)


def _on_workers(cluster: Cluster, iterate: Any, written: tuple[Value, ...]) -> Callable[..., Any] | None:
    """A function that has a worker run a chunk, or None if the variables cannot go there and back."""
    cells = dict(zip(iterate.__code__.co_freevars, iterate.__closure__ or (), strict=True))
    variables = {}
    for name, cell in cells.items():
        with suppress(ValueError):  # it has no value yet
            variables[name] = cell.cell_contents
    mergeable = all(is_dense(value) or (type(value) is DMLList and not value.names) for value in written)
    if not mergeable or not all(_can_travel(cluster, value) for value in variables.values()):
        return None
    program, unit = iterate.__globals__[programs.ORIGIN]
    body = _Body(
        program.main,
        program.arguments,
        program.optimized,
        pickle.dumps(program.modules.files),
        iterate.__globals__[FUNCTION_NAME],
        marshal.dumps((tuple(unit), iterate.__code__)),
        pickle.dumps({name: cluster.localized(value, "parfor") for name, value in variables.items()}, protocol=5),
        tuple(name for name, value in variables.items() if any(value is target for target in written)),
    )
    (sent,) = cluster.map(same, [[body]])

    def remotely(chunks: Sequence[Sequence[Any]], *zeros: Value) -> Any:
        session = copy.copy(current_session())
        write, session.write = session.write, len
        ((printed, outcome),) = cluster.ask(_run_chunk, [sent], [session], chunks, [zeros])
        write(printed)
        if isinstance(outcome, DMLError):
            raise outcome
        with parallel.writing:
            for name, change in outcome[1].items():
                _merge(cells[name], *change)
        return outcome[0]

    return remotely


def run_parfor(
    cluster: Cluster,
    iterate: Any,
    values: Sequence[Any],
    written: tuple[Value, ...],
    sums: tuple[Value, ...],
    remote: bool = False,
) -> tuple[Value, ...]:
    """Where the iterations run in this process, their operations on blocked matrices still go to the workers."""

    def local(results: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(cluster.localized(value, "+= in a parfor") for value in results)

    remotely = _on_workers(cluster, iterate, written) if remote and values and not stays_local.get() else None
    if remotely is None:
        return parallel.run_parfor(lambda *args: local(iterate(*args)), values, written, local(sums), False)
    # Each chunk is passed as one value, so that it is not cut into stretches, each with a round trip.
    chunks = parallel.chunks_of(values, bool(sums))
    token = active_session.set(_WideSession(current_session(), 2 * cluster.limits.threads))
    try:
        return parallel.run_parfor(remotely, chunks, written, local(sums), False)
    finally:
        active_session.reset(token)

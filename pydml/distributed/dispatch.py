"""Choosing, for each call of a builtin, between an executor on the workers and the local function."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, NoReturn

from pydml.builtins.registry import record_of
from pydml.distributed.blocked import Blocked, stand_in
from pydml.distributed.cluster import Cluster
from pydml.runtime.values import Value

# Set while a local builtin, such as paramserv, calls DML functions: it must get local matrices back.
stays_local: ContextVar[bool] = ContextVar("stays_local", default=False)


class Executor(NamedTuple):
    """run(cluster, function, *arguments) gives the result, or NotImplemented to have the operands collected."""

    run: Callable[..., Any]
    also: Callable[..., bool] | None  # also(cluster, *arguments): whether it is wanted with no blocked operand


_executors: dict[Any, Executor] = {}


def executor[F: Callable[..., Any]](*operations: Any, also: Callable[..., bool] | None = None) -> Callable[[F], F]:
    """Declares how to distribute some builtins, or all that have a Pattern and no executor of their own."""

    def declare(run: F) -> F:
        _executors.update(dict.fromkeys(operations, Executor(run, also)))
        return run

    return declare


def always(*_: Any, **__: Any) -> bool:
    return True


def apply(cluster: Cluster, function: Any, /, *args: Value, **named: Value) -> Value:
    """function(*args, **named), for matrices of either sort."""
    if stays_local.get():
        return function(*args, **named)
    chosen = _executors.get(function) or _executors.get(record_of(function).pattern)
    if chosen:
        if chosen.also is not always:
            args = cluster.collected_if_small(args)
        if Blocked in map(type, args) or (chosen.also and chosen.also(cluster, *args, **named)):
            result = chosen.run(cluster, function, *args, **named)
            if result is not NotImplemented:
                return cluster.placed(result) if type(result) is Blocked else result
    return cluster.placed(locally(cluster, function, *args, **named))


def locally(cluster: Cluster, function: Any, /, *args: Value, **named: Value) -> Value:
    record = record_of(function)
    fetch = partial(cluster.localized, operation=record.name)
    args, named = tuple(map(fetch, args)), {name: fetch(value) for name, value in named.items()}
    token = stays_local.set(True)
    try:
        return function(*args, **named)
    finally:
        stays_local.reset(token)


def refuse(function: Any, *args: Value) -> NoReturn:
    """For arguments that are known to be wrong: the local function says why, in its own words."""
    function(*[stand_in(value.shape) if type(value) is Blocked else value for value in args])
    raise AssertionError(f"{function.__name__} accepts arguments that its executor does not")

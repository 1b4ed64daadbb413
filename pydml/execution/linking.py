"""Makes a compiled unit into a Python function, by giving its global names their meanings."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from pydml.execution.tracebacks import FUNCTION_NAME, SITES
from pydml.execution.units import Request, Unit
from pydml.runtime.scope import Scope

type Compiled = Callable[..., tuple[Any, ...]]


class Hooks:
    """A subclass can stand between compiled code and what it calls: to time that, say, or to distribute it."""

    def operation(self, function: Any) -> Any:
        return function

    def region(self, description: Any) -> Any:
        from pydml.execution.regions import region_for

        return region_for(description)

    def loop(self, description: Any, sites: tuple[int, ...]) -> Any:
        from pydml.execution.hot_loops import HotLoop

        return HotLoop(description, sites)

    def outer_loop(self, values: Iterable[Any]) -> Iterable[Any]:
        """Given the values of each counted loop that is in no other loop of its function."""
        return values


def find_object(module: str, name: str) -> Any:
    return getattr(import_module(module), name)


def link(
    unit: Unit, name: str, hooks: Hooks, function: Callable[[Request], Compiled], scope: Callable[[str], Scope]
) -> Compiled:
    names: dict[str, Any] = {SITES: unit.sites, FUNCTION_NAME: name}

    def on_first_call(global_name: str, callee: Request) -> Compiled:
        def load_and_call(*args: Any) -> tuple[Any, ...]:
            names[global_name] = loaded = function(callee)
            return loaded(*args)

        return load_and_call

    for global_name, (sort, detail) in unit.links.items():
        match sort:
            case "object":
                names[global_name] = hooks.operation(find_object(*detail))
            case "on numbers":
                names[global_name] = find_object(*detail).on_numbers
            case "function":
                names[global_name] = on_first_call(global_name, Request(*detail))
            case "scope":
                names[global_name] = scope(detail)
            case "region":
                names[global_name] = hooks.region(detail)
            case "loop":
                names[global_name] = hooks.loop(*detail)
            case "outer loop":
                names[global_name] = hooks.outer_loop
    defined: dict[str, Any] = {}
    exec(unit.code, names, defined)
    compiled = defined.popitem()[1]
    compiled.calls_others = any(sort in ("function", "scope") for sort, _ in unit.links.values())
    return compiled

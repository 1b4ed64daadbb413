"""Errors for names that mean nothing, with what the writer probably meant."""

from collections.abc import Iterable

from pydml.builtins.registry import all_builtins
from pydml.modules.library import BUILTIN_NAMES
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.syntax.habits import FUNCTION_HINTS, VARIABLE_HINTS

# These exist in SystemDS and have no counterpart here.
_UNSUPPORTED = {
    "tensor": "keep the data in a matrix with one example to a row",
    "lineage": "it shows SystemDS's own instructions",
    "autoDiff": "it replays SystemDS's lineage traces; write the backward pass in DML",
    "sql": "export the query's result to a CSV or Parquet file, and read() that",
}


def unknown_variable(name: str, visible: Iterable[str], globals_: Iterable[str] = ()) -> DMLError:
    hint = VARIABLE_HINTS.get(name) or did_you_mean(name, (known for known in visible if "." not in known))
    if name in globals_:
        hint = f"a function sees only its own parameters and variables: pass {name} as an argument"
    elif hint is None and name in all_builtins():
        hint = f"there is a function of that name, which is called with parentheses: {name}(...)"
    return DMLError(f"the variable {name} is not defined", hint=hint)


def unknown_function(name: str, defined: Iterable[str]) -> DMLError:
    if name in _UNSUPPORTED:
        return DMLError(f"{name}() is not supported", hint=_UNSUPPORTED[name])
    known = [*defined, *all_builtins(), *BUILTIN_NAMES]
    return DMLError(f"there is no function called {name}", hint=FUNCTION_HINTS.get(name) or did_you_mean(name, known))

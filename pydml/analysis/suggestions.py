"""Errors for names that mean nothing, with what the writer probably meant."""

from __future__ import annotations

from collections.abc import Iterable

from pydml.builtins.registry import all_builtins
from pydml.modules.library import BUILTIN_NAMES
from pydml.runtime.errors import DMLError, did_you_mean

_VARIABLE_HABITS = {
    **dict.fromkeys(["True", "true", "T"], "write TRUE"),
    **dict.fromkeys(["False", "false", "F"], "write FALSE"),
    **dict.fromkeys(["NA", "nan", "None", "NULL"], "a missing number is NaN"),
    **dict.fromkeys(["inf", "Infinity"], "write Inf"),
}
_FUNCTION_HABITS = {
    **dict.fromkeys(["paste", "paste0", "cat", "str", "format"], 'join text with +, as in "n is " + n'),
    **dict.fromkeys(["sprintf", "printf"], 'print() takes a format: print("%.2f", x)'),
    **dict.fromkeys(["dim", "shape"], "use nrow(X) and ncol(X)"),
    **dict.fromkeys(["zeros", "ones", "rep", "numeric", "full"], "use matrix(value, rows=..., cols=...)"),
    **dict.fromkeys(["runif", "rnorm", "randn", "random"], 'use rand(rows=..., cols=..., pdf="uniform" or "normal")'),
    **dict.fromkeys(["argmax", "which"], "rowIndexMax(X) gives the column of each row's largest cell"),
    **dict.fromkeys(["range", "arange"], "use seq(from, to), or from:to in a loop"),
    **dict.fromkeys(["dot", "matmul", "crossprod"], "the matrix product is A %*% B"),
    "c": 'write a column as matrix("1 2 3", rows=3, cols=1)',
    "len": "use length(), nrow() or ncol()",
    "transpose": "use t(X)",
    "sort": "use order(target=X, by=1)",
    "eye": "use diag(matrix(1, rows=n, cols=1))",
    "int": "use as.integer()",
    "float": "use as.double()",
    "pow": "write x ^ y",
    "std": "use sd()",
    "library": 'another file is loaded with: source("file.dml") as name',
}
# These exist in SystemDS and have no counterpart here.
UNSUPPORTED = {
    "tensor": "keep the data in a matrix with one example to a row",
    "lineage": "it shows SystemDS's own instructions",
    "autoDiff": "it replays SystemDS's lineage traces; write the backward pass in DML",
    "sql": "export the query's result to a CSV or Parquet file, and read() that",
}


def unknown_variable(name: str, visible: Iterable[str], globals_: Iterable[str] = ()) -> DMLError:
    hint = _VARIABLE_HABITS.get(name) or did_you_mean(name, (known for known in visible if "." not in known))
    if name in globals_:
        hint = f"a function sees only its own parameters and variables: pass {name} as an argument"
    return DMLError(f"the variable {name} is not defined", hint=hint)


def unknown_function(name: str, defined: Iterable[str]) -> DMLError:
    if name in UNSUPPORTED:
        return DMLError(f"{name}() is not supported", hint=UNSUPPORTED[name])
    known = [*defined, *all_builtins(), *BUILTIN_NAMES]
    return DMLError(f"there is no function called {name}", hint=_FUNCTION_HABITS.get(name) or did_you_mean(name, known))

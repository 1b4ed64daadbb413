"""Calling a function whose name is known only when the program runs."""

from pydml.builtins.conversions import as_matrix
from pydml.builtins.registry import Effect, builtin
from pydml.runtime.scope import DMLFunction, Scope
from pydml.runtime.values import DMLList, Matrix, Value


def _results(function: DMLFunction, arguments: tuple[Value, ...], named: dict[str, Value]) -> tuple[Value, ...]:
    """A list that is the only argument holds the arguments, unless a list is all that the function takes."""
    if len(arguments) == 1 and not named and type(arguments[0]) is DMLList and not function.takes_one_list:
        entries = arguments[0]
        if entries.names:
            return function.invoke((), dict(zip(entries.names, entries, strict=True)))
        return function.invoke(tuple(entries), {})
    return function.invoke(arguments, named)


@builtin("eval", effect=Effect.WORLD)
def evaluate(scope: Scope, name: str, /, *arguments: Value, **named: Value) -> Matrix:
    """The first result of the function called `name`, as a matrix. The arguments may come in one list.

    dml> twice = function(double x) return (double y) { y = 2 * x }
    dml> print(as.scalar(eval("twice", 4)))
    8.0
    """
    results = _results(scope.function(name), arguments, named)
    return as_matrix(results[0] if results else DMLList())


@builtin("evalList", effect=Effect.WORLD)
def evaluate_to_list(scope: Scope, name: str, /, *arguments: Value, **named: Value) -> DMLList:
    """All the results of the function called `name`, as a named list."""
    function = scope.function(name)
    return DMLList(_results(function, arguments, named), function.result_names)

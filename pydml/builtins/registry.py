"""The record that the checker, the optimizer, the code generator and the docs all read about a builtin.

    @builtin("trace", "tr", effect=Effect.NONE)
    def trace(X: Matrix, /) -> float:
        '''One line for the reference.

        dml> print(trace(matrix("1 2 3 4", rows=2, cols=2)))
        5.0
        '''

The annotations are the DML types: bool, int, float, str, Scalar, Matrix, Frame, DMLList, Value, None and unions of
them, with tuple[...] for several results. Compiled code converts each argument to its parameter's type first, so the
body checks only values and shapes. A `Scope` first parameter is the calling file, and is not written in DML.
`index_return` is spelled `index.return` in DML, and `lambda_` is `lambda`. An operation with no name is internal.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from pydml.runtime import values
from pydml.runtime.signatures import REQUIRED, Parameter, Signature
from pydml.runtime.values import Kind

_KINDS = {
    "bool": values.BOOLEAN,
    "int": values.INT,
    "float": values.DOUBLE,
    "str": values.STRING,
    "Scalar": values.SCALAR,
    "Matrix": values.MATRIX,
    "Dense": values.MATRIX,
    "Frame": values.FRAME,
    "DMLList": values.LIST,
    "Value": values.ANY,
    "None": values.ABSENT,
    "object": values.ANY | values.ABSENT,
}


class Effect(Enum):
    NONE = auto()  # the result depends on the arguments alone
    RANDOM = auto()  # may draw a seed from the session, so equal calls can differ
    WORLD = auto()  # prints, stops, reads or writes files, tells the time or calls DML functions


class Pattern(Enum):
    """How an operation divides over blocks of rows."""

    OTHER = auto()
    CELLWISE = auto()  # each cell of the result comes from the same cell of each operand, after broadcasting
    ROWWISE = auto()  # each row of the result comes from the same row of the first operand
    AGGREGATE = auto()


def _kind(annotation: str) -> Kind:
    kind = 0
    for name in annotation.split("|"):
        kind |= _KINDS[name.strip()]
    return kind


class Builtin:
    """One operation.

    fresh:    no result ever shares memory with an argument or with anything kept, so it may be updated in place.
    returns:  the kind of the result from the kinds of the arguments, where that says more than the annotation.
    shape:    the shape of the result from the arguments, raising what the operation would. Giving it promises that
              nothing else can go wrong, so a call whose cells are never read is replaced by this check.
    formula:  for a cell-wise or aggregate operation, what generated kernels compute.
    """

    def __init__(
        self,
        function: Any,
        names: tuple[str, ...],
        effect: Effect,
        pattern: Pattern = Pattern.OTHER,
        fresh: bool = False,
        returns: Callable[..., Kind] | None = None,
        shape: Callable[..., tuple[int, int]] | None = None,
        formula: Any = None,
    ) -> None:
        self.function = function
        self.names = names
        self.effect = effect
        self.pattern = pattern
        self.fresh = fresh
        self.returns = returns
        self.shape = shape
        self.formula = formula

    @property
    def name(self) -> str:
        return self.names[0] if self.names else str(self.function.__name__)

    def __repr__(self) -> str:
        return f"<builtin {self.name}>"

    @cached_property
    def signature(self) -> Signature:
        import inspect
        from annotationlib import Format

        declared = inspect.signature(self.function, annotation_format=Format.STRING)
        parameters: list[Parameter] = []
        more = {}
        takes_scope = False
        for p in declared.parameters.values():
            if p.annotation.endswith("Scope"):
                takes_scope = True
                continue
            default = REQUIRED if p.default is p.empty else p.default
            by_position, by_name = p.kind != p.KEYWORD_ONLY, p.kind != p.POSITIONAL_ONLY
            parameter = Parameter(p.name.rstrip("_"), _kind(p.annotation), default, by_position, by_name)
            if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
                more[p.kind.name] = parameter
            else:
                parameters.append(parameter)
        returned = declared.return_annotation.removeprefix("tuple[").removesuffix("]")
        results = () if returned == "None" else tuple(Parameter("", _kind(part)) for part in returned.split(","))
        extras = more.get("VAR_POSITIONAL"), more.get("VAR_KEYWORD")
        return Signature(self.name, tuple(parameters), results, *extras, takes_scope)


_by_name: dict[str, Builtin] = {}
_by_function: dict[Any, Builtin] = {}


def builtin[F: Callable[..., Any]](*names: str, effect: Effect, **properties: Any) -> Callable[[F], F]:
    """Declares a builtin under its DML names, and leaves the Python function as it is. See Builtin for properties."""

    def declare(function: F) -> F:
        record = _by_function[function] = Builtin(function, names, effect, **properties)
        for name in names:
            if _by_name.setdefault(name, record) is not record:
                raise TypeError(f"two builtins are called {name}")
        return function

    return declare


def record_of(function: Any) -> Builtin:
    return _by_function[function]


@cache
def all_builtins() -> dict[str, Builtin]:
    """Every named builtin. A family is declared by being a file of this package."""
    import pkgutil

    package = import_module("pydml.builtins")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"pydml.builtins.{module.name}")
    return _by_name


def all_operations() -> list[Builtin]:
    """The internal ones too."""
    all_builtins()
    return list(_by_function.values())

"""The nodes of the IR. Control flow stays structured, and every operation is a Call of a builtin's Python function.

Expressions are evaluated whole, so calls of DML functions and the lazy sides of ifelse are statements. Left-indexing is
an assignment of `replaced(X, ...)`: updates in place appear only in the last pass. Made-up names contain a dot.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from pydml.builtins.registry import Builtin, Effect, record_of
from pydml.execution.hot_loops import LoopDescription
from pydml.modules.resolver import FunctionName
from pydml.runtime.signatures import Signature
from pydml.runtime.values import ABSENT, ANY, Kind, kind_of
from pydml.syntax.source import Span

UNDEFINED: Kind = ABSENT << 1  # the variable may have no value
type Names = frozenset[str]
NO_NAMES: Names = frozenset()


@dataclass(frozen=True, eq=False)
class Const:
    value: Any
    reads = NO_NAMES
    effect = Effect.NONE

    @property
    def kind(self) -> Kind:
        return kind_of(self.value)


@dataclass(frozen=True, eq=False)
class Var:
    name: str
    at: Span
    kind: Kind = ANY
    effect = Effect.NONE

    @property
    def reads(self) -> Names:
        return frozenset((self.name,))


@dataclass(frozen=True, eq=False)
class Call:
    op: Any
    args: tuple[Expr, ...]
    at: Span
    kind: Kind = ANY
    keywords: tuple[str, ...] = ()  # the names of the last arguments
    label: str | None = None  # the variable that the script put it in

    @property
    def record(self) -> Builtin:
        return record_of(self.op)

    @cached_property
    def reads(self) -> Names:
        return NO_NAMES.union(*[arg.reads for arg in self.args])

    @cached_property
    def effect(self) -> Effect:
        effects = [self.record.effect, *[arg.effect for arg in self.args]]
        return Effect.WORLD if Effect.WORLD in effects else Effect.RANDOM if Effect.RANDOM in effects else Effect.NONE

    def with_args(self, args: list[Expr] | tuple[Expr, ...]) -> Call:
        if all(new is old for new, old in zip(args, self.args, strict=True)):
            return self
        return Call(self.op, tuple(args), self.at, result_kind(self.op, args), self.keywords, self.label)


type Expr = Const | Var | Call
NOTHING = Const(None)


def result_kind(op: Any, args: Any) -> Kind:
    from pydml.builtins.control import conform

    if op is conform:
        kind, wanted = args[0].kind & ~UNDEFINED, args[1].value
        return kind if kind and not kind & ~wanted else wanted
    record = record_of(op)
    if record.returns:
        return record.returns(*[arg.kind & ~UNDEFINED or ANY for arg in args]) or ANY
    return record.signature.results[0].kind if record.signature.results else ABSENT


def call(op: Any, *args: Expr, at: Span, keywords: tuple[str, ...] = ()) -> Call:
    return Call(op, args, at, result_kind(op, args), keywords)


@dataclass(frozen=True, eq=False)
class Assign:
    """There is one target for each result of `value`, or none if it is evaluated for its effect."""

    targets: tuple[str, ...]
    value: Expr
    at: Span
    accumulates: bool = False  # written with +=


@dataclass(frozen=True, eq=False)
class Invoke:
    """A call of a DML function, with every argument in order."""

    targets: tuple[str, ...]
    function: FunctionName
    signature: Signature
    args: tuple[Expr, ...]
    at: Span
    constants: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True, eq=False)
class If:
    test: Expr
    then: Block
    otherwise: Block
    at: Span
    is_ifelse: bool = False  # each side ends by assigning the result, and the test may turn out to be a matrix


class PythonStep(NamedTuple):
    """One operation as a function, for the register machine to fall back on."""

    parameters: tuple[str, ...]
    statement: Assign | Invoke | Fused


class NativeLoop(NamedTuple):
    """A loop as plain data, from which it is run outside Python once it has run for long enough."""

    description: LoopDescription
    inputs: tuple[Var, ...]
    sites: tuple[Span, ...]
    steps: tuple[PythonStep, ...]
    flags: tuple[Expr, ...] = ()  # whether each input may be written in place
    new_flags: tuple[str, ...] = ()  # where that is noted afterwards, for each of its variables


@dataclass(frozen=True, eq=False)
class While:
    setup: Block  # runs before each test
    test: Expr
    body: Block
    at: Span
    native: NativeLoop | None = None


class Sharing(NamedTuple):
    """How the independent iterations of a parfor deliver their results."""

    written: tuple[str, ...]  # each iteration writes its own part
    summed: tuple[str, ...]  # each iteration adds to it


@dataclass(frozen=True, eq=False)
class For:
    variable: str
    values: Expr
    body: Block
    at: Span
    parfor_checks: bool | None = None  # for a parfor, whether dependencies are errors
    remote: bool = False  # a parfor that asks for a cluster's workers
    sharing: Sharing | None = None  # set if it runs in parallel
    native: NativeLoop | None = None

    @property
    def runs_at_least_once(self) -> bool:
        from pydml.builtins.control import counted

        values = self.values
        return isinstance(values, Call) and values.op is counted and values.args[2].kind == ABSENT


@dataclass(frozen=True, eq=False)
class Fused:
    """Cell-wise and aggregate operations that may run as kernels. `body` is what runs when they do not."""

    description: Any
    inputs: tuple[Expr, ...]
    outputs: tuple[Var, ...]
    body: Block
    at: Span
    donors: tuple[tuple[int, Expr], ...] = ()  # inputs that die here, and whether each may be overwritten


type Statement = Assign | Invoke | If | While | For | Fused
type Block = tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class Function:
    """A DML function, or a script, whose parameters and results are then the inputs and outputs that Python names."""

    name: str
    parameters: tuple[tuple[str, Kind], ...]
    results: tuple[str, ...]
    body: Block
    at: Span

    def with_body(self, body: Block | list[Statement]) -> Function:
        return replace(self, body=tuple(body))

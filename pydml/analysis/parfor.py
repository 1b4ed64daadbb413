"""Decides which parfor loops run in parallel.

Iterations that certainly depend on each other are an error, unless the loop says check=0. Those that are certainly
independent run in parallel. Any other loop runs in order, which is always one of its correct schedules.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pydml.analysis.liveness import block_flow, map_live_blocks, with_liveness
from pydml.analysis.subscripts import Extent, Symbols, distance, extent_of, never_meet
from pydml.builtins import conversions, indexing, operators
from pydml.ir.nodes import UNDEFINED, Assign, Block, Call, Const, Expr, For, Function, Names, Sharing, Statement, Var
from pydml.ir.walk import assigned_in, expressions_of, key_of, statements_in, targets_of
from pydml.runtime.errors import DMLError
from pydml.runtime.values import ABSENT, MATRIX

_WHOLE = Extent({}, {(): 1}, {("the size",): 1})


class Access(NamedTuple):
    writes: bool
    extents: tuple[Extent | None, Extent | None]
    written_as: object  # its subscripts, for comparing as text
    varies: bool
    node: Call | Var


def plan_parallel_loops(function: Function, report: Callable[[DMLError], None]) -> Function:
    def visit(block: Block, live: Names) -> list[Statement]:
        result = []
        for statement, after in with_liveness(block, live):
            statement = map_live_blocks(statement, after, visit)
            if isinstance(statement, For) and statement.parfor_checks is not None:
                statement = replace(statement, sharing=_Loop(statement, report).sharing(after))
            result.append(statement)
        return result

    if all(getattr(statement, "parfor_checks", None) is None for statement in statements_in(function.body)):
        return function
    return function.with_body(visit(function.body, frozenset(function.results)))


class _Loop:
    def __init__(self, loop: For, report: Callable[[DMLError], None]) -> None:
        self._loop = loop
        self._report = report
        self._statements = list(statements_in(loop.body))
        self._assigned = assigned_in(loop.body)
        bounds = [getattr(arg, "value", None) for arg in getattr(loop.values, "args", ())]
        self._step = bounds[2] if len(bounds) == 3 and type(bounds[2]) is int and bounds[2] else 1
        whole = len(bounds) == 3 and type(bounds[0]) is type(bounds[1]) is int
        self._trips = abs(bounds[1] - bounds[0]) // abs(self._step) + 1 if whole else None  # type: ignore[operator]
        self._carried = (block_flow(loop.body).exposed & self._assigned) - {loop.variable}
        self._accesses: dict[str, list[Access]] = {name: [] for name in self._carried}
        self._find_accesses()

    def sharing(self, live_after: Names) -> Sharing | None:
        summed = [name for name in sorted(self._carried) if self._only_accumulates(name)]
        written = [name for name in sorted(self._carried) if name not in summed]
        independent = [self._has_own_parts(name, name in live_after) for name in written]
        left_behind = (self._assigned | {self._loop.variable}) & live_after - self._carried
        return Sharing(tuple(written), tuple(summed)) if all(independent) and not left_behind else None

    def _find_accesses(self) -> None:
        symbols = Symbols(self._loop.variable, self._assigned | {self._loop.variable})
        if self._loop.variable in self._assigned:
            symbols.known.clear()
        definitions = [name for statement in self._statements for name in targets_of(statement)]
        dependent = {self._loop.variable}
        for statement in self._statements:
            for expression in expressions_of(statement):
                self._note(expression, symbols, dependent)
                if not dependent.isdisjoint(expression.reads):
                    dependent.update(set(targets_of(statement)) - self._carried)
            match statement:
                case Assign((name,), value) if definitions.count(name) == 1 and name not in self._carried:
                    symbols.known[name] = symbols.polynomial(value)

    def _note(self, node: Expr, symbols: Symbols, dependent: set[str]) -> None:
        match node:
            case Var(name) if name in self._carried:
                self._accesses[name].append(Access(False, (_WHOLE, _WHOLE), None, False, node))
            case Call(conversions.nrow | conversions.ncol | conversions.length, (Var(),)):
                pass
            case Call(indexing.index | indexing.replaced, (Var(name), *rest)) if name in self._carried:
                bounds = rest[-4:]
                extents = _extent(symbols, *bounds[:2]), _extent(symbols, *bounds[2:])
                varies = any(not dependent.isdisjoint(bound.reads) for bound in bounds)
                written_as = [key_of(bound) for bound in bounds]
                self._accesses[name].append(Access(node.op is indexing.replaced, extents, written_as, varies, node))
                for arg in rest:
                    self._note(arg, symbols, dependent)
            case Call():
                for arg in node.args:
                    self._note(arg, symbols, dependent)

    def _definitions(self, name: str) -> list[Statement]:
        return [statement for statement in self._statements if name in targets_of(statement)]

    def _only_accumulates(self, name: str) -> bool:
        def adds(statement: Statement) -> bool:
            match statement:
                case Assign(_, Call(operators.add, (Var(kind=kind), _)), accumulates=True):
                    return kind & ~UNDEFINED == MATRIX
            return False

        definitions = self._definitions(name)
        return all(map(adds, definitions)) and len(self._accesses[name]) == len(definitions)

    def _has_own_parts(self, name: str, is_result: bool) -> bool:
        accesses = self._accesses[name]
        writes = [access for access in accesses if access.writes]
        if len(writes) != len(self._definitions(name)):
            # If it has no value before the loop, it is only that we cannot see it being assigned first.
            if accesses and not any(_variable(access).kind & UNDEFINED for access in accesses):
                self._refuse(accesses[0], f"{name} is carried from one iteration to the next")
            return False
        if any(_variable(access).kind & UNDEFINED for access in accesses):
            return False
        unproven = [(w, other) for w in writes for other in accesses if not self._apart(w, other)]
        for write, other in unproven:
            gaps = [distance(a, b, self._step) for a, b in zip(write.extents, other.extents, strict=True)]
            fixed = [extent is not None and not extent.slope for extent in write.extents]
            if other is write and all(fixed) and is_result:
                self._refuse(write, f"every iteration writes the same part of {name}")
                return False
            moving = {gap for gap, still in zip(gaps, fixed, strict=True) if not still}
            if None not in gaps and len(moving) == 1 and 0 < (gap := moving.pop() or 0) < (self._trips or gap + 1):
                self._refuse(
                    other, f"one iteration {'writes' if other.writes else 'reads'} cells of {name} that another writes"
                )
                return False
        promised = not self._loop.parfor_checks
        return all(
            promised and w.varies and (other.writes or other.written_as == w.written_as) for w, other in unproven
        )

    def _apart(self, a: Access, b: Access) -> bool:
        return any(never_meet(x, y, self._step) for x, y in zip(a.extents, b.extents, strict=True))

    def _refuse(self, access: Access, reason: str) -> None:
        if self._loop.parfor_checks and self._trips != 1:
            hint = "use for, or let each iteration write its own cells of a matrix (check=0 turns this check off)"
            self._report(access.node.at.error(f"the iterations of this parfor are not independent: {reason}", hint))


def _variable(access: Access) -> Expr:
    return access.node if isinstance(access.node, Var) else access.node.args[0]


def _extent(symbols: Symbols, first: Expr, last: Expr) -> Extent | None:
    if isinstance(first, Const) and first.kind == ABSENT:
        return _WHOLE
    low = symbols.polynomial(first)
    return extent_of(low, low if last.kind == ABSENT else symbols.polynomial(last))

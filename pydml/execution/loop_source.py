"""The source of the kernel for a loop of scalars and cells, given the kinds that its variables have at this moment.

A variable is an int (`i7`), a double (`f7`), or, if the loop makes it now one and now the other, both with a flag
(`w7`) that says which. A matrix of one cell is a double. An operation that fails stores its operands and returns its
number, and the caller then lets the builtin itself raise the error.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from pydml.builtins import control, indexing
from pydml.builtins.registry import record_of
from pydml.execution.generated import SourceLines
from pydml.execution.linking import find_object
from pydml.runtime.casts import LARGEST_INT
from pydml.runtime.values import BOOLEAN, DOUBLE, INT, MATRIX, Kind, kind_of

EITHER = INT | DOUBLE
INTERRUPTED = -1
FAILURE_SLOTS = 4  # the first slots hold the operands of a failure; variables come after them
TURNS_BETWEEN_POLLS = 1 << 22


class Unsupported(Exception):
    pass


class KernelLoop(NamedTuple):
    body: Any
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    arrays: tuple[str, ...]  # the matrices that it indexes; any other must be one cell
    updated: tuple[str, ...]


class Term(NamedTuple):
    """Expressions for a value as a double, as an int if it may be one, and for whether it is one."""

    kind: Kind
    double: str
    integer: str = "0"
    is_whole: str = "False"


class Failure(NamedTuple):
    site: int
    function: Any
    arguments: tuple[Any, ...]  # a Term's kind for each stored operand, an array's name, or None


def _whole(kind: Kind, integer: str) -> Term:
    return Term(kind, f"float({integer})", integer, "True")


class LoopSource:
    def __init__(self, loop: KernelLoop, forms: dict[str, Any]) -> None:
        """`forms` says of each array whether it has one row, and one column, and gives each other input's kind."""
        self._body, self._outputs, self._arrays = loop.body, loop.outputs, loop.arrays
        self._shapes = forms
        self.kinds: dict[str, Kind] = {name: kind for name, kind in forms.items() if name not in loop.arrays}
        self._inputs = list(self.kinds)
        self.slots = {
            name: slot for slot, name in enumerate(dict.fromkeys([*self._inputs, *self._outputs]), FAILURE_SLOTS)
        }
        self.extra_slot = FAILURE_SLOTS + len(self.slots)  # the range, then each array's sizes and strides
        known = None
        while known != self.kinds:  # an assignment late in the loop can widen a variable that is read early
            known = dict(self.kinds)
            self._write()

    def _write(self) -> None:
        self._lines = lines = SourceLines()
        self._temporaries = count()
        self._numbers = {name: number for number, name in enumerate(self.kinds)}
        self.failures: list[Failure] = []
        for number in range(len(self._arrays)):
            for offset, field in enumerate(("rows", "cols", "down", "along")):
                lines.add(f"{field}{number} = ints[{self.extra_slot + 3 + 4 * number + offset}]")
        for name, kind in self.kinds.items():
            slot = self.slots[name] if name in self._inputs else 0
            self._assign(name, Term(kind, f"doubles[{slot}]", f"ints[{slot}]", f"wholes[{slot}] != 0"))
        lines.add(f"turns = {TURNS_BETWEEN_POLLS}")
        self._statement(self._body)
        for name in self._outputs:
            if name not in self._arrays:
                self._store(self.slots[name], self._variable(name))
        lines.add("return 0")
        self.text = lines.function(["ints", "doubles", "wholes", "poll", *[f"m{n}" for n in range(len(self._arrays))]])

    def _store(self, slot: int, term: Term) -> None:
        self._lines.add(
            f"doubles[{slot}] = {term.double}", f"ints[{slot}] = {term.integer}", f"wholes[{slot}] = {term.is_whole}"
        )

    def _named(self, expression: str) -> str:
        name = f"t{next(self._temporaries)}"
        self._lines.add(f"{name} = {expression}")
        return name

    def _variable(self, name: str) -> Term:
        if name not in self.kinds:
            raise Unsupported
        kind, n = self.kinds[name], self._numbers.setdefault(name, len(self._numbers))
        if kind in (INT, BOOLEAN):
            return _whole(kind, f"i{n}")
        return Term(kind, f"f{n}", f"i{n}", f"w{n}") if kind == EITHER else Term(kind, f"f{n}")

    def _assign(self, name: str, term: Term) -> None:
        self.kinds[name] = kind = self.kinds.get(name, 0) | term.kind
        if name in self._arrays or kind not in (BOOLEAN, INT, DOUBLE, EITHER, MATRIX):
            raise Unsupported
        own = self._variable(name)
        if kind == EITHER:
            self._lines.add(
                f"{own.double}, {own.integer}, {own.is_whole} = {term.double}, {term.integer}, {term.is_whole}"
            )
        else:
            self._lines.add(
                f"{own.integer} = {term.integer}" if kind in (INT, BOOLEAN) else f"{own.double} = {term.double}"
            )

    def _fail_if(self, test: str, site: int, function: Any, *arguments: Any) -> None:
        with self._lines.under(f"if {test}:"):
            for slot, term in enumerate(argument for argument in arguments if isinstance(argument, Term)):
                self._store(slot, term)
            self.failures.append(
                Failure(site, function, tuple(a.kind if isinstance(a, Term) else a for a in arguments))
            )
            self._lines.add(f"return {len(self.failures)}")

    def _poll(self, turns: str) -> None:
        self._lines.add(f"turns -= {turns}")
        with self._lines.under("if turns < 0:"):
            self._lines.add(f"turns = {TURNS_BETWEEN_POLLS}")
            with self._lines.under("if call_address(poll):"):
                self._lines.add(f"return {INTERRUPTED}")

    def _block(self, block: Sequence[Any]) -> None:
        for statement in block:
            self._statement(statement)

    def _statement(self, statement: Any) -> None:
        lines = self._lines
        match statement:
            case ("assign", name, value):
                term = self._expression(value)
                if name:
                    self._assign(name, term)
            case ("write", site, array, value, row, col):
                term = self._expression(value)
                lines.add(f"{self._cell(site, array, row, col)} = {term.double}")
            case ("block", block):
                self._block(block)
            case ("if", test, then, otherwise):
                with lines.under(f"if {self._truth(self._expression(test))}:"):
                    self._block(then)
                with lines.under("else:"):
                    self._block(otherwise)
            case ("while", setup, test, body):
                with lines.under("while True:"):
                    self._poll("1")
                    self._block(setup)
                    with lines.under(f"if not {self._truth(self._expression(test))}:"):
                        lines.add("break")
                    self._block(body)
            case ("resume", variable, body):
                first, step, turns = (f"ints[{self.extra_slot + offset}]" for offset in range(3))
                self._count(variable, first, self._named(step), turns, body)
            case ("for", site, variable, bounds, body):
                self._count(variable, *self._range(site, [self._expression(bound) for bound in bounds]), body)

    def _range(self, site: int, bounds: list[Term]) -> tuple[str, str, str]:
        """The first value, the step and the number of turns."""
        if len(bounds) == 3 and bounds[2].kind != INT:
            raise Unsupported
        wrong = [f"not abs({bound.double}) <= {LARGEST_INT // 2}" for bound in bounds] + [
            f"{b.integer} == 0" for b in bounds[2:]
        ]
        self._fail_if(" or ".join(wrong), site, control.counted, *bounds, *[None] * (3 - len(bounds)))
        first, last = (self._named(self._as_int(bound)) for bound in bounds[:2])
        step = self._named(bounds[2].integer if len(bounds) == 3 else f"select({first} <= {last}, 1, -1)")
        return (
            first,
            step,
            self._named(f"({last} - {first}) // {step} + 1" if len(bounds) == 3 else f"abs({last} - {first}) + 1"),
        )

    def _count(self, variable: str, first: str, step: str, turns: str, body: Sequence[Any]) -> None:
        """Polls between stretches, which leaves the inner loop free of calls."""
        value, left, stretch = self._named(first), self._named(turns), self._named("0")
        with self._lines.under(f"while {left} > 0:"):
            self._lines.add(f"{stretch} = min({left}, {TURNS_BETWEEN_POLLS})", f"{left} -= {stretch}")
            self._poll(stretch)
            with self._lines.under(f"for _ in range({stretch}):"):
                self._assign(variable, _whole(INT, value))
                self._lines.add(f"{value} += {step}")
                self._block(body)

    def _truth(self, term: Term) -> str:
        return f"({term.integer if term.kind in (INT, BOOLEAN) else term.double} != 0)"

    def _as_int(self, term: Term) -> str:
        if term.kind in (INT, BOOLEAN):
            return term.integer
        x = term.double
        clamped = f"select({x} > 0, {LARGEST_INT}, select({x} < 0, {-LARGEST_INT} - 1, 0))"
        truncated = f"select(abs({x}) < {2.0**63}, int({x}), {clamped})"
        return f"select({term.is_whole}, {term.integer}, {truncated})" if term.kind == EITHER else truncated

    def _cell(self, site: int, array: str, row: Any, col: Any) -> str:
        if any(bound is None and not single for bound, single in zip((row, col), self._shapes[array], strict=True)):
            raise Unsupported
        n = self._arrays.index(array)
        terms = [_whole(INT, "1") if bound is None else self._expression(bound) for bound in (row, col)]
        i, j = (self._named(self._as_int(term)) for term in terms)
        outside = f"({i} < 1) | ({i} > rows{n}) | ({j} < 1) | ({j} > cols{n})"
        self._fail_if(outside, site, indexing.cell, array, *terms)
        return f"m{n}[({i} - 1) * down{n} + ({j} - 1) * along{n}]"

    def _expression(self, expression: Any) -> Term:
        match expression:
            case ("constant", float(value)):
                return Term(
                    DOUBLE, {"nan": "np.nan", "inf": "np.inf", "-inf": "(-np.inf)"}.get(repr(value), f"({value!r})")
                )
            case ("constant", value):
                return _whole(kind_of(value), f"({int(value)})")
            case ("variable", name):
                return self._variable(name)
            case ("read", site, array, row, col):
                return Term(MATRIX, self._named(self._cell(site, array, row, col)))
            case ("size", array, which):
                n = self._arrays.index(array)
                return _whole(INT, f"(rows{n} * cols{n})" if which == "length" else f"{which}{n}")
            case ("cast", kind, value):
                return self._cast(kind, self._expression(value))
            case ("choose", *operands):
                return self._choice(*map(self._expression, operands))
        _, site, module, name, *operands = expression
        return self._apply(site, find_object(module, name), [self._expression(operand) for operand in operands])

    def _cast(self, kind: Kind, term: Term) -> Term:
        if term.kind == MATRIX != kind:
            term = Term(DOUBLE, f"({term.double} + 0.0)")
        if not kind or not term.kind & ~kind:
            return term
        if kind == BOOLEAN:
            return _whole(BOOLEAN, self._named(f"int({self._truth(term)})"))
        return (
            _whole(INT, self._named(self._as_int(term))) if kind == INT else Term(kind & (DOUBLE | MATRIX), term.double)
        )

    def _choice(self, test: Term, yes: Term, no: Term) -> Term:
        kind = MATRIX if MATRIX in (test.kind, yes.kind, no.kind) else yes.kind | no.kind
        if kind & BOOLEAN and kind != BOOLEAN:
            raise Unsupported
        double, integer, whole = (
            self._named(f"select({self._truth(test)}, {a}, {b})") for a, b in zip(yes[1:], no[1:], strict=True)
        )
        return Term(kind, double) if kind in (DOUBLE, MATRIX) else Term(kind, double, integer, f"({whole} != 0)")

    def _apply(self, site: int, function: Any, terms: list[Term]) -> Term:
        record = record_of(function)
        formula, kind = record.formula, record.returns(*[term.kind for term in terms])  # type: ignore[misc]
        doubles, integers = [term.double for term in terms], [term.integer for term in terms]
        as_cells = kind == MATRIX and formula.cells and not formula.least_cells  # the two differ in a zero's sign
        on_doubles = (formula.cells if as_cells else formula.for_numbers).format(*doubles)
        if kind == BOOLEAN:
            exact = formula.integer and all(term.kind == INT for term in terms)
            return _whole(BOOLEAN, self._named(f"int({formula.integer.format(*integers) if exact else on_doubles})"))
        if not kind & INT:
            return Term(kind, self._named(f"as_double({on_doubles})"))
        whole = "True" if kind == INT else self._named(" & ".join(f"({term.is_whole})" for term in terms))
        if formula.overflows:
            self._fail_if(f"{whole} and ({formula.overflows.format(*integers)})", site, function, *terms)
        if kind == INT:
            return _whole(INT, self._named(formula.integer.format(*integers)))
        integer = self._named(f"({formula.integer.format(*integers)}) if {whole} else 0")
        return Term(EITHER, self._named(f"select({whole}, float({integer}), {on_doubles})"), integer, whole)

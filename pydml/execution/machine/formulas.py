"""The formulas of all cell-wise builtins, as two functions that pick one by its number."""

from pydml.builtins.cellwise import Formula
from pydml.builtins.choices import REPLACEMENT
from pydml.builtins.operators import POWERS, power_formula
from pydml.builtins.registry import all_operations
from pydml.execution.generated import SourceLines, defined

_DECLARED = [record.formula for record in all_operations() if isinstance(record.formula, Formula)]
_FORMULAS = [*_DECLARED, REPLACEMENT, *map(power_formula, POWERS)]

FOR_NUMBERS = sorted({formula.for_numbers for formula in _FORMULAS})
FOR_CELLS = sorted({formula.cells for formula in _FORMULAS if formula.cells})


def _source_for_numbers() -> str:
    lines = SourceLines()
    for number, formula in enumerate(FOR_NUMBERS):
        with lines.under(f"if number == {number}:"):
            lines.add(f"return as_double({formula.format('a', 'b', 'c')})")
    lines.add("return 0.0")
    return lines.function(["number", "a", "b", "c"])


def _source_for_cells() -> str:
    lines = SourceLines()
    for number, formula in enumerate(FOR_CELLS):
        used = [name for at, name in enumerate("abc") if f"{{{at}}}" in formula]
        with lines.under(f"{'elif' if number else 'if'} number == {number}:"):
            lines.add(f"at{number} = 0")
            with lines.under(f"while at{number} < size:"):
                lines.add(*[f"{name}{number} = {name}[at{number}]" for name in used])
                lines.add(f"out[at{number}] = {formula.format(*[f'{name}{number}' for name in 'abc'])}")
                lines.add(f"at{number} += 1")
    return lines.function(["number", "a", "b", "c", "out", "size"])


SOURCES = _source_for_numbers(), _source_for_cells()
apply_to_numbers, apply_to_cells = map(defined, SOURCES)

"""What a kernel computes for a call, which may depend on its constant arguments."""

from pydml.builtins import choices, operators, selection
from pydml.builtins.cellwise import Formula
from pydml.ir.nodes import Call, Const
from pydml.numerics.reductions import Reduction
from pydml.runtime.values import NUMBER


def formula_of(node: Call) -> Formula | Reduction | None:
    match node:
        case Call(operators.power, (_, Const(int(exponent) | float(exponent)))):
            return operators.power_formula(exponent)
        case Call(selection.replace, (_, old, new)) if not (old.kind | new.kind) & ~NUMBER:
            return choices.REPLACEMENT
    return node.record.formula

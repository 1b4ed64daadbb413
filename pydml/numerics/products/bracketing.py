"""The cheapest order in which to multiply a chain of matrices."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pydml.runtime.matrices import is_dense, suits_sparse
from pydml.runtime.values import Matrix

# Costs are in dense multiplications.
_COST_OF_TERM = (1.0, 8.0, 100.0)  # by the number of sparse operands
_COST_OF_CELL = 6.0


class _Plan(NamedTuple):
    """A run of factors: the cost of its product, that product's size and density, and its two halves."""

    cost: float
    rows: int
    cols: int
    density: float  # 1 if it is stored dense
    parts: Matrix | tuple[_Plan, _Plan]


def _joined(left: _Plan, right: _Plan) -> _Plan:
    rows, inner, cols = left.rows, left.cols, right.cols
    terms_per_cell = inner * left.density * right.density
    sparse_operands = (left.density < 1) + (right.density < 1)
    density = -math.expm1(-terms_per_cell)
    if sparse_operands < 2 or not suits_sparse(rows, cols, density * rows * cols):
        density = 1.0
    cells = rows * inner * left.density + inner * cols * right.density + rows * cols * density
    cost = rows * cols * terms_per_cell * _COST_OF_TERM[sparse_operands] + cells * _COST_OF_CELL
    return _Plan(left.cost + right.cost + cost, rows, cols, density, (left, right))


def multiply_chain(factors: Sequence[Matrix], multiply: Callable[[Matrix, Matrix], Matrix]) -> Matrix:
    count = len(factors)
    best = {
        (at, at + 1): _Plan(0.0, X.shape[0], X.shape[1], 1.0 if is_dense(X) else X.size / max(1, math.prod(X.shape)), X)
        for at, X in enumerate(factors)
    }
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            stop = start + length
            # The last split comes first, so that a tie keeps the order as written.
            plans = (_joined(best[start, split], best[split, stop]) for split in range(stop - 1, start, -1))
            best[start, stop] = min(plans, key=lambda plan: plan.cost)

    def carry_out(plan: _Plan) -> Matrix:
        return multiply(*map(carry_out, plan.parts)) if isinstance(plan.parts, tuple) else plan.parts

    return carry_out(best[0, count])

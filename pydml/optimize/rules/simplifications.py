"""General builtins as the particular operations that the kinds of their arguments select."""

from functools import reduce

from pydml.builtins import aggregates, binding, choices, conversions, indexing, maths, operators, printing, reorganize
from pydml.ir.nodes import Call, Const, Expr, call
from pydml.optimize.rules.declaring import are_matrices, rule, specialisation
from pydml.runtime.values import MATRIX, NUMBER, SCALAR, STRING

_WHOLE = {
    aggregates.sum_of: aggregates.total,
    aggregates.mean: aggregates.average,
    choices.maximum: aggregates.largest,
    choices.minimum: aggregates.smallest,
}
_PAIRWISE = {choices.maximum: choices.larger, choices.minimum: choices.smaller}
_ACROSS = [
    (aggregates.row_sums, aggregates.column_sums),
    (aggregates.row_means, aggregates.column_means),
    (aggregates.row_maxima, aggregates.column_maxima),
    (aggregates.row_minima, aggregates.column_minima),
]
_TRANSPOSED = dict(_ACROSS) | {b: a for a, b in _ACROSS}


@specialisation
def aggregate_of_a_matrix(node: Call) -> Expr | None:
    match node.args:
        case (X,) | (X, Const(None)) if node.op in _WHOLE and are_matrices(X):
            return call(_WHOLE[node.op], X, at=node.at)
    return None


@specialisation
def extreme_of_several(node: Call) -> Expr | None:
    if node.op in _PAIRWISE and len(node.args) > 1 and all(not arg.kind & ~(MATRIX | SCALAR) for arg in node.args):
        return reduce(lambda a, b: call(_PAIRWISE[node.op], a, b, at=node.at), node.args)
    return None


@specialisation
def logarithm(node: Call) -> Expr | None:
    match node:
        case Call(maths.log, (x, Const(None))):
            return call(maths.natural_log, x, at=node.at)
        case Call(maths.log, (x, base)):
            top, bottom = (call(maths.natural_log, arg, at=node.at) for arg in (x, base))
            return call(operators.divide, top, bottom, at=node.at)
    return None


@specialisation
def choice_by_a_matrix(node: Call) -> Expr | None:
    match node:
        case Call(choices.ifelse, (test, _, _)) if are_matrices(test):
            return call(choices.select_cells, *node.args, at=node.at)
    return None


@specialisation
def double_transpose(node: Call) -> Expr | None:
    match node:
        case Call(reorganize.transpose, (Call(reorganize.transpose, (X,)),)) if are_matrices(X):
            return X
    return None


@specialisation
def text_joined_from_the_right(node: Call) -> Expr | None:
    """(s + a) + b copies s. Python can extend s + (a + b) in place, which keeps a loop that builds text linear."""
    match node:
        case Call(operators.add, (Call(operators.add, (s, a)), b)) if s.kind == STRING and s.reads:
            if not (a.kind | b.kind) & ~SCALAR:
                tail = call(
                    operators.add, a if a.kind == STRING else call(printing.text_of, a, at=node.at), b, at=node.at
                )
                return call(operators.add, s, tail, at=node.at)
    return None


@specialisation
def appended_line(node: Call) -> Expr | None:
    match node:
        case Call(binding.cbind, (s, line)) if s.kind == line.kind == STRING:
            return call(operators.add, s, call(operators.add, Const("\n"), line, at=node.at), at=node.at)
    return None


@rule
def aggregate_of_a_transpose(node: Call) -> Expr | None:
    match node:
        case Call(op, (Call(reorganize.transpose, (X,)),)) if are_matrices(X):
            if op in _WHOLE.values():
                return call(op, X, at=node.at)
            if op in _TRANSPOSED:
                return call(reorganize.transpose, call(_TRANSPOSED[op], X, at=node.at), at=node.at)
    return None


@rule
def one_cell(node: Call) -> Expr | None:
    match node:
        case Call(conversions.as_scalar, (Call(indexing.index, (X, row, Const(None), col, Const(None))) as part,)):
            if are_matrices(X) and not (row.kind | col.kind) & ~NUMBER and not isinstance(X, Call):
                return call(indexing.cell, X, row, col, at=part.at)
    return None

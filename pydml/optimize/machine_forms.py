"""The instructions that stand for each builtin on small operands. A builtin that has none is always left to Python."""

from functools import reduce
from typing import Any, NamedTuple

from pydml.builtins import (
    aggregates,
    binding,
    choices,
    columns,
    construction,
    control,
    conversions,
    indexing,
    operators,
    partial_products,
    products,
    random,
    reorganize,
    selection,
)
from pydml.builtins.cellwise import Formula
from pydml.builtins.registry import record_of
from pydml.execution.machine import instructions as code
from pydml.ir.nodes import Call, Const
from pydml.numerics.reductions import IDENTITIES, Axis, Reduction
from pydml.optimize.formulas import formula_of
from pydml.runtime.casts import scalar_target
from pydml.runtime.values import ABSENT, BOOLEAN, DOUBLE, INT, MATRIX, NUMBER, Kind

ANY_SIDE = 1 << 62
_AXES = {Axis.ALL: code.ALL, Axis.ROWS: code.ROWS, Axis.COLUMNS: code.COLUMNS}


class Form(NamedTuple):
    """An instruction. An operand is the position of one of the builtin's, another instruction's result, or absent."""

    operation: int
    operands: tuple[Form | int | None, ...]
    settings: tuple[Any, ...] = ()
    requirements: tuple[Form, ...] = ()


def _requires(operand: int, kinds: Kind, longest_side: int = ANY_SIDE) -> Form:
    return Form(code.REQUIRE, (operand,), (kinds, longest_side))


def _converted(operand: Form | int, kept: Kind, kind: Kind) -> Form:
    return Form(code.CONVERT, (operand,), (kept, kind))


def _product(A: Form | int, B: Form | int, transpose_a: bool = False, transpose_b: bool = False) -> Form:
    return Form(code.MULTIPLY, (A, B), (transpose_a, transpose_b, "matmul"))


def _applied(op: Any, *operands: Form | int, formula: Formula | None = None) -> Form:
    record = record_of(op)
    kinds = [record.returns(*[kind] * len(operands)) & NUMBER for kind in (INT, DOUBLE)]  # type: ignore[misc]
    return Form(code.APPLY, operands, (*kinds, tuple(formula or record.formula)))


def _reduced(reduction: Reduction, X: Form | int) -> Form:
    combine, axis, averages = reduction
    form = Form(code.REDUCE, (X,), (_AXES[axis], averages, IDENTITIES[combine], combine.__name__))
    return _converted(form, 0, DOUBLE) if axis is Axis.ALL else form


_WITHOUT_PATTERN = (_requires(0, ABSENT),)

_SIZES = {conversions.nrow: (True, False), conversions.ncol: (False, True), conversions.length: (True, True)}
_FIXED: dict[Any, Form] = {
    **{op: Form(code.MEASURE, (0,), sides) for op, sides in _SIZES.items()},
    conversions.as_scalar: _converted(0, NUMBER, DOUBLE),
    conversions.as_double: _converted(0, DOUBLE, DOUBLE),
    conversions.as_integer: _converted(0, INT, INT),
    conversions.as_logical: _converted(0, BOOLEAN, BOOLEAN),
    conversions.as_matrix: _converted(0, MATRIX, MATRIX),
    control.condition: _converted(0, BOOLEAN, BOOLEAN),
    control.defined: Form(code.MOVE, (0,)),
    control.settled: Form(code.MOVE, (0,)),
    control.absent: Form(code.IS_ABSENT, (0,)),
    choices.ifelse: Form(code.CHOOSE, (0, 1, 2)),
    indexing.index: Form(code.INDEX, (0, 1, 2, 3, 4)),
    indexing.cell: _converted(Form(code.INDEX, (0, 1, None, 2, None)), 0, DOUBLE),
    indexing.replaced: Form(code.UPDATE, (1, 2, 3, 4, 5)),
    columns.column: Form(code.INDEX, (0, None, None, 2, None)),
    reorganize.transpose: Form(code.TRANSPOSE, (0,)),
    selection.row_index_max: Form(code.LOCATE, (0,), (1,)),
    selection.row_index_min: Form(code.LOCATE, (0,), (-1,)),
    products.matmul: _product(0, 1),
    products.product_sum: _reduced(record_of(aggregates.total).formula, _product(0, 1)),
    partial_products.broadcast_product: _product(0, 1),
    partial_products.sampling_pattern: Form(code.MOVE, (None,), requirements=(_requires(0, MATRIX),)),
    partial_products.gather: Form(code.MOVE, (1,), requirements=_WITHOUT_PATTERN),
    partial_products.scatter: Form(code.MOVE, (1,), requirements=_WITHOUT_PATTERN),
}
_BINDING_AXES = {binding.rbind: 0, binding.grow_rows: 0, binding.cbind: 1, binding.grow_columns: 1}


def form_of(node: Call) -> Form | None:
    positions = range(len(node.args))
    if node.keywords or not node.kind & (NUMBER | MATRIX | ABSENT):
        return None
    if node.op not in _SIZES and any(arg.reads and not arg.kind & (NUMBER | MATRIX | ABSENT) for arg in node.args):
        return None
    match node:
        case Call(op) if op in _FIXED:
            return _FIXED[op]
        case Call(op, (_, _, *_)) if op in _BINDING_AXES:
            return reduce(lambda A, B: Form(code.BIND, (A, B), (_BINDING_AXES[op],)), positions)  # type: ignore[arg-type, return-value]
        case Call(control.conform, (_, Const(kinds), _)):
            return _converted(0, kinds, scalar_target(kinds) & NUMBER)
        case Call(control.stand_in, (Const(op), *args)):
            return (form := form_of(Call(op, tuple(args), node.at, node.kind))) and _shifted(form)
        case Call(construction.matrix, (data, _, _, Const(True), _)) if data.kind & (NUMBER | MATRIX):
            return Form(code.SHAPE, (0, 1, 2))
        case Call(random.rand, (_, _, _, _, Const(1.0), Const("uniform" | "normal" as pdf), seed, _)):
            is_seeded = getattr(seed, "value", None) != random.NO_SEED
            return Form(code.DRAW, (0, 1, 2, 3, 6), (pdf == "normal",)) if is_seeded else None
        case Call(products.product, (_, _, Const(transpose_a), Const(transpose_b))):
            return _product(0, 1, transpose_a, transpose_b)
        case Call(partial_products.sampled_product, (_, _, _, Const(transpose_v))):
            return _product(1, 2, False, transpose_v)._replace(requirements=_WITHOUT_PATTERN)
        case Call(products.chain, (Const(order), *_)):
            tiny = tuple(_requires(at, MATRIX, products.LONGEST_TINY_SIDE) for at in positions[1:])
            factors: Any = positions[1:]
            return products.as_written(order, factors, _product)._replace(requirements=tiny)
        case Call(products.normal_product, (_, _, w, y)):
            inner = _product(0, 1) if w.kind == ABSENT else _applied(operators.multiply, 2, _product(0, 1))
            return _product(0, inner if y.kind == ABSENT else _applied(operators.subtract, inner, 3), True)
    formula = formula_of(node)
    if isinstance(formula, Reduction):
        return _reduced(formula, 0)
    if node.op is selection.replace:
        return formula and Form(code.APPLY, (0, 1, 2), (0, 0, tuple(formula)), (_requires(0, MATRIX),))
    return formula and _applied(node.op, *positions, formula=formula)


def _shifted(form: Form) -> Form:
    """The same, for operands that come after one other."""
    operands = [_shifted(x) if isinstance(x, Form) else x if x is None else x + 1 for x in form.operands]
    return form._replace(operands=tuple(operands), requirements=tuple(map(_shifted, form.requirements)))

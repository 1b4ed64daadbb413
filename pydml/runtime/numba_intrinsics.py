"""What the functions of runtime.intrinsics become in a compiled kernel."""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from pydml.runtime import intrinsics

# Numba's stubs count the typing context among the arguments that a caller gives.
intrinsic: Any = numba.extending.intrinsic

_SMALL_INT, _FOUR_CELLS = ir.IntType(32), ir.VectorType(ir.DoubleType(), 4)


@intrinsic
def _select(_: Any, test: Any, yes: Any, no: Any) -> Any:
    both = types.float64 if types.float64 in (yes, no) else types.int64
    return both(types.boolean, both, both), lambda _, builder, __, args: builder.select(*args)


@intrinsic
def _advance(_: Any, cells: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        is_array = isinstance(cells, types.Array)
        return builder.gep(context.make_array(cells)(context, builder, args[0]).data if is_array else args[0], args[1:])

    return types.CPointer(cells.dtype)(cells, types.int64), generate


@intrinsic
def _call_address(_: Any, address: Any) -> Any:
    function = ir.FunctionType(ir.IntType(64), []).as_pointer()
    return types.int64(types.int64), lambda _, builder, __, args: builder.call(builder.inttoptr(args[0], function), [])


@intrinsic
def _call_inner_loop(_: Any, loop: Any, arrays: Any, sizes: Any, strides: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address, last = (builder.load(builder.gep(args[0], [ir.IntType(64)(word)])) for word in range(2))
        function = ir.FunctionType(ir.VoidType(), [arg.type for arg in (*args[1:], last)]).as_pointer()
        builder.call(builder.inttoptr(address, function), [*args[1:], last])
        return context.get_dummy_value()

    return types.none(loop, arrays, sizes, strides), generate


class _Quad(types.Type):
    def __init__(self) -> None:
        super().__init__("quad")


@register_model(_Quad)
class _QuadModel(models.PrimitiveModel):
    def __init__(self, manager: Any, quad: Any) -> None:
        super().__init__(manager, quad, _FOUR_CELLS)


_QUAD, _CELLS = _Quad(), types.CPointer(types.float64)


def _place(builder: Any, cells: Any, offset: Any, lanes: Any) -> Any:
    return builder.bitcast(builder.gep(cells, [offset]), lanes.as_pointer())


def _load(builder: Any, cells: Any, offset: Any, lanes: Any = _FOUR_CELLS) -> Any:
    return builder.load(_place(builder, cells, offset, lanes), align=8, typ=lanes)


def _store_quad(builder: Any, cells: Any, offset: Any, quad: Any) -> Any:
    builder.store(quad, _place(builder, cells, offset, _FOUR_CELLS), align=8)
    return offset


def _quad_of(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FOUR_CELLS(ir.Undefined), value, _SMALL_INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_SMALL_INT, 4)(None))


def _add_fused_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])


def _sum_in_pairs(builder: Any, lanes: Any) -> Any:
    terms = [builder.extract_element(lanes, _SMALL_INT(lane)) for lane in range(lanes.type.count)]
    while len(terms) > 1:
        terms = [builder.fadd(a, b) for a, b in zip(terms[::2], terms[1::2], strict=True)]
    return terms[0]


def _sum_by_eights(builder: Any, cells: Any, count: Any) -> Any:
    """Numba would keep the running totals in scalar registers."""
    lanes, step = ir.VectorType(ir.DoubleType(), 8), count.type(8)
    totals = cgutils.alloca_once_value(builder, _load(builder, cells, count.type(0), lanes))
    with cgutils.for_range_slice(builder, step, count, step) as (at, _):
        builder.store(builder.fadd(builder.load(totals), _load(builder, cells, at, lanes)), totals)
    return _sum_in_pairs(builder, builder.load(totals))


def _prefetch(builder: Any, cells: Any, offset: Any) -> Any:
    signature = ir.FunctionType(ir.VoidType(), [cells.type, *[_SMALL_INT] * 3])
    function = builder.module.declare_intrinsic("llvm.prefetch", [cells.type], signature)
    to_read, into_every_cache, data = map(_SMALL_INT, (0, 3, 1))
    builder.call(function, [builder.gep(cells, [offset]), to_read, into_every_cache, data])
    return offset


def _instruction(signature: Any, generate: Any) -> Any:
    """The compiled form of a function with one signature."""
    form = signature, lambda _, builder, __, args: generate(builder, *args)
    return intrinsic([lambda _, a: form, lambda _, a, b: form, lambda _, a, b, c: form][len(signature.args) - 1])


def _overflow_test(operation: Any) -> Any:
    signature = types.boolean(types.int64, types.int64)
    return _instruction(signature, lambda builder, a, b: builder.extract_value(operation(builder, a, b), 1))


def _extreme(name: str) -> Any:
    def generate(builder: Any, a: Any, b: Any) -> Any:
        function = builder.module.declare_intrinsic(name, [a.type], ir.FunctionType(a.type, [a.type, b.type]))
        return builder.call(function, [a, b])

    return _instruction(types.float64(types.float64, types.float64), generate)


COMPILED_FORMS: dict[Any, Any] = {
    intrinsics.maximum: _extreme("llvm.maximum"),
    intrinsics.minimum: _extreme("llvm.minimum"),
    intrinsics.quotient: _instruction(types.int64(types.int64, types.int64), ir.IRBuilder.sdiv),
    intrinsics.add_overflows: _overflow_test(ir.IRBuilder.sadd_with_overflow),
    intrinsics.subtract_overflows: _overflow_test(ir.IRBuilder.ssub_with_overflow),
    intrinsics.multiply_overflows: _overflow_test(ir.IRBuilder.smul_with_overflow),
    intrinsics.sum_by_eights: _instruction(types.float64(_CELLS, types.int64), _sum_by_eights),
    intrinsics.load_quad: _instruction(_QUAD(_CELLS, types.int64), _load),
    intrinsics.store_quad: _instruction(types.int64(_CELLS, types.int64, _QUAD), _store_quad),
    intrinsics.quad_of: _instruction(_QUAD(types.float64), _quad_of),
    intrinsics.add_product: _instruction(
        _QUAD(_QUAD, _QUAD, _QUAD), lambda b, total, x, y: b.fadd(total, b.fmul(x, y))
    ),
    intrinsics.add_fused_product: _instruction(_QUAD(_QUAD, _QUAD, _QUAD), _add_fused_product),
    intrinsics.quad_sum: _instruction(types.float64(_QUAD), _sum_in_pairs),
    intrinsics.select: _select,
    intrinsics.as_double: _instruction(types.float64(types.float64), lambda _, value: value),
    intrinsics.bits_of: _instruction(types.int64(types.float64), lambda b, value: b.bitcast(value, ir.IntType(64))),
    intrinsics.double_of: _instruction(types.float64(types.int64), lambda b, bits: b.bitcast(bits, ir.DoubleType())),
    intrinsics.cells_at: _instruction(
        _CELLS(types.int64), lambda b, address: b.inttoptr(address, ir.DoubleType().as_pointer())
    ),
    intrinsics.advance: _advance,
    intrinsics.prefetch: _instruction(types.int64(_CELLS, types.int64), _prefetch),
    intrinsics.call_address: _call_address,
    intrinsics.call_inner_loop: _call_inner_loop,
}

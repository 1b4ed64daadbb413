"""What the functions of runtime.intrinsics become in a compiled kernel."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils

from pydml.runtime import intrinsics

# Numba's stubs count the typing context among the arguments that a caller gives.
intrinsic: Any = numba.extending.intrinsic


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


def _sum_of_lanes(builder: Any, width: int, factors: Any, count: Any) -> Any:
    """The sum of the cell-wise product of `factors`. Numba would keep the running totals in scalar registers."""
    lanes, step = ir.VectorType(ir.DoubleType(), width), count.type(width)

    def products(at: Any) -> Any:
        places = [builder.bitcast(builder.gep(cells, [at]), lanes.as_pointer()) for cells in factors]
        return reduce(builder.fmul, [builder.load(place, align=8, typ=lanes) for place in places])

    totals = cgutils.alloca_once_value(builder, products(count.type(0)))
    with cgutils.for_range_slice(builder, step, count, step) as (at, _):
        builder.store(builder.fadd(builder.load(totals), products(at)), totals)
    terms = [builder.extract_element(builder.load(totals), ir.IntType(32)(lane)) for lane in range(width)]
    while len(terms) > 1:
        terms = [builder.fadd(a, b) for a, b in zip(terms[::2], terms[1::2], strict=True)]
    return terms[0]


@intrinsic
def _sum_by_eights(_: Any, cells: Any, count: Any) -> Any:
    return types.float64(cells, types.int64), lambda _, builder, __, args: _sum_of_lanes(builder, 8, args[:1], args[1])


@intrinsic
def _dot_by_fours(_: Any, a: Any, b: Any, count: Any) -> Any:
    return types.float64(a, b, types.int64), lambda _, builder, __, args: _sum_of_lanes(builder, 4, args[:2], args[2])


def _instruction(signature: Any, generate: Any) -> Any:
    """The compiled form of a function of two numbers that is one LLVM operation."""
    return intrinsic(lambda _, a, b: (signature, lambda _, builder, __, args: generate(builder, *args)))


def _overflow_test(operation: Any) -> Any:
    signature = types.boolean(types.int64, types.int64)
    return _instruction(signature, lambda builder, a, b: builder.extract_value(operation(builder, a, b), 1))


def _extreme(name: str) -> Any:
    def generate(builder: Any, a: Any, b: Any) -> Any:
        function = builder.module.declare_intrinsic(name, [a.type], ir.FunctionType(a.type, [a.type, b.type]))
        return builder.call(function, [a, b])

    return _instruction(types.float64(types.float64, types.float64), generate)


def _conversion(result: Any, source: Any, generate: Any) -> Any:
    return intrinsic(lambda _, value: (result(source), lambda _, builder, __, args: generate(builder, args[0])))


COMPILED_FORMS: dict[Any, Any] = {
    intrinsics.maximum: _extreme("llvm.maximum"),
    intrinsics.minimum: _extreme("llvm.minimum"),
    intrinsics.quotient: _instruction(types.int64(types.int64, types.int64), ir.IRBuilder.sdiv),
    intrinsics.add_overflows: _overflow_test(ir.IRBuilder.sadd_with_overflow),
    intrinsics.subtract_overflows: _overflow_test(ir.IRBuilder.ssub_with_overflow),
    intrinsics.multiply_overflows: _overflow_test(ir.IRBuilder.smul_with_overflow),
    intrinsics.sum_by_eights: _sum_by_eights,
    intrinsics.dot_by_fours: _dot_by_fours,
    intrinsics.select: _select,
    intrinsics.as_double: _conversion(types.float64, types.float64, lambda _, value: value),
    intrinsics.bits_of: _conversion(types.int64, types.float64, lambda b, value: b.bitcast(value, ir.IntType(64))),
    intrinsics.double_of: _conversion(types.float64, types.int64, lambda b, bits: b.bitcast(bits, ir.DoubleType())),
    intrinsics.cells_at: _conversion(
        types.CPointer(types.float64), types.int64, lambda b, address: b.inttoptr(address, ir.DoubleType().as_pointer())
    ),
    intrinsics.advance: _advance,
    intrinsics.call_address: _call_address,
    intrinsics.call_inner_loop: _call_inner_loop,
}

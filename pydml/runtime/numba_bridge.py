"""Compiling a kernel with Numba into object code that needs nothing from Numba to run."""

from __future__ import annotations

from functools import reduce
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

from pydml.runtime import intrinsics, machine_code
from pydml.runtime.kernels import Parameter, Signature, functions_reached

# Numba's stubs count the typing context among the arguments that a caller gives.
intrinsic: Any = numba.extending.intrinsic
overload: Any = numba.extending.overload

_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
# Where NumPy's C interface keeps an array's data and shape, in words after the object's header.
_DATA_WORD = object.__basicsize__ // 8
_SHAPE_WORD = _DATA_WORD + 2


@intrinsic
def _pointer(_: Any, address: Any, dtype: Any) -> Any:
    pointer = types.CPointer(dtype.dtype)
    return pointer(address, dtype), lambda context, builder, _, args: builder.inttoptr(
        args[0], context.get_value_type(pointer)
    )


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
    operation = intrinsic(lambda _, a, b: (signature, lambda _, builder, __, args: generate(builder, *args)))
    return lambda a, b: lambda a, b: operation(a, b)


def _overflow_test(operation: Any) -> Any:
    signature = types.boolean(types.int64, types.int64)
    return _instruction(signature, lambda builder, a, b: builder.extract_value(operation(builder, a, b), 1))


def _extreme(name: str) -> Any:
    def generate(builder: Any, a: Any, b: Any) -> Any:
        function = builder.module.declare_intrinsic(name, [a.type], ir.FunctionType(a.type, [a.type, b.type]))
        return builder.call(function, [a, b])

    return _instruction(types.float64(types.float64, types.float64), generate)


_COMPILED_FORMS: dict[Any, Any] = {
    intrinsics.maximum: _extreme("llvm.maximum"),
    intrinsics.minimum: _extreme("llvm.minimum"),
    intrinsics.quotient: _instruction(types.int64(types.int64, types.int64), ir.IRBuilder.sdiv),
    intrinsics.add_overflows: _overflow_test(ir.IRBuilder.sadd_with_overflow),
    intrinsics.subtract_overflows: _overflow_test(ir.IRBuilder.ssub_with_overflow),
    intrinsics.multiply_overflows: _overflow_test(ir.IRBuilder.smul_with_overflow),
    intrinsics.sum_by_eights: lambda cells, count: lambda cells, count: _sum_by_eights(cells, count),
    intrinsics.dot_by_fours: lambda a, b, count: lambda a, b, count: _dot_by_fours(a, b, count),
    intrinsics.select: lambda test, yes, no: lambda test, yes, no: _select(test, yes, no),
    intrinsics.as_double: lambda value: lambda value: np.float64(value),
    intrinsics.bits_of: lambda value: lambda value: np.float64(value).view(np.int64),
    intrinsics.double_of: lambda bits: lambda bits: np.int64(bits).view(np.float64),
    intrinsics.advance: lambda cells, offset: lambda cells, offset: _advance(cells, offset),
    intrinsics.call_address: lambda address: lambda address: _call_address(address),
}
for _plain, _compiled in _COMPILED_FORMS.items():
    overload(_plain, strict=False, jit_options={**_OPTIONS, "forceinline": True})(_compiled)
_registered: set[Any] = set(_COMPILED_FORMS)


def _unpacked(name: str, parameter: Parameter) -> str:
    """The expression that turns one argument of the C entry point into what the kernel takes."""
    if isinstance(parameter, str):
        return name
    code, dimensions = parameter
    data = f"pointer({name}[{_DATA_WORD}], np.{np.dtype(code).name.replace('bool', 'bool_')})"
    shape = "".join(f"pointer({name}[{_SHAPE_WORD}], np.int64)[{axis}], " for axis in range(dimensions))
    return f"carray({data}, ({shape}))" if dimensions else data


@intrinsic
def _status(_: Any, result: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        nothing = isinstance(result, types.NoneType)
        return context.get_constant(types.int64, 0) if nothing else context.cast(builder, args[0], result, types.int64)

    return types.int64(result), generate


def compile_kernel(function: FunctionType, signature: Signature) -> tuple[str, bytes]:
    """The name of a C entry point that takes ndarray objects and numbers, and the object code that defines it."""
    for reached in functions_reached(function):
        if reached not in _registered:
            register_jitable(forceinline=True, **_OPTIONS)(reached)
            _registered.add(reached)
    names = [f"a{number}" for number in range(len(signature))]
    arguments = ", ".join(map(_unpacked, names, signature))
    scope = {"kernel": function, "pointer": _pointer, "carray": numba.carray, "status": _status, "np": np}
    entry = eval(f"lambda {', '.join(names)}: status(kernel({arguments}))", scope)
    scalars = {"int": types.int64, "float": types.float64}
    parameters = [scalars[p] if isinstance(p, str) else types.CPointer(types.int64) for p in signature]
    compiled = numba.cfunc(types.int64(*parameters), **_OPTIONS)(entry)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    _keep_only(module, compiled.native_name)
    _require_standalone(module, function.__name__)
    return compiled.native_name, machine_code.assemble(module)


def _keep_only(module: Any, entry: str) -> None:
    """Drops all that the entry point does not reach, including its handler for exceptions if none can occur."""
    for function in module.functions:
        if not function.is_declaration and function.name != entry:
            function.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_strip_dead_prototype_pass()
    passes.run(module, llvm.create_pass_builder(machine_code.target_machine(), llvm.create_pipeline_tuning_options()))


def _require_standalone(module: Any, name: str) -> None:
    """Only the C library is there when the code is loaded again, and a missing symbol would crash the process."""
    needed = [f.name for f in module.functions if f.is_declaration and f.name.startswith(("numba", "NRT", "Py", "_"))]
    if needed:
        raise TypeError(f"the kernel {name} can raise or allocate, or uses one of Numba's helpers: {needed}")

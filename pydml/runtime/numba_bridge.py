"""Compiling a kernel with Numba into object code that needs nothing from Numba to run.

Left to itself, Numba optimizes and assembles each function, and then again inside each of its callers. Here it only
translates them, and LLVM works on the whole kernel once, which is several times quicker.
"""

from functools import cache
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import codegen, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from pydml.runtime import intrinsics, machine_code
from pydml.runtime.kernels import Parameter, Signature, functions_reached
from pydml.runtime.machine_code import ENTRY
from pydml.runtime.numba_intrinsics import COMPILED_FORMS

_SHAPE_WORD = intrinsics.DATA_WORD + 2
_WORD = ir.IntType(64)
_CODEGEN = codegen.AOTCPUCodegen("pydml")


class _Unoptimized(codegen.AOTCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass


def _translate(function: Any, args: tuple[Any, ...]) -> Any:
    flags: Any = compiler.Flags()
    flags.error_model, flags.nrt = "numpy", False
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.forceinline = not hasattr(function, "is_out_of_line")
    contexts, library = (cpu_target.typing_context, cpu_target.target_context), _Unoptimized(_CODEGEN, "kernel")
    return compiler.compile_extra(*contexts, function, args, None, flags, {}, library)


_translated = cache(_translate)


@cache
def _declare(function: Any) -> None:
    """Lets compiled code call a plain function."""
    if function in COMPILED_FORMS:
        cpu_target.typing_context.refresh()
        infer_global(function, cpu_target.typing_context.resolve_value_type(COMPILED_FORMS[function]))
        return

    class Typing(AbstractTemplate):
        key = function

        def generic(self, args: tuple[Any, ...], _: Any) -> Any:
            return _translated(function, tuple(map(types.unliteral, args))).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        callee = _translated(function, signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, args)


def _numba_type(parameter: Parameter) -> Any:
    if isinstance(parameter, str):
        return types.int64 if parameter == "int" else types.float64
    cell, dimensions = numba.from_dtype(np.dtype(parameter[0])), parameter[1]
    return types.Array(cell, dimensions, "C") if dimensions else types.CPointer(cell)


def _unpacked(context: Any, builder: Any, argument: Any, wanted: Any) -> Any:
    """What the kernel takes for one argument of the entry point, where an array is a pointer to the ndarray object."""
    if not isinstance(wanted, types.Array | types.CPointer):
        return argument

    def word(words: Any, at: int) -> Any:
        return builder.load(builder.gep(words, [_WORD(at)]))

    cell = context.get_data_type(wanted.dtype)
    data = builder.inttoptr(word(argument, intrinsics.DATA_WORD), cell.as_pointer())
    if isinstance(wanted, types.CPointer):
        return data
    sizes = builder.inttoptr(word(argument, _SHAPE_WORD), _WORD.as_pointer())
    shape, strides = [word(sizes, axis) for axis in range(wanted.ndim)], [_WORD(context.get_abi_sizeof(cell))]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(wanted)(context, builder)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _add_entry_point(module: Any, kernel: Any) -> None:
    """A C function that calls the kernel. If that can raise, a call remains for _require_standalone to find."""
    context, signature = cpu_target.target_context, kernel.signature
    numbers = {types.int64: _WORD, types.float64: ir.DoubleType()}
    parameters = [numbers.get(wanted, _WORD.as_pointer()) for wanted in signature.args]
    entry = ir.Function(module, ir.FunctionType(_WORD, parameters), ENTRY)
    builder = ir.IRBuilder(entry.append_basic_block())
    args = [_unpacked(context, builder, *pair) for pair in zip(entry.args, signature.args, strict=True)]
    status, result = context.call_internal_no_propagate(builder, kernel.fndesc, signature, args)
    with builder.if_then(status.is_error):
        builder.call(ir.Function(module, ir.FunctionType(ir.VoidType(), []), "numba_exception"), [])
    nothing = isinstance(signature.return_type, types.NoneType)
    builder.ret(_WORD(0) if nothing else context.cast(builder, result, signature.return_type, types.int64))


@global_compiler_lock
def compile_kernel(function: FunctionType, signature: Signature) -> bytes:
    """Object code that defines ENTRY, a C function of ndarray objects and numbers."""
    for callee in functions_reached(function)[1:]:
        _declare(callee)
    kernel = _translate(function, tuple(map(_numba_type, signature)))
    _add_entry_point(entry := kernel.library.create_ir_module(ENTRY), kernel)
    kernel.library.add_ir_module(entry)
    module = llvm.parse_bitcode(kernel.library.emit_bitcode())
    machine_code.optimize(module)
    _require_standalone(module, function.__name__)
    return machine_code.assemble(module)


def _require_standalone(module: Any, name: str) -> None:
    """Only the C library is there when the code is loaded again, and a missing symbol would crash the process."""
    needed = [f.name for f in module.functions if f.is_declaration and f.name.startswith(("numba", "NRT", "Py", "_"))]
    if needed:
        raise TypeError(f"the kernel {name} can raise or allocate, or uses one of Numba's helpers: {needed}")

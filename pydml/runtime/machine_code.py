"""Turning LLVM code into object code for this processor, and loading that into the process."""

from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

ENTRY = "entry"  # the one function that a kernel's code exports

_engines: list[Any] = []  # an engine owns the memory of the code that it loaded


@cache
def host() -> tuple[str, str, str, str]:
    """All that decides whether stored code can run here."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features, llvmlite.__version__


def target_machine() -> Any:
    triple, cpu, features, _ = host()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3, codemodel="jitdefault", jit=True)


def optimize(module: Any) -> None:
    """This drops all that ENTRY does not reach, including its handler for exceptions if none can occur."""
    for function in module.functions:
        if not function.is_declaration and function.name != ENTRY:
            function.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    builder = llvm.create_pass_builder(target_machine(), options)
    builder.getModulePassManager().run(module, builder)


def assemble(module: Any) -> bytes:
    return bytes(target_machine().emit_object(module))


def link(object_code: bytes) -> int:
    """The address of ENTRY, once the code is loaded."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
    engine.finalize_object()
    _engines.append(engine)
    return int(engine.get_function_address(ENTRY))

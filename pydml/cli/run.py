"""pydml run"""

from __future__ import annotations

import io
import os
import sys
from typing import TYPE_CHECKING

from pydml.cli.options import RunOptions
from pydml.runtime import blas
from pydml.runtime.errors import DMLError
from pydml.runtime.session import Session, active_session, default_threads

if TYPE_CHECKING:
    from pydml.execution.linking import Hooks
    from pydml.program import Program


def open_program(options: RunOptions, hooks: Hooks | None = None) -> Program:
    from pydml.program import Program

    program = Program(text=options.text, arguments=options.arguments, optimized=options.optimized, hooks=hooks)
    if options.script is not None:
        if os.path.isdir(options.script):
            raise DMLError(f"{options.script} is a folder, not a script")
        program.main = program.modules.find(options.script)
    return program


def listing(program: Program, as_python: bool) -> str:
    from pydml.codegen import compiler

    return compiler.listing(program.modules, program.main, program.arguments, program.optimized, as_python)


def main(words: list[str]) -> int:
    options = RunOptions(words)
    threads = options.threads or default_threads()
    blas.prepare_process(threads)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    program = open_program(options)
    if options.explain:
        print(listing(program, as_python=False), file=sys.stderr)
    token = active_session.set(Session(seed=options.seed, threads=threads))
    try:
        program.run()
    except DMLError as error:
        if options.debug and error.__cause__:
            import traceback

            traceback.print_exception(error.__cause__)
        raise
    finally:
        active_session.reset(token)
    return 0

"""pydml run"""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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
        program.main = program.modules.find(options.script)
    return program


def listing(program: Program, as_python: bool) -> str:
    from pydml.codegen import compiler

    return compiler.listing(program.modules, program.main, program.arguments, program.optimized, as_python)


def main(words: list[str]) -> int:
    options = RunOptions(words)
    with running(options) as hooks:
        program = open_program(options, hooks)
        if options.explain:
            print(listing(program, as_python=False), file=sys.stderr)
        try:
            program.run()
        except DMLError as error:
            if options.debug and error.__cause__:
                import traceback

                traceback.print_exception(error.__cause__)
            raise
    return 0


@contextmanager
def running(options: RunOptions) -> Iterator[Hooks | None]:
    """Sets up the process and the session as the options ask. It must come before NumPy is imported."""
    threads = options.threads or default_threads()
    blas.prepare_process(threads)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    with ExitStack() as stack:
        hooks, write = _instruments(options, stack)
        stack.callback(active_session.reset, active_session.set(Session(write, options.seed, threads)))
        yield hooks


def _instruments(options: RunOptions, stack: ExitStack) -> tuple[Hooks | None, Callable[[str], object] | None]:
    """The hooks that the run needs, each around the last, and what it prints with. They end with `stack`."""
    hooks: Hooks | None = None
    write = None
    if options.cluster:
        from pydml.distributed import connect

        hooks = stack.enter_context(connect(options.cluster, options.memory_budget, options.threads)).hooks
    if options.heavy_hitters:
        from pydml.execution.statistics import Statistics

        hooks = statistics = Statistics(hooks)
        stack.callback(lambda: print(statistics.report(options.heavy_hitters), file=sys.stderr))
        stack.callback(sys.stdout.flush)
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        from pydml.execution.progress import Progress

        hooks = progress = stack.enter_context(Progress(sys.stderr, hooks))
        write = progress.beneath(sys.stdout.write)
    return hooks, write

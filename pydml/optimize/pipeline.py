"""The order of the passes. Each keeps a program's values, errors and effects."""

from pydml.analysis.frontend import Frontend
from pydml.analysis.kinds import infer_kinds
from pydml.ir.nodes import Function
from pydml.optimize.dead_code import remove_dead_code
from pydml.optimize.flatten import flatten, name_random_draws
from pydml.optimize.fuse import fuse
from pydml.optimize.hoist import hoist_invariants
from pydml.optimize.inline import inline_calls
from pydml.optimize.native_loops import mark_native_loops
from pydml.optimize.nest import nest_all, nest_temporaries
from pydml.optimize.ownership import update_in_place
from pydml.optimize.propagate import propagate_constants, reuse_values
from pydml.optimize.release import release_dead_values
from pydml.optimize.rewrite import rewrite
from pydml.optimize.specialise import specialise_calls

PASSES = (
    propagate_constants,
    infer_kinds,
    remove_dead_code,
    name_random_draws,
    nest_all,
    rewrite,
    hoist_invariants,
    flatten,
    reuse_values,
    remove_dead_code,
    fuse,
    nest_temporaries,
    mark_native_loops,
)


def optimize(function: Function, frontend: Frontend) -> Function:
    function = written = inline_calls(function, frontend)
    for run_pass in PASSES:
        function = run_pass(function)
    return specialise_calls(function, written, frontend.modules)


def finish(function: Function, optimized: bool) -> Function:
    """The last steps, which deal with memory. After them the IR no longer has value semantics."""
    function = update_in_place(function, everywhere=optimized)
    return release_dead_values(function) if optimized else function

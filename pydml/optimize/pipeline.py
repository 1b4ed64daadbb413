from __future__ import annotations

from pydml.analysis.frontend import Frontend
from pydml.ir.nodes import Function
from pydml.optimize.ownership import update_in_place
from pydml.optimize.release import release_dead_values


def optimize(function: Function, frontend: Frontend) -> Function:
    return function


def finish(function: Function, optimized: bool) -> Function:
    function = update_in_place(function, everywhere=optimized)
    return release_dead_values(function) if optimized else function

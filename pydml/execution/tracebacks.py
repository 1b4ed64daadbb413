"""Turning a Python exception into a DML error, with the position and the calls that its traceback stands for."""

from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

from pydml.execution.units import INNER_PREFIX, Site
from pydml.runtime.errors import CallSite, DMLError, Location

SITES = "__sites__"
FUNCTION_NAME = "__function__"


class InternalError(DMLError):
    """A fault in pydml itself. The exception that showed it is the cause."""


def site_of(frame: FrameType, line: int | None = None) -> Site | None:
    sites = frame.f_globals.get(SITES)
    return sites and sites[(line or frame.f_lineno or 1) - 1]


@np.errstate(all="ignore")
def guarded[T](work: Callable[..., T], *args: Any) -> T:
    """Runs compiled code. Whatever goes wrong in it comes out as a DMLError that says where."""
    try:
        return work(*args)
    except BrokenPipeError:
        raise
    except Exception as failure:
        error = located(failure)
    raise error.with_traceback(None) from error.__cause__


def located(failure: Exception) -> DMLError:
    places: list[tuple[str, Site]] = []  # outermost first
    trace, in_generated_code = failure.__traceback__, False
    while trace:
        frame = trace.tb_frame
        if in_generated_code := SITES in frame.f_globals:
            if frame.f_code.co_name.startswith((INNER_PREFIX, "<lambda>")) and places:
                places.pop()
            places.append((frame.f_globals[FUNCTION_NAME], site_of(frame, trace.tb_lineno)))  # type: ignore[arg-type]
            innermost = frame
        trace = trace.tb_next
    if line := getattr(failure, "site", None):  # a compiled loop says which of its operations failed
        places[-1] = places[-1][0], site_of(innermost, line)  # type: ignore[assignment]
    here = Location(*places[-1][1][0]) if places else None
    error = failure if isinstance(failure, DMLError) else _translated(failure, here, in_generated_code)
    if error.location is None and here:
        error.location = here
        for number, (function, (_, inlined)) in reversed(list(enumerate(places))):
            error.calls += [CallSite(name, Location(*place)) for name, place in inlined]
            if number:
                error.calls.append(CallSite(function, Location(*places[number - 1][1][0])))
    return error


def _translated(failure: Exception, here: Location | None, in_generated_code: bool) -> DMLError:
    if isinstance(failure, NameError) and here and in_generated_code:
        name = here.text[here.column - 1 :][: here.width]
        return DMLError(f"the variable {name} has no value here", hint="the lines that assign it have not run")
    if isinstance(failure, RecursionError):
        return DMLError("functions call each other too deeply", hint="does the recursion ever reach its last case?")
    if isinstance(failure, OSError):
        return DMLError(failure.strerror or str(failure))
    if isinstance(failure, MemoryError):
        return DMLError(f"out of memory: {failure}".rstrip(": "))
    error = InternalError(f"internal error in pydml: {failure!r}", hint="please report it; -debug shows the details")
    error.__cause__ = failure
    return error

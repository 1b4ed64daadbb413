"""Finds every mistake in a file that can be found without running it."""

from collections.abc import Callable
from functools import partial

from pydml.analysis.foresight import Foresight
from pydml.analysis.frontend import Frontend
from pydml.analysis.recovery import AmendedFiles, without_line
from pydml.execution.tracebacks import guarded
from pydml.ir.nodes import Function
from pydml.modules.files import Files
from pydml.modules.resolver import FunctionName, Modules
from pydml.runtime.errors import DMLError

MOST_SYNTAX_ERRORS = 20


def find_mistakes(path: str, syntax_only: bool = False) -> list[DMLError]:
    """In the order of their lines."""
    mistakes: list[DMLError] = []
    try:
        path = Modules(Files()).find(path)
        modules = _parsed(path, mistakes)
        if modules and not syntax_only:
            frontend = Frontend(modules, None, mistakes.append)
            parts = [partial(frontend.function, FunctionName(path, name)) for name in modules.outline(path).functions]
            for part in [partial(frontend.script, path), *parts]:
                _check(frontend, part, mistakes)
    except DMLError as error:
        mistakes.append(error)
    # A function's own mistake is found once in the function, and again in each call of it.
    own = {mistake.location for mistake in mistakes if not mistake.calls}
    distinct = {str(mistake): mistake for mistake in mistakes if not mistake.calls or mistake.location not in own}
    first_at_place = {(m.location or m.message, *m.calls): m for m in reversed(distinct.values())}
    return sorted(first_at_place.values(), key=lambda m: (m.file or "", m.line or 0, m.column or 0))


def _parsed(path: str, mistakes: list[DMLError]) -> Modules | None:
    """The modules, with the lines that have syntax errors set aside, if that can be done."""
    modules = Modules(Files())
    while len(mistakes) < MOST_SYNTAX_ERRORS:
        try:
            modules.script(path)
            return modules
        except DMLError as error:
            if mistakes and error.line == mistakes[-1].line:
                break
            mistakes.append(error)
            if not error.line or (text := without_line(modules.files.read(path) or "", error.line)) is None:
                break
            modules = Modules(AmendedFiles({path: text}))
    return None


def _check(frontend: Frontend, lower: Callable[[], Function], mistakes: list[DMLError]) -> None:
    try:
        function = lower()
        frontend.functions_called(function)
        mistakes += guarded(Foresight(frontend).mistakes_in, function)
    except DMLError as error:
        mistakes.append(error)

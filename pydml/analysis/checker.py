"""Finds every mistake in a file that can be found without running it."""

from __future__ import annotations

from pydml.analysis.frontend import Frontend
from pydml.modules.files import Files
from pydml.modules.resolver import FunctionName, Modules
from pydml.runtime.errors import DMLError


def find_mistakes(path: str, syntax_only: bool = False) -> list[DMLError]:
    modules = Modules(Files())
    mistakes: list[DMLError] = []
    try:
        path = modules.find(path)
        modules.script(path)
        if not syntax_only:
            frontend = Frontend(modules, None, mistakes.append)
            frontend.script(path)
            for name in modules.outline(path).functions:
                frontend.function(FunctionName(path, name))
    except DMLError as error:
        mistakes.append(error)
    return sorted({str(mistake): mistake for mistake in mistakes}.values(), key=lambda m: (m.file or "", m.line or 0))

"""The machine's code, which is imported, and then loaded or compiled, only once loops have paid for that."""

from typing import Any

from pydml.runtime.kernels import NativeCode, fingerprint

SECONDS_BEFORE_COMPILING = 0.5  # that takes several seconds, once, and then serves every program


def _function() -> Any:
    from pydml.execution.machine import processor

    return processor.run


def _identity() -> Any:
    from pydml.execution.machine import formulas

    return formulas.SOURCES, fingerprint(_function())


KERNEL = NativeCode(_function, (("q", 0),) * 3, _identity, SECONDS_BEFORE_COMPILING)

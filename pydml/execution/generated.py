"""Kernels whose source is generated. It holds only our own formulas and numbered names, never a script's text."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import FunctionType

import numpy as np

from pydml.numerics import elementary, reductions
from pydml.runtime import intrinsics
from pydml.runtime.kernels import NativeCode, Signature, fingerprint

_VOCABULARY = {
    **{name: value for name, value in vars(intrinsics).items() if isinstance(value, FunctionType)},
    **{name: getattr(elementary, name) for name in ("exp", "log", "tanh")},
    **{name: getattr(reductions, name) for name in ("short_sum", "pairwise_sum")},
    "np": np,
    "math": math,
}


class SourceLines:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._depth = 1

    def add(self, *lines: str) -> None:
        self._lines += ["    " * self._depth + line for line in lines]

    @contextmanager
    def under(self, header: str) -> Iterator[None]:
        self.add(header)
        self._depth += 1
        length = len(self._lines)
        yield
        if len(self._lines) == length:
            self.add("pass")
        self._depth -= 1

    def function(self, parameters: list[str]) -> str:
        return "\n".join([f"def generated({', '.join(parameters)}):", *self._lines])


def defined(source: str) -> FunctionType:
    names = dict(_VOCABULARY)
    exec(compile(source, __file__, "exec"), names)
    return names["generated"]


@lru_cache(maxsize=4096)
def native_code(source: str, signature: Signature) -> NativeCode:
    """Code that is written alike is compiled once, wherever in whichever program it comes from."""
    return NativeCode(
        lambda: defined(source),
        signature,
        lambda: (source, fingerprint(elementary.exp), fingerprint(reductions.pairwise_sum)),
    )

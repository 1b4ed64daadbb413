"""Doing without a kernel until it pays, mostly by running its own source, so that the two ways cannot drift apart."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from pydml.runtime.kernels import Kernel, functions_reached

_numpy_forms: dict[Any, Any] = {}


def in_numpy[F: Callable[..., Any]](form: Callable[..., Any]) -> Callable[[F], F]:
    """Says what stands in for a function while a kernel that calls it runs through NumPy."""

    def declare(function: F) -> F:
        _numpy_forms[function] = form
        return function

    return declare


@in_numpy(lambda count: (slice(count),))
def lanes(count: int) -> Any:
    """The indexes of a loop whose rounds are independent. NumPy takes them all in one round, as a slice."""
    return range(count)


@cache
def _through_numpy(function: Any) -> Any:
    """A copy of the function that calls NumPy forms, however indirectly."""
    if function in _numpy_forms:
        return _numpy_forms[function]
    callees = functions_reached(function)[1:]
    scope = {
        name: _through_numpy(value) if isinstance(value, FunctionType) and value in callees else value
        for name, value in function.__globals__.items()
    }
    return FunctionType(function.__code__, scope)


def run_if_it_pays(kernel: Kernel, seconds: float, *args: Any) -> bool:
    """Runs the kernel compiled, or else says that the caller must do the job its own way, in about `seconds`."""
    if not kernel.pays(seconds, *args):
        return False
    kernel(*args)
    return True


def run_in_lanes(kernel: Kernel, seconds: float, *args: Any) -> int:
    """Runs a kernel whose inner loops are over `lanes`: compiled, or through NumPy in about `seconds`."""
    return kernel(*args) if kernel.pays(seconds, *args) else _through_numpy(kernel.plain)(*args)


def run_in_sequence(kernel: Kernel, seconds: float, *args: Any) -> int:
    """Runs a kernel that takes one number at a time: compiled, or on Python's own numbers in about `seconds`."""
    if kernel.pays(seconds, *args):
        return kernel(*args)
    return kernel.plain(*[arg.data if type(arg) is np.ndarray else arg for arg in args])

"""Kernels: plain Python functions that Numba compiles once the work done would have paid for it.

A kernel takes ndarrays (C-contiguous, of any numeric dtype and up to four dimensions), ints, floats and booleans, and
returns nothing or an int. It may call plain functions named in its module's globals, written in the same style.
It allocates nothing and raises nothing, so that its machine code stands alone: the cache keeps that code, and later
runs load it without importing Numba, which would take longer than most programs. Calls release the GIL.
"""

import ctypes
import threading
from collections.abc import Callable, Iterator
from functools import cache as memoized
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from pydml.runtime import cache

# Compiling takes several times this long, but later runs get the result for nothing.
SECONDS_BEFORE_COMPILING = 0.06
SECONDS_BEFORE_LOADING = 5e-4
SECONDS_BEFORE_FIRST_LOAD = 0.015

# Each parameter of a compiled kernel: "int", "float", or an array's dtype and dimensions, where 0 is a bare pointer.
type Parameter = str | tuple[str, int]
type Signature = tuple[Parameter, ...]


_COMPILER = ("numba_bridge.py", "numba_intrinsics.py", "machine_code.py")
_building = threading.RLock()


class Policy:
    eager = False  # compile at first use, however small the work: for tests
    seconds_spent = 0.0


class NativeCode:
    """The machine code of one function for one signature, which is fetched or built only when that pays."""

    def __init__(
        self,
        function: Callable[[], FunctionType],
        signature: Signature,
        identity: Callable[[], Any],
        seconds_before_compiling: float = SECONDS_BEFORE_COMPILING,
    ) -> None:
        self.entry: Callable[..., int] | None = None
        self._function = function
        self._signature = signature
        self._identity = identity
        self._seconds_before_compiling = seconds_before_compiling
        self._seconds_spent = 0.0
        self._looked_in_cache = False

    def pays(self, seconds: float) -> bool:
        """Whether to run `entry`, given that the other way would now take about `seconds`."""
        if self.entry is None:
            self._seconds_spent += seconds
            Policy.seconds_spent += seconds
            if self._seconds_spent >= self._seconds_before_compiling or Policy.eager:
                self._obtain(build=True)
            elif (
                not self._looked_in_cache
                and self._seconds_spent >= SECONDS_BEFORE_LOADING
                and Policy.seconds_spent >= SECONDS_BEFORE_FIRST_LOAD
            ):
                self._obtain(build=False)
        return self.entry is not None

    def _obtain(self, build: bool) -> None:
        from pydml.runtime import machine_code

        with _building:
            if self.entry is not None:
                return
            self._looked_in_cache = True
            key = cache.digest("kernel", self._identity(), self._signature, machine_code.host())
            stored = cache.load(key)
            if stored is None and build:
                from pydml.runtime import numba_bridge

                stored = numba_bridge.compile_kernel(self._function(), self._signature)
                cache.store(key, stored)
            if stored is not None:
                scalars = {"int": ctypes.c_int64, "float": ctypes.c_double}
                parameters: list[Any] = [
                    scalars[p] if isinstance(p, str) else ctypes.py_object for p in self._signature
                ]
                self.entry = ctypes.CFUNCTYPE(ctypes.c_int64, *parameters)(machine_code.link(stored))


class Kernel:
    """Call it to run the compiled function. Where NumPy can do the same job, ask `pays` first."""

    def __init__(self, function: Any) -> None:
        self.plain = function
        self.__doc__ = function.__doc__
        self._variants: dict[Signature, NativeCode] = {}

    def _variant(self, args: tuple[Any, ...]) -> NativeCode:
        signature = tuple([_parameter(arg) for arg in args])
        if (variant := self._variants.get(signature)) is None:
            variant = NativeCode(lambda: self.plain, signature, lambda: fingerprint(self.plain))
            self._variants[signature] = variant
        return variant

    def __call__(self, *args: Any) -> int:
        variant = self._variant(args)
        variant.pays(float("inf") if variant.entry is None else 0.0)
        return variant.entry(*args)  # type: ignore[misc]

    def pays(self, seconds: float, *args: Any) -> bool:
        """Whether to call the kernel on arguments like `args`, given that the other way would take about `seconds`.

        The answer depends on the cache and on earlier calls, so both ways must give the very same bits.
        """
        return self._variant(args).pays(seconds)

    def run(self, seconds: float, *args: Any) -> int:
        """Runs it compiled if that pays, and otherwise as plain Python, which would take about `seconds`."""
        variant = self._variant(args)
        return variant.entry(*args) if variant.pays(seconds) else self.plain(*args)  # type: ignore[misc]


def kernel(function: Callable[..., int | None]) -> Kernel:
    return Kernel(function)


def out_of_line[F: Callable[..., Any]](function: F) -> F:
    """For a long function that a kernel calls from many places. Any other is copied into its caller."""
    function.is_out_of_line = True  # type: ignore[attr-defined]
    return function


def _parameter(arg: Any) -> Parameter:
    if type(arg) is np.ndarray:
        if not arg.flags.c_contiguous or not arg.ndim:
            raise TypeError("a kernel's arrays must be C-contiguous")
        return arg.dtype.char, arg.ndim
    return "float" if isinstance(arg, float) else "int"


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _globals_used(function: FunctionType) -> Iterator[Any]:
    """Those that it may reach through one of our modules too."""
    names = list(_global_names(function.__code__))
    for value in map(function.__globals__.get, names):
        is_ours = isinstance(value, ModuleType) and value.__name__.startswith("pydml.")
        yield from [getattr(value, name, None) for name in names] if is_ours else [value]


def functions_reached(function: FunctionType) -> list[FunctionType]:
    """The function and all those that it calls, however indirectly."""
    reached = [function]
    for caller in reached:
        for callee in _globals_used(caller):
            callee = callee.plain if isinstance(callee, Kernel) else callee
            if isinstance(callee, FunctionType) and callee not in reached:
                reached.append(callee)
    return reached


@memoized
def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return cache.digest(file.read())


@memoized
def fingerprint(function: Any) -> tuple[Any, ...]:
    """Changes whenever the source of the function or of one that it calls does, or a constant that they use."""
    reached = functions_reached(function)
    files = {f.__code__.co_filename for f in reached} | {__file__.replace("kernels.py", name) for name in _COMPILER}
    constants = [value for f in reached for value in _globals_used(f) if isinstance(value, int | float)]
    return function.__qualname__, sorted(map(_file_digest, files)), constants

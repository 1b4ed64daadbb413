"""Runs the source of generated kernels as Python: far sooner than it compiles, and with every access checked."""

import math
from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pydml.execution import generated
from pydml.runtime import intrinsics


class Pointer:
    """What compiled code is given for an array: the address of its first cell."""

    def __init__(self, cells, offset):
        self._cells, self._offset = cells, offset

    @classmethod
    def to(cls, array):
        reaches = [(size - 1) * stride // 8 for size, stride in zip(array.shape, array.strides, strict=True)]
        lowest = array[tuple(slice(-1, None) if reach < 0 else slice(None) for reach in reaches)]
        length = sum(map(abs, reaches)) + 1 if array.size else 0
        return cls(as_strided(lowest, (length,), (8,)), -sum(reach for reach in reaches if reach < 0))

    def _place(self, at):
        assert 0 <= self._offset + at < len(self._cells), "a kernel reached outside its array"
        return self._offset + at

    def __getitem__(self, at):
        if not isinstance(at, slice):
            return self._cells[self._place(at)]
        if at.stop is None:
            return Pointer(self._cells, self._offset + at.start)
        return self._cells[self._place(at.start or 0) : self._place(at.stop - 1) + 1]

    def __setitem__(self, at, value):
        self._cells[self._place(at)] = value


def _as_in_c(name):
    def function(*args):
        try:
            return np.float64(getattr(math, name)(*args))
        except ValueError, OverflowError:
            return getattr(np, {"asin": "arcsin", "acos": "arccos"}.get(name, name))(*args)

    return function


def _on_exact_ints(function):
    return lambda a, b: function(int(a), int(b))


_MACHINE = {
    "float": np.float64,
    "as_double": np.float64,
    "int": lambda x: int(x) if math.isfinite(x) else 0,
    "select": lambda test, yes, no: yes if test else no,
    "math": SimpleNamespace(**{name: _as_in_c(name) if callable(x) else x for name, x in vars(math).items()}),
    **{name: _on_exact_ints(f) for name, f in vars(intrinsics).items() if name.endswith(("_overflows", "quotient"))},
}


def interpreted_code(source, signature):
    """Stands in for generated.native_code."""
    names = generated._VOCABULARY | _MACHINE
    exec(source, names)
    converters = [{"int": int, "float": np.float64}.get(parameter, Pointer.to) for parameter in signature]

    def entry(*args):
        return names["generated"](*[convert(arg) for convert, arg in zip(converters, args, strict=True)])

    return SimpleNamespace(entry=entry, pays=lambda seconds: True)

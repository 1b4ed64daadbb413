"""The addresses of the loops inside NumPy's ufuncs, for kernels that must round exactly as NumPy does."""

from ctypes import POINTER, Structure, c_byte, c_int, c_int64
from functools import cache

import numpy as np


class _UFunc(Structure):
    """The start of PyUFuncObject, in NumPy's C interface."""

    _fields_ = (
        ("header", c_byte * object.__basicsize__),
        ("counts", c_int * 4),
        ("functions", POINTER(c_int64)),
        ("data", POINTER(c_int64)),
    )


@cache
def inner_loop(name: str) -> tuple[int, int]:
    """The function of that ufunc for doubles, and the last argument that it is called with."""
    ufunc = getattr(np, name)
    number, fields = ufunc.types.index("d" * ufunc.nin + "->d"), _UFunc.from_address(id(ufunc))
    return fields.functions[number], fields.data[number] if fields.data else 0

"""The values of DML and their kinds.

Scalars are Python's own bool, int, float and str, never NumPy's. A matrix is a 2-D float64 ndarray of any strides,
or a CSR array with sorted indices and no duplicates, which may store explicit zeros.
No operation changes a value that it is given.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from pydml.runtime.frame import Frame
from pydml.runtime.lists import DMLList

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type Dense = np.ndarray[Any, np.dtype[np.float64]]
type Sparse = csr_array
type Matrix = Dense | Sparse
type Scalar = bool | int | float | str
type Value = Any

# A kind is a set of bits, so that the compiler can say "an int or a double".
type Kind = int
BOOLEAN, INT, DOUBLE, STRING, MATRIX, FRAME, LIST, ABSENT = (1 << bit for bit in range(8))
NUMBER = BOOLEAN | INT | DOUBLE
SCALAR = NUMBER | STRING
ANY = SCALAR | MATRIX | FRAME | LIST

KIND_OF_TYPE: dict[type, Kind] = {
    bool: BOOLEAN,
    int: INT,
    float: DOUBLE,
    str: STRING,
    Frame: FRAME,
    DMLList: LIST,
    type(None): ABSENT,
}
_SCALAR_TYPES = (float, int, str)
KIND_NAMES = {
    BOOLEAN: "a boolean",
    INT: "an integer",
    DOUBLE: "a double",
    STRING: "a string",
    MATRIX: "a matrix",
    FRAME: "a frame",
    LIST: "a list",
}


def kind_of(value: Value) -> Kind:
    return KIND_OF_TYPE.get(type(value), MATRIX)


def is_matrix(value: Value) -> bool:
    return type(value) not in KIND_OF_TYPE


def is_scalar(value: Value) -> bool:
    return isinstance(value, _SCALAR_TYPES)


def describe_kind(kind: Kind) -> str:
    names = []
    for group, name in {SCALAR: "a scalar", INT | DOUBLE: "a number", **KIND_NAMES}.items():
        if kind & group == group:
            names.append(name)
            kind &= ~group
    return " or ".join(names) or "nothing"


def describe(value: Value) -> str:
    """The value as an error message names it: "a 3 x 4 matrix", "the string 'abc'"."""
    from pydml.runtime.numerals import scalar_text

    kind = kind_of(value)
    if kind == STRING:
        return f"the string {value if len(value) <= 60 else value[:57] + '...'!r}"
    if kind & SCALAR:
        return f"the {KIND_NAMES[kind].split()[1]} {scalar_text(value)}"
    if kind == LIST:
        return f"a list of {len(value)}"
    if kind == ABSENT:
        return "nothing"
    return f"a {value.shape[0]} x {value.shape[1]} {'frame' if kind == FRAME else 'matrix'}"

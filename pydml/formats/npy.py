"""The format `npy`: NumPy's file of one array."""

import numpy as np

from pydml.formats.description import Description
from pydml.formats.sources import parts_of, seekable
from pydml.formats.targets import open_output
from pydml.formats.whole_arrays import as_matrix, decoding, stacked
from pydml.runtime.matrices import dense
from pydml.runtime.values import Dense, Matrix


def _read_part(path: str) -> Dense:
    with seekable(path) as source, decoding(path, "a NumPy file of numbers"):
        return as_matrix(path, np.lib.format.read_array(source, allow_pickle=False))


def read_matrix(path: str, description: Description) -> Matrix:
    return stacked(path, [_read_part(part) for part in parts_of(path)])


def write_matrix(X: Matrix, path: str, description: Description) -> Description:
    with open_output(path) as target:
        np.save(target, dense(X))
    return description

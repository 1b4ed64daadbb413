"""The format `hdf5`: a matrix as one dataset of a file."""

from __future__ import annotations

import h5py
import numpy as np

from pydml.formats.description import Description
from pydml.formats.sources import parts_of, seekable
from pydml.formats.targets import open_output
from pydml.formats.whole_arrays import as_matrix, choose_dataset, decoding, matrix_shape, stacked
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense
from pydml.runtime.values import Dense, Matrix

DEFAULT_DATASET = "systemdsh5"


def _read_part(path: str, wanted: str | None) -> Dense:
    with seekable(path) as source, decoding(path, "an HDF5 file"), h5py.File(source) as file:
        names: list[str] = []
        file.visititems(lambda name, item: names.append(name) if isinstance(item, h5py.Dataset) else None)
        dataset = file[choose_dataset(path, wanted, names)]
        matrix_shape(path, dataset.shape, dataset.dtype)
        return as_matrix(path, np.asarray(dataset))


def read_matrix(path: str, description: Description) -> Matrix:
    return stacked(path, [_read_part(part, description.dataset) for part in parts_of(path)])


def write_matrix(X: Matrix, path: str, description: Description) -> Description:
    name = description.dataset or DEFAULT_DATASET
    if any(step in ("", ".") or "\0" in step for step in name.removeprefix("/").split("/")):
        raise DMLError(f"{name!r} cannot be the name of a dataset")
    with open_output(path, seeks=True) as target, h5py.File(target, "w", libver="earliest") as file:
        file.create_dataset(name, data=dense(X))
    return description._replace(dataset=name)

"""The format `hdf5`: a matrix as one dataset of a file."""

from functools import partial
from typing import Any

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


class _QuietFile:
    """Keeps a full disk from h5py, which would go on calling the file with the exception still pending."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return partial(self._attempt, getattr(self._file, name))

    def _attempt(self, method: Any, *args: Any) -> Any:
        try:
            return method(*args)
        except OSError as failure:
            self.failure = self.failure or failure
            return 0


def write_matrix(X: Matrix, path: str, description: Description) -> Description:
    name = description.dataset or DEFAULT_DATASET
    if any(step in ("", ".") or "\0" in step for step in name.removeprefix("/").split("/")):
        raise DMLError(f"{name!r} cannot be the name of a dataset")
    with open_output(path, seeks=True) as output:
        with h5py.File(target := _QuietFile(output), "w", libver="earliest") as file:
            file.create_dataset(name, data=dense(X))
        if target.failure:
            raise target.failure
    return description._replace(dataset=name)

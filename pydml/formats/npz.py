"""The format `npz`: NumPy's archive of named arrays, or SciPy's of one sparse matrix."""

import numpy as np

from pydml.formats.description import Description
from pydml.formats.sources import seekable
from pydml.formats.targets import open_output
from pydml.formats.whole_arrays import as_matrix, choose_dataset, decoding, matrix_shape
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense, is_dense, settle
from pydml.runtime.values import Matrix

DEFAULT_DATASET = "arr_0"
_SPARSE_MEMBERS = {"format", "shape", "data"}


def _read_sparse(path: str) -> Matrix:
    from scipy.sparse import load_npz

    with seekable(path) as source:
        S = load_npz(source)
    matrix_shape(path, (), S.dtype)
    if hasattr(S, "check_format"):
        S.check_format()  # SciPy's conversions trust the indices
    S = S.reshape(-1, 1) if S.ndim == 1 else S
    memory.require_room(S.shape[0], S.shape[1], 8.0 * S.shape[0])
    return settle(S)


def read_matrix(path: str, description: Description) -> Matrix:
    with seekable(path) as source, decoding(path, "a NumPy archive of numbers"):
        archive = np.lib.npyio.NpzFile(source, allow_pickle=False)
        if description.dataset is None and _SPARSE_MEMBERS.issubset(archive):
            return _read_sparse(path)
        return as_matrix(path, archive[choose_dataset(path, description.dataset, archive.files)])


def write_matrix(X: Matrix, path: str, description: Description) -> Description:
    name = description.dataset or DEFAULT_DATASET
    if name in ("file", "allow_pickle") or "\0" in name or name.startswith("/"):
        raise DMLError(f"{name!r} cannot be the name of a dataset")
    with open_output(path, seeks=True) as target:
        if is_dense(X) or description.dataset:
            np.savez(target, **{name: dense(X)})  # type: ignore[arg-type]
        else:
            from scipy.sparse import save_npz

            save_npz(target, X, compressed=False)
    return description

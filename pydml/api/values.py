"""Python's values as DML's, and back."""

import numbers
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pydml.api.clusters import is_dask_array
from pydml.runtime import memory
from pydml.runtime.casts import checked_int
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import csr, dense
from pydml.runtime.signatures import REQUIRED
from pydml.runtime.values import (
    FRAME,
    LIST,
    MATRIX,
    STRING,
    Dense,
    DMLList,
    Frame,
    Kind,
    Matrix,
    Value,
    describe,
    is_matrix,
    is_scalar,
    kind_of,
)

LARGEST_DENSIFIED_BYTES = 1 << 30

FLOAT = np.dtype(np.float64)


def check_variable_name(name: Any) -> None:
    if not (isinstance(name, str) and name.isascii() and name.isidentifier() and name[0] != "_"):
        raise DMLError(f"{name!r} cannot be the name of a DML variable")


def to_dml(value: Any, role: str, backend: Any = None) -> Value:
    """Shares memory with `value` wherever it can: DML never changes what it is given."""
    kind = type(value)
    if kind is np.ndarray and value.dtype is FLOAT and value.ndim == 2 and value.flags.aligned:
        return value
    if kind is float or kind is bool or kind is str or kind is DMLList or kind is Frame:
        return value
    if isinstance(value, np.ndarray | np.generic):
        return _from_numpy(value, role)
    if isinstance(value, int):
        return checked_int(int(value))
    if isinstance(value, numbers.Real | str):
        return str(value) if isinstance(value, str) else float(value)
    if backend and is_dask_array(value):
        return backend.from_dask(value)
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(value):  # a dok_array is a dict too
        return _from_scipy(value, role)
    if isinstance(value, Mapping):
        return DMLList([to_dml(entry, role, backend) for entry in value.values()], map(str, value) if value else None)
    if isinstance(value, list | tuple):
        return DMLList([to_dml(entry, role, backend) for entry in value])
    if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame | pandas.Series):
        from pydml.frames.pandas_bridge import from_pandas

        return from_pandas(value)
    if hasattr(value, "__array__") or isinstance(value, range):
        return _from_numpy(np.asarray(value), role)
    if hasattr(value, "__fspath__"):
        return value.__fspath__()
    raise DMLError(f"{role} is {'None' if value is None else 'of type ' + kind.__name__}, which DML has no value for")


def as_declared(value: Any, wanted: Kind, role: str, backend: Any = None) -> Value:
    """As to_dml, but a value that can stand for one of the `wanted` kinds becomes that."""
    if backend and is_dask_array(value):
        return backend.from_dask(value)
    if wanted & MATRIX and not wanted & (FRAME | LIST):
        return _as_matrix(value, role)
    if wanted & LIST and not wanted & MATRIX and isinstance(value, np.ndarray) and value.ndim == 1:
        value = value.tolist()
    if wanted == STRING and isinstance(value, dict):  # the spec of a transform
        import json

        return json.dumps(value, default=lambda entry: _listed(entry, role))
    converted = to_dml(value, role, backend)
    if wanted == FRAME and kind_of(converted) == MATRIX:
        from pydml.builtins.registry import all_builtins

        return all_builtins()["as.frame"].function(converted)
    return converted


def _listed(entry: Any, role: str) -> Any:
    if not hasattr(entry, "tolist"):
        raise DMLError(f"{role} holds a value of type {type(entry).__name__}, which JSON cannot")
    return entry.tolist()


def _as_matrix(value: Any, role: str) -> Value:
    """Nested lists and tables of numbers are matrices too."""
    if isinstance(value, list | tuple):
        try:
            value = np.array(value)
        except ValueError:
            raise DMLError(f"{role} must be a matrix, but its rows differ in length") from None
    converted = to_dml(value, role)
    if type(converted) is Frame:
        from pydml.frames.casts import to_matrix

        return to_matrix(converted)
    return converted


def explain_conversions(error: DMLError, values: Iterable[Value]) -> None:
    """If the error is about a list or a DataFrame from Python where a matrix would do, says how to pass one."""
    for value in values:
        is_candidate = type(value) is Frame or (type(value) is DMLList and not value.names)
        if is_candidate and re.search(
            rf"(matrix, not|cannot (apply|take|compute) .*) ?{describe(value)}", error.message
        ):
            source = "a DataFrame is a frame" if type(value) is Frame else "a Python list is a list"
            error.hint = f"{source} in DML; for a matrix, pass np.asarray(x, float)"


def _from_numpy(value: Any, role: str) -> Value:
    if value.ndim == 0 and value.dtype.kind in "biufU":
        return to_dml(float(value) if value.dtype.kind == "f" else value.item(), role)
    if value.dtype == object and value.ndim and all(x is None or isinstance(x, numbers.Real) for x in value.flat):
        value = value.astype(np.float64)
    if value.dtype.kind not in "biuf":
        cells = "text" if value.dtype.kind in "SUT" else f"{value.dtype} values"
        hint = "pass text or mixed columns as a DataFrame" if value.dtype.kind in "SUTOV" else None
        raise DMLError(f"{role} holds {cells}, and a matrix holds real numbers", hint=hint)
    if value.ndim > 2:
        raise DMLError(f"{role} has {value.ndim} dimensions, and a matrix has two", hint="use X.reshape(len(X), -1)")
    if hasattr(value, "mask"):
        value = value.astype(np.float64).filled(np.nan)
    matrix = np.require(value, np.float64, ["ALIGNED", "ENSUREARRAY"])
    return matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix


def _from_scipy(value: Any, role: str) -> Matrix:
    if value.dtype.kind not in "biuf" or value.ndim > 2:
        raise DMLError(f"{role} must be a sparse matrix of real numbers with two dimensions")
    matrix = csr(value.reshape(-1, 1) if value.ndim == 1 else value)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


class Exporter:
    """Converts the results of one call, so that none shares memory with an argument or with another."""

    def __init__(self, arguments: Iterable[Value], backend: Any = None) -> None:
        self._taken: list[Any] = []
        self.keeps_sparse = False
        self._copies_views = False  # they may look into the arrays inside an argument
        self._backend = backend
        self._reserve(arguments)

    def _reserve(self, values: Iterable[Value]) -> None:
        for value in values:
            if type(value) is np.ndarray:
                self._taken.append(value)
            elif type(value) is DMLList:
                self._reserve(value)
            elif not is_scalar(value) and value is not REQUIRED:
                self._copies_views = True
                self.keeps_sparse |= hasattr(value, "indptr")

    def export(self, value: Value) -> Any:
        if self._backend and is_dask_array(value := self._backend.export(value)):
            return value
        if type(value) is np.ndarray:
            return self._unshared(value)
        if type(value) is DMLList:
            entries = [self.export(entry) for entry in value]
            return dict(zip(value.names, entries, strict=True)) if value.names else entries
        if type(value) is Frame:
            from pydml.frames.pandas_bridge import to_pandas

            return to_pandas(value)
        if not is_matrix(value):
            return value
        too_large = 8 * value.shape[0] * value.shape[1] > LARGEST_DENSIFIED_BYTES
        if not self.keeps_sparse and not too_large:
            return dense(value)
        result = csr(value, copy=True)
        result.eliminate_zeros()
        return result

    def _unshared(self, X: Dense) -> Dense:
        if X.base is None:  # it owns its memory, so it can overlap only itself and its views
            is_free = not any(other is X or other.base is X for other in self._taken)
        else:
            is_free = memory.is_whole_buffer(X) and not self._copies_views
            is_free = is_free and not any(np.may_share_memory(X, other) for other in self._taken)
        if not is_free:
            return X.copy()
        self._taken.append(X)
        return X

"""Reading and writing any value: the choice of format, and what all formats have in common."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any
from urllib.parse import unquote

import numpy as np

from pydml.formats import scalars
from pydml.formats.description import Description, with_mtd, write_mtd
from pydml.formats.sources import parts_of, read_bytes
from pydml.formats.targets import LIST_ENTRY, replacing
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.frame import Frame
from pydml.runtime.lists import DMLList
from pydml.runtime.matrices import is_dense
from pydml.runtime.values import Value, is_scalar

# Each module has read_KIND(path, description) and write_KIND(value, path, description) for the kinds that it holds.
# A writer returns the description, with whatever a reader will need to know.
_MODULES = {
    "text": {"matrix": "triples", "frame": "triples"},
    "csv": {"matrix": "csv_matrix", "frame": "csv_frame"},
    "mm": {"matrix": "matrix_market"},
    "libsvm": {"matrix": "libsvm"},
    "binary": {"matrix": "binary_matrix", "frame": "binary_frame"},
    "hdf5": {"matrix": "hdf5"},
    "parquet": {"matrix": "parquet", "frame": "parquet"},
    "npy": {"matrix": "npy"},
    "npz": {"matrix": "npz"},
}
_NAMED_BY_EXTENSION = {".parquet": "parquet", ".npy": "npy", ".npz": "npz"}
_READ_BY_EXTENSION = _NAMED_BY_EXTENSION | {".csv": "csv", ".tsv": "csv", ".mtx": "mm", ".h5": "hdf5", ".hdf5": "hdf5"}
_READ_BY_EXTENSION |= {".libsvm": "libsvm", ".svm": "libsvm"}
_SIGNATURES = {b"%%MatrixMarket": "mm", b"SEQ\x06": "binary"}
_UNNAMED = "null"


def read(path: str, given: Description) -> Value:
    with reporting("read", path):
        return _read(local_path(path), given)


def write(value: Value, path: str, given: Description) -> None:
    with reporting("write", path):
        path = local_path(path)
        given = given._replace(format=given.format or _NAMED_BY_EXTENSION.get(_extension(path), "text"))
        _require_format(given.format)
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            _write_data(value, path, given)  # a device or a pipe, which has no .mtd and cannot be replaced
        else:
            with replacing(path) as draft:
                write_mtd(draft, _write_data(value, draft, given))


@contextmanager
def reporting(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise DMLError(f"cannot {verb} {path}: {failure.strerror or failure}") from None
    except RecursionError:
        raise DMLError(f"cannot {verb} {path}: its lists are nested too deeply") from None
    except MemoryError:
        raise DMLError(f"cannot {verb} {path}: there is not enough memory") from None


def local_path(path: str) -> str:
    path = path.removeprefix("file://").removeprefix("file:")
    if not path or "\0" in path:
        raise DMLError(f"{path!r} is not the name of a file")
    if path.partition("://")[0].isalnum() and "://" in path:
        raise DMLError(f"only local files can be read and written, not {path}")
    return path.rstrip("/") or path


def _extension(path: str) -> str:
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def _require_format(name: Any) -> None:
    if name not in _MODULES:
        hint = did_you_mean(name, _MODULES) or f"the formats are {', '.join(_MODULES)}"
        raise DMLError(f"the format {name!r} is not supported", hint=hint)


def _handler(verb: str, kind: str, name: Any) -> Any:
    _require_format(name)
    if kind not in _MODULES[name]:
        others = ", ".join(other for other, kinds in _MODULES.items() if kind in kinds)
        raise DMLError(f"the format {name} cannot hold a {kind}", hint=f"these can: {others}")
    return getattr(import_module(f"pydml.formats.{_MODULES[name][kind]}"), f"{verb}_{kind}")


def _missing(path: str) -> DMLError:
    folder, name = os.path.split(path)
    hint = None if os.path.isabs(path) else f"the path is taken from the working folder, {os.getcwd()}"
    with suppress(OSError):
        hint = did_you_mean(name, [other for other in os.listdir(folder or ".") if other != name + ".mtd"]) or hint
    return DMLError(f"cannot read {path}: there is no such file", hint=hint)


def guess_format(path: str) -> str:
    part = parts_of(path)[0]
    start = read_bytes(part, 16) if os.path.isfile(part) else b""
    signed = next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)
    return signed or _READ_BY_EXTENSION.get(_extension(path)) or _READ_BY_EXTENSION.get(_extension(part), "text")


def _read(path: str, given: Description) -> Value:
    if not os.path.exists(path):
        raise _missing(path)
    description = with_mtd(path, given)
    kind = description.data_type or ("frame" if description.schema else "matrix")
    if kind == "scalar":
        return scalars.read_scalar(path, description)
    if kind == "list":
        return _read_list(path, description)
    if description.format is None:
        sep = description.sep or ("\t" if _extension(path) == ".tsv" else None)
        description = description._replace(format=guess_format(path), sep=sep)
    value = _handler("read", kind, description.format)(path, description)
    if description.format != "libsvm":  # whose `cols` leaves out the label
        description.require_shape(path, value.shape)
    return value


def _read_list(path: str, description: Description) -> DMLList:
    names = [name for name in os.listdir(path) if os.path.isfile(os.path.join(path, name + ".mtd"))]
    entries = sorted((int(found[1]), found[2], name) for name in names if (found := LIST_ENTRY.fullmatch(name)))
    count = len(entries) if description.rows is None else description.rows
    if len(entries) != count or any(at != entry[0] for at, entry in enumerate(entries)):
        raise DMLError(f"{path} should hold the {count} entries of a list, numbered from 0, each with an .mtd file")
    items = [_read(os.path.join(path, name), Description()) for _, _, name in entries]
    named = any(label != _UNNAMED for _, label, _ in entries)
    return DMLList(items, [unquote(label) for _, label, _ in entries] if named else None)


def _write_data(value: Value, path: str, given: Description) -> Description:
    if is_scalar(value):
        return scalars.write_scalar(value, path, given)
    described = given._replace(rows=value.shape[0], cols=value.shape[1])
    if isinstance(value, DMLList):
        os.mkdir(path)
        for at, item in enumerate(value):
            entry = os.path.join(path, f"{at}_{_file_name(value.names[at]) if value.names else _UNNAMED}")
            write_mtd(entry, _write_data(item, entry, given))
        return described._replace(data_type="list", value_type="unknown")
    if isinstance(value, Frame):
        from pydml.formats.columns import schema_text

        described = described._replace(data_type="frame", schema=schema_text(value))
    else:
        nonzeros = int(np.count_nonzero((value if is_dense(value) else value.data) != 0))
        described = described._replace(data_type="matrix", value_type="double", nnz=nonzeros)
    return _handler("write", str(described.data_type), given.format)(value, path, described)


def _file_name(label: str) -> str:
    """A name from a list, with escapes for what would take it out of the folder or change how it is read."""
    return "%6Eull" if label == _UNNAMED else "".join(f"%{ord(c):02X}" if c in "%/\\.\0" else c for c in label)

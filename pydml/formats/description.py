"""What is known about a file, from the arguments of read() or write() and from the .mtd file beside it."""

import json
import os
import re
import time
from typing import Any, NamedTuple

from pydml.formats.sources import read_text
from pydml.runtime.errors import DMLError, did_you_mean

DATA_TYPES = ("matrix", "frame", "scalar", "list")
_SYNONYMS = {
    "format": {"ijv": "text", "mtx": "mm", "h5": "hdf5"},
    "value_type": {"fp64": "double", "fp32": "double", "int64": "int", "int32": "int", "integer": "int"},
}
_SIZES = ("rows", "cols", "nnz", "rows_in_block", "cols_in_block")
_FLAGS = ("header", "fill")
_WORDS = ("data_type", "value_type", "format")
_TEXTS = ("schema", "sep", "indSep", "dataset", "dec", "encoding")
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*[}\]])', re.DOTALL)


class Description(NamedTuple):
    """The fields have DML's names. None stands for "not said"."""

    data_type: str | None = None
    value_type: str | None = None
    schema: str | None = None
    rows: int | None = None
    cols: int | None = None
    rows_in_block: int | None = None
    cols_in_block: int | None = None
    nnz: int | None = None
    format: str | None = None
    header: bool | None = None
    sep: str | None = None
    indSep: str | None = None
    dataset: str | None = None
    fill: bool | None = None
    default: float | None = None
    naStrings: tuple[str, ...] | None = None
    dec: str | None = None
    skip: int | None = None
    encoding: str | None = None
    sparse: bool | None = None
    description: str | None = None

    def said(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value is not None}

    def require_shape(self, path: str, shape: tuple[int, int]) -> None:
        for key, unit, found in ("cols", "columns", shape[1]), ("rows", "rows", shape[0]):
            if (declared := getattr(self, key)) not in (None, found):
                cause = "the file may be cut short; if not, correct" if found < declared else "correct or remove"
                raise DMLError(
                    f"{path} has {found} {unit}, but is declared to have {declared}",
                    hint=f"{cause} {key} in {path}.mtd or in the call",
                )

    def require_nonzeros(self, path: str, found: int) -> None:
        """Formats that list only the non-zeros have no other sign of being cut short."""
        if self.nnz is not None and found < self.nnz:
            raise DMLError(
                f"{path} has {found} non-zero cells, but is declared to have {self.nnz}",
                hint=f"the file may be cut short; if not, correct nnz in {path}.mtd",
            )


def _checked(key: str, value: Any) -> Any:
    """The usual form of a setting. Raises ValueError with what it should have been."""
    if key in _SIZES or key == "skip":
        if not re.fullmatch(r"-?[0-9]{1,18}(\.0)?", str(value)) or float(value) < (0 if key == "skip" else -1):
            raise ValueError("a whole number that is not negative")
        size = int(str(value).removesuffix(".0"))
        return None if size < 0 else size
    if key in _FLAGS:
        if str(value).lower() not in ("true", "false"):
            raise ValueError("true or false")
        return str(value).lower() == "true"
    if key == "default":
        try:
            return float(str(value))
        except ValueError:
            raise ValueError("a number") from None
    if key == "naStrings":
        marks = value.split("·") if isinstance(value, str) else value
        if not isinstance(marks, list | tuple):
            raise ValueError("a list of strings")
        return tuple(sorted({str(mark) for mark in marks})) or None
    if key in _WORDS or key in _TEXTS:
        if not isinstance(value, str) or not value or re.search("[\ud800-\udfff]", value):
            raise ValueError("a string that is not empty")
        return _SYNONYMS.get(key, {}).get(value.lower(), value.lower()) if key in _WORDS else value
    return value


def describe_file(settings: dict[str, Any], origin: str = "") -> Description:
    """Checks the settings that are not None. Others than Description's are ignored."""
    checked = {}
    for key, value in settings.items():
        if value is not None and key in Description._fields:
            try:
                checked[key] = _checked(key, value)
            except ValueError as wanted:
                raise DMLError(f"{origin}{key} must be {wanted}, not {value!r:.60}") from None
    if (kind := checked.get("data_type", "matrix")) not in DATA_TYPES:
        hint = did_you_mean(kind, DATA_TYPES)
        raise DMLError(f"{origin}data_type must be matrix, frame, scalar or list, not {kind!r}", hint=hint)
    return Description(**checked)


def read_mtd(path: str) -> Description:
    """What `path`.mtd says, if there is such a file."""
    path += ".mtd"
    if not os.path.exists(path):
        return Description()
    text = _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", read_text(path))
    try:
        settings = json.loads(text, strict=False)
    except json.JSONDecodeError as failure:
        raise DMLError(f"{path}, line {failure.lineno}: this is not valid JSON ({failure.msg})") from None
    except RecursionError, ValueError:
        settings = None
    if not isinstance(settings, dict):
        raise DMLError(f'{path} must hold a JSON object, such as {{"format": "csv"}}')
    stored = describe_file(settings, f"{path}: ")
    if stored.format == "libsvm" and stored.cols and "created" in settings and "indSep" not in settings:
        return stored._replace(cols=stored.cols - 1)  # SystemDS's writer counts the label, and its reader does not
    return stored


def _comparable(key: str, value: Any) -> Any:
    if key == "schema":
        from pydml.formats.columns import schema_types

        return schema_types(value)
    return repr(value)  # NaN equals itself


def with_mtd(path: str, given: Description) -> Description:
    """The arguments of read() together with the .mtd file, which must agree with them."""
    stored = read_mtd(path).said()
    for key, value in given.said().items():
        if _comparable(key, stored.setdefault(key, value)) != _comparable(key, value):
            raise DMLError(
                f"read() says {key}={json.dumps(value)}, but {path}.mtd says {json.dumps(stored[key])}",
                hint=f"leave {key} out of the call, or correct the .mtd file",
            )
    return Description(**stored)


def write_mtd(path: str, description: Description) -> None:
    settings = description._replace(sparse=None).said()
    settings |= {"author": "pydml", "created": time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())}
    with open(path + ".mtd", "w", encoding="ascii") as file:
        file.write(json.dumps(settings, indent=4) + "\n")

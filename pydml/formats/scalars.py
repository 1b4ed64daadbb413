"""A file that holds one value as text, and numbers as data files spell them."""

from pydml.formats.description import Description
from pydml.formats.sources import read_text
from pydml.formats.targets import write_chunks
from pydml.runtime.casts import to_int
from pydml.runtime.errors import DMLError
from pydml.runtime.numerals import parse_double, scalar_text
from pydml.runtime.values import Scalar

MISSING = ("NA", "N/A", "#N/A")  # as R and spreadsheets write it; NaN itself is a number
_TYPE_NAMES = {bool: "boolean", int: "int", float: "double", str: "string"}


def number_in(cell: str) -> float | None:
    """The number that Java, R or NumPy would write so, if any."""
    try:
        return float(cell) if cell.isascii() and "_" not in cell else None
    except ValueError:
        try:
            return parse_double(cell)
        except DMLError:
            return None


def read_scalar(path: str, description: Description) -> Scalar:
    text = read_text(path, description.encoding)
    wanted = description.value_type or "double"
    if wanted not in _TYPE_NAMES.values():
        raise DMLError(f"value_type must be double, int, boolean or string, not {wanted!r}")
    if wanted == "string":
        return text.replace("\r\n", "\n").removesuffix("\n")
    cell = text.strip()
    if wanted == "boolean":
        if cell.lower() in ("true", "false"):
            return cell.lower() == "true"
    elif (number := number_in(cell)) is not None:
        if wanted == "double":
            return number
        if number.is_integer() and abs(number) <= 2**63:
            return to_int(cell)
    raise DMLError(
        f"{path} holds {cell[:60]!r}, which is not of type {wanted}", hint='value_type="string" reads any text'
    )


def write_scalar(value: Scalar, path: str, description: Description) -> Description:
    text = scalar_text(value)
    # The reader takes CRLF for LF and drops a byte order mark and the last line end, so each gets a spare.
    text = text.replace("\r\n", "\r\r\n") + ("\n" if text.endswith("\n") else "")
    write_chunks(path, [text.encode("utf-8-sig" if text.startswith("\ufeff") else "utf-8", "replace")])
    kind = _TYPE_NAMES[type(value)]
    return Description(data_type="scalar", value_type=kind, format="text", description=description.description)

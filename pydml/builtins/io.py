"""Reading and writing files. The formats are in pydml.formats."""

from pydml.builtins.registry import Effect, builtin
from pydml.runtime.errors import DMLError
from pydml.runtime.lists import DMLList
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import Value, describe, is_scalar


def strings_of(given: str | DMLList | None, role: str) -> str | list[str] | None:
    if not isinstance(given, DMLList):
        return given
    for item in given:
        if not is_scalar(item):
            raise DMLError(f"{role} must be a list of strings, and holds {describe(item)}")
    return [scalar_text(item) for item in given]


@builtin("read", effect=Effect.WORLD)
def read(
    iofilename: str,
    *,
    data_type: str | None = None,
    format: str | None = None,
    value_type: str | None = None,
    schema: str | DMLList | None = None,
    rows: int | None = None,
    cols: int | None = None,
    nnz: int | None = None,
    rows_in_block: int | None = None,
    cols_in_block: int | None = None,
    header: bool | None = None,
    sep: str | None = None,
    fill: bool | None = None,
    default: float | None = None,
    naStrings: str | DMLList | None = None,
    dec: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    indSep: str | None = None,
    dataset: str | None = None,
) -> Value:
    """The matrix, frame, scalar or list in a file, described by the arguments and by the .mtd file beside it.

    The formats are csv, text, mm, libsvm, binary, hdf5, parquet, npy and npz.
    """
    settings = dict(locals(), naStrings=strings_of(naStrings, "naStrings"), nnz=None)  # nnz is only an estimate here
    from pydml.formats import description, files

    if isinstance(types := strings_of(schema, "schema"), list):
        settings["schema"] = ",".join(types)
    return files.read(iofilename, description.describe_file(settings))


@builtin("write", effect=Effect.WORLD)
def write(
    target: Value,
    iofilename: str,
    format: str | None = None,
    *,
    header: bool | None = None,
    sep: str | None = None,
    sparse: bool | None = None,
    indSep: str | None = None,
    dataset: str | None = None,
    rows_in_block: int | None = None,
    cols_in_block: int | None = None,
    description: str | None = None,
    data_type: str | None = None,
    value_type: str | None = None,
) -> None:
    """Writes a value and an .mtd file that describes it, in one of read()'s formats: by default, text.

    What was there is replaced only once the new file is complete. As in SystemDS, `data_type` and `value_type` are
    ignored: the value has its own.
    """
    settings = dict(locals(), data_type=None, value_type=None)
    from pydml.formats import files
    from pydml.formats.description import describe_file

    files.write(target, iofilename, describe_file(settings))


@builtin("federated", effect=Effect.WORLD)
def federated(*positional: Value, **named: Value) -> Value:
    """Not supported: pydml has no federated workers."""
    raise DMLError("federated() is not supported: pydml has no federated workers", hint="read() loads local files")

"""Writing a large matrix as a folder of parts, one for each block, as SystemDS does on Spark."""

import os
import struct
from itertools import repeat
from typing import Any

from pydml.builtins import io
from pydml.distributed.blocked import Blocked
from pydml.distributed.cluster import Cluster
from pydml.distributed.dispatch import executor
from pydml.formats import binary_matrix, files
from pydml.formats.description import Description, describe_file, read_mtd, write_mtd
from pydml.formats.sequence_file import read_records
from pydml.formats.targets import replacing
from pydml.runtime.errors import DMLError
from pydml.runtime.values import Matrix, Value

FORMATS = ("csv", "parquet", "binary")


def _write_part(X: Matrix, top: int, folder: str, number: int, given: Description) -> Description:
    if not os.path.isdir(folder):
        destination = os.path.dirname(os.path.dirname(folder))  # the draft is inside a staging folder
        raise DMLError(f"a worker cannot see {destination}", hint="write to a shared folder")
    path = os.path.join(folder, f"part-{number:05}")
    files.write(X, path, given._replace(header=False) if number and given.header else given)
    written = read_mtd(path)
    os.remove(path + ".mtd")
    if given.format == "binary":
        _move_down(path, top // (written.rows_in_block or 1))
    return written


def _move_down(path: str, blocks: int) -> None:
    """Each record of a binary file begins with its block's row in the grid of the whole matrix."""
    with open(path, "r+b") as file:
        for record in read_records(path, binary_matrix.CLASSES):
            file.seek(record.at)
            file.write(struct.pack(">q", record.number("q") + blocks))


@executor(io.write)
def write(cluster: Cluster, _: Any, X: Value, path: str, format: str | None = None, **settings: Value) -> Value:
    """A matrix that is within the budget is collected, and so becomes one file."""
    given = describe_file(settings | {"format": format or ("parquet" if path.lower().endswith(".parquet") else None)})
    if type(X) is not Blocked or given.format not in FORMATS or path.endswith(".gz") or cluster.can_collect(X):
        return NotImplemented
    path = files.local_path(path)
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        return NotImplemented
    bounds = cluster.stripes(X).bounds
    if given.format == "binary":
        size = given.rows_in_block or given.cols_in_block or binary_matrix.BLOCK_SIZE
        bounds = (*sorted({top - top % size for top in bounds[:-1]}), bounds[-1])
    with files.reporting("write", path), replacing(path) as draft:
        os.mkdir(draft)
        blocks = cluster.rows_of(X, bounds)
        parts = cluster.ask(_write_part, blocks, bounds, repeat(draft), range(len(blocks)), repeat(given))
        whole = parts[0]._replace(rows=X.shape[0], nnz=sum(part.nnz for part in parts), description=given.description)
        write_mtd(draft, whole)
    return None

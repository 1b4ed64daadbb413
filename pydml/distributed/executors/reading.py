"""Reading large CSV, Parquet and binary files in pieces. The workers must see the files under the same paths."""

import os
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from pydml.builtins import io
from pydml.distributed import pieces
from pydml.distributed.blocked import blocked, heights
from pydml.distributed.cluster import Cluster
from pydml.distributed.dispatch import always, executor
from pydml.formats import files
from pydml.formats.description import describe_file, with_mtd
from pydml.formats.sources import parts_of
from pydml.runtime.errors import DMLError
from pydml.runtime.values import DMLList, Matrix, Value

_DIVIDERS: dict[str | None, Callable[..., list[pieces.Piece]]] = {
    "csv": pieces.of_csv,
    "parquet": pieces.of_parquet,
    "binary": pieces.of_binary,
}


def _load(piece: pieces.Piece) -> Matrix:
    return piece()


def _shape(X: Matrix) -> tuple[int, int]:
    return X.shape


@executor(io.read, also=always)
def read(cluster: Cluster, _: Any, path: str, **settings: Value) -> Value:
    """What is small, unusual or missing is left to the local reader."""
    path = files.local_path(path)
    if not os.path.exists(path) or settings.get("schema") is not None:
        return NotImplemented
    if type(marks := settings.get("naStrings")) is DMLList:
        settings["naStrings"] = io.strings_of(marks, "naStrings")
    with files.reporting("read", path):
        description = with_mtd(path, describe_file(settings | {"nnz": None}))
        if description.data_type not in (None, "matrix") or description.schema:
            return NotImplemented
        parts = [os.path.abspath(part) for part in parts_of(path)]
        if not all(os.path.isfile(part) and not part.endswith(".gz") for part in parts):
            return NotImplemented
        if description.format is None and path.lower().endswith(".tsv"):
            description = description._replace(sep=description.sep or "\t")
        divide = _DIVIDERS.get(description.format or files.guess_format(path))
        found = divide(parts, description, cluster.limits) if divide else []
    if not found:
        return NotImplemented
    loaded = cluster.map(_load, found)
    shapes = cluster.ask(_shape, loaded)
    kept = [(block, shape) for block, shape in zip(loaded, shapes, strict=True) if shape[0]]
    if len({shape[1] for _, shape in kept}) > 1:
        raise DMLError(f"the parts of {path} differ in their numbers of columns")
    if not kept:
        return NotImplemented
    bounds, cols = tuple(accumulate((shape[0] for _, shape in kept), initial=0)), kept[0][1][1]
    description.require_shape(path, (bounds[-1], cols))
    X = blocked([block for block, _ in kept], bounds, cols)
    wanted = cluster.limits.bounds(bounds[-1], cluster.size(X) / bounds[-1])
    if max(heights(bounds)) > 2 * wanted[1] or len(bounds) > 4 * len(wanted):
        X = blocked(cluster.rows_of(X, wanted), wanted, cols)
    return cluster.delivered(X)

"""Dask arrays as blocked matrices, and back."""

from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed

from pydml.distributed.blocked import Blocked, blocked, dense_bytes, heights
from pydml.distributed.cluster import Cluster
from pydml.numerics import layout
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import csr, dense, settle, sparse
from pydml.runtime.values import Matrix, Value

LARGEST_DENSIFIED_BLOCK_BYTES = 1 << 30


def _as_matrix(chunk: Any) -> Matrix:
    if hasattr(chunk, "tocsr"):
        return settle(csr(chunk.tocsr(), copy=True))
    cells = np.ma.filled(chunk.astype(np.float64, copy=False), np.nan)
    return np.asarray(cells[:, None] if cells.ndim == 1 else cells)


def _as_block(*chunks: Any) -> Matrix:
    parts = [_as_matrix(chunk) for chunk in chunks]
    return parts[0] if len(parts) == 1 else layout.join(parts, 1)


def from_dask(cluster: Cluster, array: Any) -> Value:
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise DMLError(
            f"a matrix holds real numbers in one or two dimensions, and this Dask array has {array.ndim} "
            f"dimensions of {array.dtype}"
        )
    client = cluster.workers.client  # type: ignore[attr-defined]
    if np.isnan(array.shape).any():
        with client.as_current():
            array = client.persist(array).compute_chunk_sizes()
    rows, cols = (*array.shape, 1)[:2]
    if not rows * cols:
        return np.zeros((rows, cols))
    grid = array.to_delayed().reshape(array.numblocks[0], -1)
    stripes = [delayed(_as_block)(*chunks) for chunks, height in zip(grid, array.chunks[0], strict=True) if height]
    X = blocked(client.compute(stripes), tuple(accumulate(filter(None, array.chunks[0]), initial=0)), cols)
    return cluster.delivered(X)


def to_dask(X: Blocked) -> Any:
    """Its chunks are NumPy's, on which all of Dask's operations work, unless they are too large to be dense."""
    held = X.stripes
    shapes = [(height, held.shape[1]) for height in heights(held.bounds)]
    convert = dense if max(map(dense_bytes, shapes)) <= LARGEST_DENSIFIED_BLOCK_BYTES else sparse
    meta = convert(np.zeros((0, 0)))
    chunks = [
        da.from_delayed(delayed(convert)(block), shape, np.float64, meta)
        for block, shape in zip(held.blocks, shapes, strict=True)
    ]
    array = da.concatenate(chunks)
    return array.T if X.transposed else array

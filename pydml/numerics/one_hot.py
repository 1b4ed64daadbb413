"""outer(column, row, "==") by search, so that a one-hot matrix costs its ones and not its cells."""

from __future__ import annotations

import numpy as np

from pydml.runtime.matrices import dense, from_cells, suits_sparse
from pydml.runtime.values import Matrix


def matches(column: Matrix, row: Matrix) -> Matrix | None:
    """The result, or None if it would not be sparse."""
    rows, cols = column.shape[0], row.shape[1]
    if not suits_sparse(rows, cols, 0):
        return None
    wanted, offered = dense(column).ravel(), dense(row).ravel()
    order = np.argsort(offered, kind="stable")
    ascending = offered[order]
    first = np.searchsorted(ascending, wanted, "left")
    counts = np.where(np.isnan(wanted), 0, np.searchsorted(ascending, wanted, "right") - first)
    total = int(counts.sum())
    if not suits_sparse(rows, cols, total):
        return None
    found = np.arange(total) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    return from_cells(rows, cols, np.repeat(np.arange(rows), counts), order[found], np.ones(total))

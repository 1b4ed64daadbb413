"""outer(column, row, "==") by search, so that a one-hot matrix costs its ones and not its cells."""

import numpy as np

from pydml.runtime.matrices import canonical_csr, dense, from_cells, suits_sparse
from pydml.runtime.values import Dense, Matrix


def matches(column: Matrix, row: Matrix) -> Matrix | None:
    """The result, or None if it would not be sparse."""
    rows, cols = column.shape[0], row.shape[1]
    if not suits_sparse(rows, cols, 0):
        return None
    wanted, offered = dense(column).ravel(), dense(row).ravel()
    if suits_sparse(rows, cols, rows) and (offered == np.arange(1, cols + 1)).all():
        return _from_labels(wanted, cols)
    order = np.argsort(offered, kind="stable")
    ascending = offered[order]
    first = np.searchsorted(ascending, wanted, "left")
    counts = np.where(np.isnan(wanted), 0, np.searchsorted(ascending, wanted, "right") - first)
    total = int(counts.sum())
    if not suits_sparse(rows, cols, total):
        return None
    found = np.arange(total) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    return from_cells(rows, cols, np.repeat(np.arange(rows), counts), order[found], np.ones(total))


def _from_labels(labels: Dense, cols: int) -> Matrix:
    """The usual case, in which the row is 1, 2, 3 ... and a label is its own column."""
    found = (labels >= 1) & (labels <= cols) & (labels == np.floor(labels))
    ends = np.zeros(len(labels) + 1, np.int64)
    np.cumsum(found, out=ends[1:])
    return canonical_csr((len(labels), cols), np.ones(ends[-1]), labels[found] - 1, ends)

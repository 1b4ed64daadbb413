"""X[, j] in a loop that leaves X as it is. Rows lie one after another, so each column alone would read all of X."""

from typing import Any

from numpy import ndarray

from pydml.builtins.indexing import extents, index
from pydml.builtins.registry import Effect, builtin
from pydml.numerics.layout import contiguous
from pydml.runtime.memory import zeros
from pydml.runtime.values import Matrix, Value

COLUMNS_PER_PANEL = 8  # one cache line
LEAST_ROWS = 1024
PLAIN_REQUESTS = 2
MOST_CELLS_KEPT = 1 << 24


class Columns:
    """Copies of a matrix's columns, made a panel at a time once a loop has asked for a few."""

    def __init__(self, X: Matrix) -> None:
        self.shape = X.shape
        self._X: Any = X
        self._panels: dict[int, Any] = {}
        self._by_columns: Any = None
        self._requests = 0

    def column(self, at: int) -> Matrix | None:
        """None where plain indexing is as good."""
        self._requests += 1
        rows, cols = self.shape
        if self._requests <= PLAIN_REQUESTS or rows < LEAST_ROWS or cols == 1:
            return None
        if type(self._X) is ndarray:
            is_by_columns = self._X.strides[0] == self._X.itemsize
            return None if is_by_columns or rows * COLUMNS_PER_PANEL > MOST_CELLS_KEPT else self._from_panel(at)
        return self._from_sparse(at)

    def _from_sparse(self, at: int) -> Matrix:
        if self._by_columns is None:
            self._by_columns = self._X.tocsc()
        stored = slice(*self._by_columns.indptr[at : at + 2])
        column = zeros(self.shape[0], 1)
        column[self._by_columns.indices[stored], 0] = self._by_columns.data[stored]
        return column

    def _from_panel(self, at: int) -> Matrix:
        number, offset = divmod(at, COLUMNS_PER_PANEL)
        if (panel := self._panels.get(number)) is None:
            if (len(self._panels) + 1) * COLUMNS_PER_PANEL * self.shape[0] > MOST_CELLS_KEPT:
                self._panels = {}
            first = number * COLUMNS_PER_PANEL
            panel = self._panels[number] = contiguous(contiguous(self._X[:, first : first + COLUMNS_PER_PANEL]).T)
        return panel[offset].reshape(-1, 1)


@builtin(effect=Effect.NONE)
def columns_of(X: Matrix, /) -> Value:
    return Columns(X)


@builtin(effect=Effect.NONE)
def column(X: Matrix, columns: Value, col: Value, /) -> Matrix:
    """X[, col], where `columns` is columns_of(X)."""
    found = columns.column(extents(X, None, None, col, None)[1].start)
    return index(X, None, None, col, None) if found is None else found

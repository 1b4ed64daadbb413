"""Compression is a hint about storage in DML, so only its effect on values is kept."""

from __future__ import annotations

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.runtime import matrices
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.values import FRAME, MATRIX, Matrix, describe


@builtin("compress", "decompress", effect=Effect.NONE, returns=lambda X: X & (MATRIX | FRAME))
def compress(X: Matrix | Frame, /) -> Matrix | Frame:
    """Gives X back unchanged."""
    return X


@builtin("quantize_compress", effect=Effect.NONE)
def quantize_compress(X: Matrix, scale: Matrix | float, /) -> Matrix:
    """floor(X * scale), where the scale is one number, or one for each row or each cell.

    dml> print(quantize_compress(matrix("0.26 -0.26", 1, 2), 10))
    2.000 -3.000
    """
    factors = np.array([[scale]]) if isinstance(scale, float) else matrices.dense(scale)
    if factors.shape not in ((1, 1), (X.shape[0], 1), X.shape):
        raise DMLError(f"cannot scale {describe(X)} by {describe(scale)}")
    if matrices.is_dense(X):
        return np.floor(X * factors)
    stored_factors = np.broadcast_to(factors, X.shape)[matrices.stored_rows(X), X.indices]
    return matrices.with_values(X, np.floor(X.data * stored_factors))

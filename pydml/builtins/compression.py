"""Compression is a hint about storage in DML, so only its effect on values is kept."""

import math

import numpy as np

from pydml.builtins.frames import as_frame
from pydml.builtins.registry import Effect, builtin
from pydml.builtins.transform import transformencode
from pydml.numerics import layout
from pydml.runtime import matrices
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.numerals import double_text
from pydml.runtime.scope import Scope
from pydml.runtime.values import FRAME, MATRIX, Matrix, describe


@builtin("compress", "decompress", effect=Effect.NONE, returns=lambda X: X & (MATRIX | FRAME))
def compress(X: Matrix | Frame, /) -> Matrix | Frame:
    """Gives X back unchanged. With two results, [C, M] = compress(X, bins) cuts column j into bins[j] equal bins."""
    return X


@builtin(effect=Effect.NONE)
def compress_into_bins(scope: Scope, X: Matrix | Frame, bins: Matrix, /) -> tuple[Matrix, Frame]:
    """[C, M] = compress(X, bins): transformencode with bins[j] bins of equal width for column j."""
    counts = layout.cells_of(bins).tolist()
    if len(counts) > X.shape[1]:
        raise DMLError(f"compress has {len(counts)} numbers of bins for the columns of {describe(X)}")
    for count in counts:
        if not 1 <= count < math.inf:
            raise DMLError(f"compress needs at least one bin for a column, not {double_text(count)}")
    entries = [f"{{id: {at}, method: equi-width, numbins: {int(count)}}}" for at, count in enumerate(counts, 1)]
    return transformencode(scope, as_frame(X), f"{{ids: true, bin: [{', '.join(entries)}]}}")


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

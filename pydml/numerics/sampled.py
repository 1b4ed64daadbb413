"""Single cells of a dense product."""

from __future__ import annotations

import numpy as np

from pydml.runtime.matrices import stored_rows
from pydml.runtime.values import Dense, Sparse


def sampled_product(pattern: Sparse, U: Dense, V: Dense) -> Dense:
    """The cells of U %*% t(V) at the stored positions of `pattern`, in its storage order."""
    return np.einsum("ij,ij->i", U[stored_rows(pattern)], V[pattern.indices])

"""Finding the signs of the vectors that another method would give, without forming those vectors.

A probe vector that is turned along with the method's basis ends as its component along each vector of the result.
Wherever its component along our vector has the opposite sign, so has that vector.
"""

import numpy as np

from pydml.runtime.values import Dense

LARGEST_ORDER = 200  # the signs of larger problems hang on rounding, so they are left as LAPACK gives them

_PROBE = np.sin(np.arange(1.0, LARGEST_ORDER + 1) ** 2)


def with_probe(A: Dense) -> Dense:
    """A copy of A with the probe as one more row."""
    extended = np.empty((len(A) + 1, A.shape[1]))
    extended[:-1], extended[-1] = A, _PROBE[: A.shape[1]]
    return extended


def signs_to_match(components: Dense, vectors: Dense) -> Dense:
    """The 1 or -1 by which to multiply each column of `vectors` for the probe to have these components."""
    return np.copysign(1.0, components * _PROBE[: len(vectors)].dot(vectors))

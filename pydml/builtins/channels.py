"""Operations on each channel of a batch of images. A column of parameters has a row for each channel."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pydml.builtins.registry import Effect, Pattern, builtin
from pydml.numerics.windows import for_each, split
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense, is_dense, sparse, with_values
from pydml.runtime.values import Dense, Matrix, describe

BLOCK_CELLS = 1 << 17
SECONDS_PER_CELL = 6e-10


def _channel_shape(operation: str, X: Matrix, column: Matrix) -> tuple[int, int]:
    channels = column.shape[0]
    if column.shape[1] != 1 or not channels:
        raise DMLError(f"{operation} needs a column with a row for each channel, not {describe(column)}")
    if X.shape[1] % channels:
        raise DMLError(f"{operation} cannot divide the columns of {describe(X)} into {channels} equal channels")
    return X.shape[0], X.shape[1]


def _by_channel(X: Matrix, channels: int) -> Dense:
    """X indexed by image, channel and pixel."""
    return dense(X).reshape(X.shape[0], channels, X.shape[1] // channels)


def _combine(operation: np.ufunc, X: Matrix, column: Dense) -> Dense:
    out = memory.empty(*X.shape)
    # One row of biases lets NumPy run through whole images, however small their channels.
    row = np.repeat(column, X.shape[1] // len(column))
    groups = split(len(out), BLOCK_CELLS // max(1, len(row)))
    for_each(groups, lambda images: operation(dense(X[images]), row, out=out[images]), out.size * SECONDS_PER_CELL)
    return out


@builtin("bias_add", effect=Effect.NONE, pattern=Pattern.ROWWISE, fresh=True, shape=partial(_channel_shape, "bias_add"))
def bias_add(X: Matrix, b: Matrix, /) -> Matrix:
    """Adds each cell of the column b to one channel of every image in X.

    dml> print(sum(bias_add(matrix(0, 1, 6), matrix("1 10", rows=2, cols=1))))
    33.0
    """
    _channel_shape("bias_add", X, b)
    return _combine(np.add, X, dense(b))


@builtin("bias_multiply", effect=Effect.NONE, pattern=Pattern.ROWWISE, shape=partial(_channel_shape, "bias_multiply"))
def bias_multiply(X: Matrix, b: Matrix, /) -> Matrix:
    """Multiplies one channel of every image in X by each cell of the column b."""
    _channel_shape("bias_multiply", X, b)
    if is_dense(X):
        return _combine(np.multiply, X, dense(b))
    stored = sparse(X)
    return with_values(stored, stored.data * dense(b)[stored.indices // (X.shape[1] // b.shape[0]), 0])


def _columns(operation: str, X: Matrix, gamma: Matrix, *others: Matrix) -> list[Dense]:
    _channel_shape(operation, X, gamma)
    for other in others:
        if other.shape != gamma.shape:
            raise DMLError(
                f"{operation} needs {describe(gamma)} for every parameter and statistic, like its scale, "
                f"not {describe(other)}"
            )
    return [dense(column) for column in (gamma, *others)]


def _for_channels(images: Dense, task: Callable[[slice], None]) -> None:
    """Calls `task` on blocks of channels that stay in the cache over its several passes."""
    channels = images.shape[1]
    for_each(split(channels, BLOCK_CELLS * channels // max(1, images.size)), task, 4 * images.size * SECONDS_PER_CELL)


def _channel_sums(images: Dense) -> Dense:
    return images.sum(axis=2).sum(axis=0)[:, None]


def _channel_products(first: Dense, second: Dense) -> Dense:
    return np.einsum("icp,icp->ic", first, second).sum(axis=0)[:, None]


@builtin("batch_norm2d", effect=Effect.NONE, fresh=True)
def batch_norm2d(
    X: Matrix, gamma: Matrix, beta: Matrix, ema_mean: Matrix, ema_var: Matrix, mode: str, epsilon: float, mu: float, /
) -> tuple[Matrix, Matrix, Matrix, Matrix, Matrix]:
    """Standardises each channel, then scales it by gamma and shifts it by beta.

    Mode "train" uses the batch's statistics and blends them into the running ones, which keep a share mu; "test" uses
    the running ones. Gives the result, the new running mean and variance, and the mean and inverse deviation used.
    """
    scale, shift, running_mean, running_variance = _columns("batch_norm2d", X, gamma, beta, ema_mean, ema_var)
    if mode.lower() not in ("train", "test"):
        raise DMLError(f'the mode of batch_norm2d must be "train" or "test", not {describe(mode)}')
    training = mode.lower() == "train"
    out = memory.empty(*X.shape)
    images, results = _by_channel(X, len(scale)), _by_channel(out, len(scale))
    count = out.size // len(scale)
    mean, variance = running_mean.copy(), running_variance.copy()

    def normalise(block: slice) -> None:
        if training:
            mean[block] = _channel_sums(images[:, block]) / count
        result = np.subtract(images[:, block], mean[block], out=results[:, block])
        if training:
            variance[block] = _channel_products(result, result) / count
        result *= scale[block] / np.sqrt(variance[block] + epsilon)
        result += shift[block]

    _for_channels(images, normalise)
    new_mean = mu * running_mean + (1 - mu) * mean if training else mean.copy()
    new_variance = mu * running_variance + (1 - mu) * variance if training else variance
    return out, new_mean, new_variance, mean, 1 / np.sqrt(variance + epsilon)


@builtin("batch_norm2d_backward", effect=Effect.NONE, fresh=True)
def batch_norm2d_backward(
    X: Matrix, dout: Matrix, gamma: Matrix, epsilon: float, mean: Matrix, inverse_deviation: Matrix, /
) -> tuple[Matrix, Matrix, Matrix]:
    """The gradients for X, gamma and beta of batch_norm2d in training, given its last two results."""
    scale, centre, inverse = _columns("batch_norm2d_backward", X, gamma, mean, inverse_deviation)
    if dout.shape != X.shape:
        raise DMLError(f"the gradient given to batch_norm2d_backward must be {describe(X)}, not {describe(dout)}")
    dX = memory.empty(*X.shape)
    images, gradients, results = (_by_channel(matrix, len(scale)) for matrix in (X, dout, dX))
    count = dX.size // len(scale)
    dgamma, dbeta = np.empty(scale.shape), np.empty(scale.shape)

    def differentiate(block: slice) -> None:
        result = np.subtract(images[:, block], centre[block], out=results[:, block])
        dbeta[block] = _channel_sums(gradients[:, block])
        dgamma[block] = _channel_products(gradients[:, block], result) * inverse[block]
        # The statistics move with X, which cancels any change to a channel's mean or spread.
        result *= inverse[block] * dgamma[block] / -count
        result += gradients[:, block]
        result -= dbeta[block] / count
        result *= scale[block] * inverse[block]

    _for_channels(images, differentiate)
    return dX, dgamma, dbeta

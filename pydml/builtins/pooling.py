"""Pooling and its gradients. Each row of a matrix is an image, stored channel by channel."""

from functools import partial

from pydml.builtins.image_arguments import NO_PADDING, require_gradient, require_images, sizes, sliding_windows
from pydml.builtins.registry import Effect, builtin
from pydml.numerics import pooling
from pydml.numerics.windows import Windows
from pydml.runtime.lists import DMLList
from pydml.runtime.values import Matrix


def _checked(
    operation: str,
    X: Matrix,
    dout: Matrix | None,
    input_shape: DMLList,
    pool_size: DMLList,
    stride: DMLList,
    padding: DMLList = NO_PADDING,
) -> Windows:
    high, wide = sizes(pool_size, "pool_size", height=1, width=1)
    windows = sliding_windows(input_shape, high, wide, stride, padding)
    require_images(X, operation, windows)
    if dout is not None:
        require_gradient(dout, operation, windows, windows.channels)
    return windows


def _pooled_shape(operation: str, X: Matrix, *lists: DMLList, **named: DMLList) -> tuple[int, int]:
    windows = _checked(operation, X, None, *lists, **named)
    return windows.images, windows.channels * windows.stops


def _gradient_shape(operation: str, X: Matrix, dout: Matrix, *lists: DMLList, **named: DMLList) -> tuple[int, int]:
    _checked(operation, X, dout, *lists, **named)
    return X.shape[0], X.shape[1]


@builtin("max_pool", effect=Effect.NONE, fresh=True, shape=partial(_pooled_shape, "max_pool"))
def max_pool(
    X: Matrix, /, *, input_shape: DMLList, pool_size: DMLList, stride: DMLList, padding: DMLList = NO_PADDING
) -> Matrix:
    """The largest cell of each window in each channel. Padding is ignored.

    input_shape is [images, channels, height, width]; the other lists are [height, width].

    dml> X = matrix("1 5 3 4", rows=1, cols=4)
    dml> print(as.scalar(max_pool(X, input_shape=[1, 1, 2, 2], pool_size=[2, 2], stride=[2, 2])))
    5.0
    """
    return pooling.largest(X, _checked("max_pool", X, None, input_shape, pool_size, stride, padding))


@builtin("max_pool_backward", effect=Effect.NONE, fresh=True, shape=partial(_gradient_shape, "max_pool_backward"))
def max_pool_backward(
    X: Matrix,
    dout: Matrix,
    /,
    *,
    input_shape: DMLList,
    pool_size: DMLList,
    stride: DMLList,
    padding: DMLList = NO_PADDING,
) -> Matrix:
    """The gradient for max_pool's images. Each window's gradient goes to the first of its largest cells."""
    windows = _checked("max_pool_backward", X, dout, input_shape, pool_size, stride, padding)
    return pooling.largest_gradient(X, dout, windows)


@builtin("avg_pool", effect=Effect.NONE, fresh=True, shape=partial(_pooled_shape, "avg_pool"))
def avg_pool(
    X: Matrix, /, *, input_shape: DMLList, pool_size: DMLList, stride: DMLList, padding: DMLList = NO_PADDING
) -> Matrix:
    """The mean of each window in each channel. Padding counts as zeros. The lists are as for max_pool."""
    return pooling.mean(X, _checked("avg_pool", X, None, input_shape, pool_size, stride, padding))


@builtin("avg_pool_backward", effect=Effect.NONE, fresh=True, shape=partial(_gradient_shape, "avg_pool_backward"))
def avg_pool_backward(
    X: Matrix,
    dout: Matrix,
    /,
    *,
    input_shape: DMLList,
    pool_size: DMLList,
    stride: DMLList,
    padding: DMLList = NO_PADDING,
) -> Matrix:
    """The gradient for avg_pool's images. Each window's gradient is shared equally among its cells."""
    return pooling.mean_gradient(dout, _checked("avg_pool_backward", X, dout, input_shape, pool_size, stride, padding))

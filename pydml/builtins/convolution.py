"""Convolution and its gradients. Each row of a matrix is an image or a filter, stored channel by channel."""

from pydml.builtins.image_arguments import (
    NO_PADDING,
    require_gradient,
    require_images,
    require_stack,
    sizes,
    sliding_windows,
)
from pydml.builtins.registry import Effect, builtin
from pydml.numerics.convolution import Convolution
from pydml.runtime.errors import DMLError
from pydml.runtime.lists import DMLList
from pydml.runtime.matrices import dense
from pydml.runtime.values import Matrix

UNIT_STRIDE = DMLList([1, 1])


def _checked(
    operation: str,
    X: Matrix | None,
    W: Matrix | None,
    dout: Matrix | None,
    input_shape: DMLList,
    filter_shape: DMLList,
    stride: DMLList = UNIT_STRIDE,
    padding: DMLList = NO_PADDING,
) -> Convolution:
    """The convolution that the sizes describe, once the two matrices that `operation` takes are known to fit it."""
    filters, channels, high, wide = sizes(filter_shape, "filter_shape", filters=1, channels=1, height=1, width=1)
    windows = sliding_windows(input_shape, high, wide, stride, padding)
    if channels != windows.channels:
        raise DMLError(f"input_shape and filter_shape disagree on the channels: {windows.channels} against {channels}")
    if X is not None:
        require_images(X, operation, windows)
    if W is not None:
        require_stack(W, f"the filters of {operation}", filters, channels, high, wide)
    if dout is not None:
        require_gradient(dout, operation, windows, filters)
    return Convolution(windows, filters)


def _output_shape(X: Matrix, W: Matrix, *lists: DMLList, **named: DMLList) -> tuple[int, int]:
    convolution = _checked("conv2d", X, W, None, *lists, **named)
    return X.shape[0], convolution.filters * convolution.windows.stops


def _filter_shape(X: Matrix, dout: Matrix, *lists: DMLList, **named: DMLList) -> tuple[int, int]:
    convolution = _checked("conv2d_backward_filter", X, None, dout, *lists, **named)
    return convolution.filters, convolution.depth


def _data_shape(W: Matrix, dout: Matrix, *lists: DMLList, **named: DMLList) -> tuple[int, int]:
    windows = _checked("conv2d_backward_data", None, W, dout, *lists, **named).windows
    return windows.images, windows.channels * windows.pixels


@builtin("conv2d", effect=Effect.NONE, fresh=True, shape=_output_shape)
def conv2d(
    X: Matrix,
    W: Matrix,
    /,
    *,
    input_shape: DMLList,
    filter_shape: DMLList,
    stride: DMLList = UNIT_STRIDE,
    padding: DMLList = NO_PADDING,
) -> Matrix:
    """Slides each filter in W over each image in X, giving one channel for each filter.

    The shapes are [count, channels, height, width]; stride and padding are [height, width].

    dml> X = matrix("1 2 3 4 5 6", rows=1, cols=6)
    dml> print(sum(conv2d(X, matrix(1, 1, 4), input_shape=[1, 1, 2, 3], filter_shape=[1, 1, 2, 2])))
    28.0
    """
    return _checked("conv2d", X, W, None, input_shape, filter_shape, stride, padding).forward(X, dense(W))


@builtin("conv2d_backward_filter", effect=Effect.NONE, fresh=True, shape=_filter_shape)
def conv2d_backward_filter(
    X: Matrix,
    dout: Matrix,
    /,
    *,
    input_shape: DMLList,
    filter_shape: DMLList,
    stride: DMLList = UNIT_STRIDE,
    padding: DMLList = NO_PADDING,
) -> Matrix:
    """The gradient for conv2d's filters, from its images and the gradient for its result."""
    convolution = _checked("conv2d_backward_filter", X, None, dout, input_shape, filter_shape, stride, padding)
    return convolution.filter_gradient(X, dout)


@builtin("conv2d_backward_data", effect=Effect.NONE, fresh=True, shape=_data_shape)
def conv2d_backward_data(
    W: Matrix,
    dout: Matrix,
    /,
    *,
    input_shape: DMLList,
    filter_shape: DMLList,
    stride: DMLList = UNIT_STRIDE,
    padding: DMLList = NO_PADDING,
) -> Matrix:
    """The gradient for conv2d's images, from its filters and the gradient for its result: a transposed convolution."""
    convolution = _checked("conv2d_backward_data", None, W, dout, input_shape, filter_shape, stride, padding)
    return convolution.data_gradient(dense(W), dout)

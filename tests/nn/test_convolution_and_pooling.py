"""Convolution and pooling against their definitions, on every way of cutting up the work."""

from contextvars import copy_context
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from scipy.sparse import csr_array

from pydml.builtins.convolution import conv2d, conv2d_backward_data, conv2d_backward_filter
from pydml.builtins.pooling import avg_pool, avg_pool_backward, max_pool, max_pool_backward
from pydml.builtins.registry import record_of
from pydml.numerics import convolution, pooling, winograd
from pydml.runtime.errors import DMLError
from pydml.runtime.kernels import Kernel
from pydml.runtime.lists import DMLList
from pydml.runtime.session import Session, active_session


class Layout(NamedTuple):
    images: int
    channels: int
    size: tuple
    window: tuple
    stride: tuple
    padding: tuple
    filters: int = 3

    def lists(self):
        given = {
            "input_shape": (self.images, self.channels, *self.size),
            "stride": self.stride,
            "padding": self.padding,
        }
        return {name: DMLList(sizes) for name, sizes in given.items()}

    def for_convolution(self):
        return {**self.lists(), "filter_shape": DMLList((self.filters, self.channels, *self.window))}

    def for_pooling(self):
        return {**self.lists(), "pool_size": DMLList(self.window)}

    def draw(self, generator, density=1.0):
        shape = self.images, self.channels * self.size[0] * self.size[1]
        return generator.integers(-4, 5, shape) * (generator.random(shape) < density) * 1.0

    def windows(self, X, border):
        """Indexed by image, channel, window and cell of the window."""
        padding = [(0, 0), (0, 0), *((amount, amount) for amount in self.padding)]
        padded = np.pad(X.reshape(self.images, self.channels, *self.size), padding, constant_values=border)
        views = np.lib.stride_tricks.sliding_window_view(padded, self.window, (2, 3))
        views = views[:, :, :: self.stride[0], :: self.stride[1]]
        return views.reshape(self.images, self.channels, -1, self.window[0] * self.window[1])

    def add_back(self, X, by_window):
        """The transpose of `windows`."""
        places = self.windows(np.arange(X.size), X.size)
        return np.bincount(places.ravel(), by_window.ravel(), X.size + 1)[:-1].reshape(X.shape)


LAYOUTS = [
    Layout(1, 1, (1, 1), (1, 1), (1, 1), (0, 0), filters=1),
    Layout(5, 3, (6, 7), (1, 1), (1, 1), (0, 0)),
    Layout(4, 2, (8, 9), (2, 2), (2, 2), (0, 0)),
    Layout(3, 2, (13, 12), (3, 3), (1, 1), (1, 1)),
    Layout(2, 5, (17, 6), (5, 2), (2, 1), (2, 0)),
    Layout(3, 2, (9, 9), (3, 3), (2, 2), (1, 1)),
    Layout(1, 2, (5, 1), (3, 3), (1, 1), (4, 4)),
    Layout(2, 2, (10, 11), (2, 1), (3, 4), (0, 1)),
    Layout(2, 3, (4, 5), (4, 5), (1, 1), (0, 0)),
    Layout(2, 1, (3, 2), (7, 6), (1, 2), (3, 2)),
    Layout(2, 2, (3, 3), (2, 2), (2, 2), (5, 3)),
    Layout(3, 4, (1, 30), (1, 4), (1, 2), (0, 1)),
    Layout(1, 40, (3, 3), (3, 3), (1, 1), (1, 1), filters=300),
]


@pytest.fixture(params=["whole", "in pieces"])
def _tiling(request, monkeypatch):
    if request.param == "in pieces":
        for name, value in {
            "TILE_CELLS": 1,
            "FEWEST_COLUMNS": 12,
            "MOST_BLOCK_ROWS": 20,
            "LEAST_TASK_SECONDS": 1e-9,
        }.items():
            monkeypatch.setattr(convolution, name, value)
        monkeypatch.setattr(pooling, "TILE_CELLS", 100)


@pytest.fixture(params=["NumPy", "compiled"])
def _kernels(request, monkeypatch):
    monkeypatch.setattr(Kernel, "pays", lambda *_: request.param == "compiled")


@pytest.mark.usefixtures("_tiling", "_kernels")
@pytest.mark.parametrize(
    ("store", "density"), [(np.array, 1), (np.asfortranarray, 1), (csr_array, 0.5), (csr_array, 0.008)]
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_convolution_and_its_gradients(layout, store, density):
    check_convolution(layout, store, density, gradient_density=1)


@pytest.mark.usefixtures("_tiling")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_gradients_that_are_mostly_zeros(layout, monkeypatch):
    for name, value in {"LEAST_THIN_SECONDS": 0, "LEAST_THIN_RUN": 1, "THIN_DENSITY": 2}.items():
        monkeypatch.setattr(convolution, name, value)
    check_convolution(layout, np.array, 1, gradient_density=0.3)


@pytest.fixture
def _always_winograd(monkeypatch):
    for name, value in {"FEWEST_CHANNELS": 1, "SHORTEST_SIDE": 1, "FEWEST_SQUARES": 1, "LEAST_SECONDS": 0}.items():
        monkeypatch.setattr(winograd, name, value)


@pytest.mark.usefixtures("_always_winograd", "_kernels")
@pytest.mark.parametrize("store", [np.array, np.asfortranarray])
@pytest.mark.parametrize("padding", [(0, 0), (1, 1), (2, 0), (1, 2)])
@pytest.mark.parametrize(("images", "size"), [(1, (13, 12)), (2, (12, 7)), (40, (4, 4)), (20, (3, 5))])
def test_winograds_method_is_exact_on_whole_numbers(images, size, padding, store, monkeypatch):
    monkeypatch.setattr(convolution, "Patch", None)  # so that the plain method cannot stand in
    check_convolution(Layout(images, 2, size, (3, 3), (1, 1), padding), store, 1, gradient_density=1)


@pytest.mark.usefixtures("_always_winograd")
def test_winograds_method_keeps_zeros_and_infinities():
    lists = Layout(1, 1, (8, 8), (3, 3), (1, 1), (1, 1), filters=1).for_convolution()
    X, W = np.zeros((1, 64)), np.random.default_rng(5).random((1, 9))
    X[0, 27] = 0.1
    assert np.count_nonzero(conv2d(X, W, **lists)) == 9
    X[0, 27] = np.inf
    with np.errstate(all="ignore"):
        for result in conv2d(X, W, **lists), conv2d_backward_data(W, X, **lists):
            assert sorted(result.flat) == [0] * 55 + [np.inf] * 9
        assert (conv2d_backward_filter(X, np.ones((1, 64)), **lists) == np.inf).all()


def check_convolution(layout, store, density, gradient_density):
    generator = np.random.default_rng(1)
    X = layout.draw(generator, density)
    windows = layout.windows(X, 0)
    W = generator.integers(-4, 5, (layout.filters, layout.channels, windows.shape[3])) * 1.0
    dout = generator.integers(-4, 5, (layout.images, layout.filters, windows.shape[2])) * 1.0
    dout *= generator.random(dout.shape) < gradient_density
    for function, first, second, expected in [
        (conv2d, X, W, np.einsum("icwk,fck->ifw", windows, W)),
        (conv2d_backward_filter, X, dout, np.einsum("icwk,ifw->fck", windows, dout)),
        (conv2d_backward_data, W, dout, layout.add_back(X, np.einsum("fck,ifw->icwk", W, dout))),
    ]:
        arguments = [store(matrix.reshape(len(matrix), -1)) for matrix in (first, second)]
        result = function(*arguments, **layout.for_convolution())
        np.testing.assert_array_equal(result, expected.reshape(len(expected), -1))
        assert record_of(function).shape(*arguments, **layout.for_convolution()) == result.shape


@pytest.mark.usefixtures("_tiling", "_kernels")
@pytest.mark.parametrize("store", [np.array, np.asfortranarray, csr_array])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_pooling_and_its_gradients(layout, store):
    generator = np.random.default_rng(2)
    X = layout.draw(generator)
    windows = layout.windows(X, -np.inf)
    area = windows.shape[3]
    dout = generator.normal(size=windows.shape[:3])
    first_largest = np.arange(area) == windows.argmax(axis=3)[..., None]
    for function, arguments, expected in [
        (max_pool, [X], windows.max(axis=3)),
        (avg_pool, [X], layout.windows(X, 0).mean(axis=3)),
        (max_pool_backward, [X, dout], layout.add_back(X, first_largest * dout[..., None])),
        (avg_pool_backward, [X, dout], layout.add_back(X, np.ones(area) / area * dout[..., None])),
    ]:
        arguments = [store(matrix.reshape(len(matrix), -1)) for matrix in arguments]
        result = function(*arguments, **layout.for_pooling())
        np.testing.assert_allclose(result, expected.reshape(len(expected), -1), atol=1e-14)
        assert record_of(function).shape(*arguments, **layout.for_pooling()) == result.shape


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pooling_gives_the_same_bits_compiled_or_not(layout, monkeypatch):
    generator = np.random.default_rng(3)
    X = generator.choice([np.nan, -np.inf, np.inf, 0.0, -0.0, -1.0], layout.draw(generator).shape)
    largest = layout.windows(X, -np.inf).max(axis=3).reshape(len(X), -1)
    dout, smooth = generator.normal(size=largest.shape), generator.normal(size=X.shape)
    results = []
    for compiled in False, True:
        monkeypatch.setattr(Kernel, "pays", lambda *_, answer=compiled: answer)
        out = max_pool(X, **layout.for_pooling())
        np.testing.assert_array_equal(out, largest)
        others = max_pool_backward(X, dout, **layout.for_pooling()), avg_pool(smooth, **layout.for_pooling())
        results.append([result.tobytes() for result in (out, *others)])
    assert results[0] == results[1]


@pytest.mark.parametrize("by_winograd", [False, True])
def test_convolution_gives_the_same_bits_on_any_number_of_threads_compiled_or_not(by_winograd, monkeypatch):
    monkeypatch.setattr(winograd, "suits", lambda *_: by_winograd)
    layout = Layout(3, 16, (40, 40), (3, 3), (1, 1), (1, 1), filters=16)
    generator = np.random.default_rng(4)
    X, W = generator.normal(size=(3, 16 * 1600)), generator.normal(size=(16, 144))

    def passes(threads, compiled):
        monkeypatch.setattr(Kernel, "pays", lambda *_: compiled)
        active_session.set(Session(threads=threads))
        calls = (conv2d, X, W), (conv2d_backward_filter, X, X), (conv2d_backward_data, W, X)
        return [function(*arguments, **layout.for_convolution()).tobytes() for function, *arguments in calls]

    assert copy_context().run(passes, 1, False) == copy_context().run(passes, 3, True)


def test_a_batch_may_be_empty():
    layout = Layout(0, 2, (4, 4), (2, 2), (2, 2), (0, 0))
    for store, pool in product([np.array, csr_array], [max_pool, avg_pool]):
        X, W, dout = store(np.ones((0, 32))), np.ones((3, 8)), store(np.ones((0, 12)))
        assert pool(X, **layout.for_pooling()).shape == (0, 8)
        assert conv2d(X, W, **layout.for_convolution()).shape == (0, 12)
        assert conv2d_backward_data(W, dout, **layout.for_convolution()).shape == (0, 32)
        np.testing.assert_array_equal(conv2d_backward_filter(X, dout, **layout.for_convolution()), np.zeros((3, 8)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"input_shape": (2, 1, 4, 5)}, "input of conv2d must be a 2 x 20 matrix, not a 2 x 16 matrix"),
        ({"input_shape": (2, 4, 4)}, r"input_shape must be \[images, channels, height, width\]"),
        ({"filter_shape": (3, 2, 2, 1)}, "disagree on the channels: 1 against 2"),
        ({"filter_shape": (3, 1, 3, 3)}, "filters of conv2d must be a 3 x 9 matrix"),
        ({"filter_shape": (3, 1, 5, 1)}, "window of 5 x 1 does not fit"),
        ({"stride": (1, 0)}, "width must be at least 1"),
        ({"stride": (1, "wide")}, "each entry of stride must be an integer"),
        ({"padding": (-1, 0)}, "height must be at least 0"),
        ({"padding": (10**9, 10**9)}, "GB"),
    ],
)
def test_wrong_sizes_are_explained(change, message):
    lists = Layout(2, 1, (4, 4), (2, 2), (1, 1), (0, 0)).for_convolution()
    lists |= {name: DMLList(sizes) for name, sizes in change.items()}
    for function in conv2d, record_of(conv2d).shape:
        with pytest.raises(DMLError, match=message):
            function(np.ones((2, 16)), np.ones((3, 4)), **lists)

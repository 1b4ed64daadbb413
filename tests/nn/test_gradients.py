"""Every backward pass, of the layers in scripts/ and of the builtins, against central differences."""

import numpy as np
import pytest

import pydml
from pydml.builtins.channels import batch_norm2d, batch_norm2d_backward
from pydml.builtins.recurrent import lstm, lstm_backward

STEP = 1e-6


@pytest.fixture
def draw():
    generator = np.random.default_rng(7)
    return lambda *shape: generator.normal(size=shape)


def layer(name):
    return pydml.load(f"nn/layers/{name}.dml")


def assert_gradients(loss, inputs, gradients):
    """`loss` reads the matrices `inputs`, whose cells are nudged one at a time."""
    for X, gradient in zip(inputs, gradients, strict=True):
        expected = np.empty(X.shape)
        for cell, value in np.ndenumerate(X):
            X[cell] = value + STEP
            above = loss()
            X[cell] = value - STEP
            expected[cell] = (above - loss()) / (2 * STEP)
            X[cell] = value
        assert np.abs(expected).max() > 1e-3
        np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-7, strict=True)


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "elu", "gelu", "sigmoid", "tanh", "softmax"])
def test_activations(name, draw):
    activation, X, dout = layer(name), 2 * draw(3, 4), draw(3, 4)
    more = [2] if name == "elu" else []
    assert_gradients(lambda: np.sum(activation.forward(X, *more) * dout), [X], [activation.backward(dout, X, *more)])


def test_dropout(draw):
    dropout, X, dout = layer("dropout"), draw(5, 4), draw(5, 4)
    dX = dropout.backward(dout, X, 0.6, dropout.forward(X, 0.6, 42).mask)
    assert_gradients(lambda: np.sum(dropout.forward(X, 0.6, 42).out * dout), [X], [dX])


def test_affine(draw):
    affine, inputs, dout = layer("affine"), [draw(3, 4), draw(4, 2), draw(1, 2)], draw(3, 2)
    assert_gradients(lambda: np.sum(affine.forward(*inputs) * dout), inputs, affine.backward(dout, *inputs))


@pytest.mark.parametrize("mode", ["train", "test"])
def test_batch_norm1d(mode, draw):
    norm, inputs, dout = layer("batch_norm1d"), [draw(5, 3), draw(1, 3), draw(1, 3)], draw(5, 3)
    arguments = [*inputs, mode, draw(1, 3), 1 + draw(1, 3) ** 2, 0.9, 0.01]
    gradients = norm.backward(dout, *norm.forward(*arguments), *arguments)
    assert_gradients(lambda: np.sum(norm.forward(*arguments).out * dout), inputs, gradients)


def test_batch_norm1d_as_layer_normalisation(draw):
    norm, X, dout = layer("batch_norm1d"), draw(5, 3), draw(5, 3)
    arguments = [X, draw(5, 1), draw(5, 1), "train", np.zeros((1, 3)), np.zeros((1, 3)), 0.0, 0.01]
    dX = norm.backward(dout, *norm.forward(*arguments), *arguments).dX
    assert_gradients(lambda: np.sum(norm.forward(*arguments).out * dout), [X], [dX])


def test_convolution(draw):
    convolution, inputs = layer("conv2d_builtin"), [draw(2, 2 * 5 * 4), draw(3, 2 * 3 * 2), draw(3, 1)]
    arguments = [*inputs, 2, 5, 4, 3, 2, 2, 1, 1, 0]
    out, *size = convolution.forward(*arguments)
    assert size == [3, 3]
    dout = draw(*out.shape)
    gradients = convolution.backward(dout, *size, *arguments)
    assert_gradients(lambda: np.sum(convolution.forward(*arguments).out * dout), inputs, gradients)


@pytest.mark.parametrize("name", ["max_pool2d_builtin", "avg_pool2d_builtin"])
def test_pooling(name, draw):
    pool, X = layer(name), draw(2, 2 * 6 * 4)
    arguments = [X, 2, 6, 4, 3, 2, 2, 1, 1, 1]
    out, *size = pool.forward(*arguments)
    assert size == [3, 5]
    dout = draw(*out.shape)
    assert_gradients(lambda: np.sum(pool.forward(*arguments).out * dout), [X], [pool.backward(dout, *size, *arguments)])


def test_embedding(draw):
    embedding, indices, table, dout = layer("embedding"), np.array([2, 4, 2, 1]), draw(5, 3), draw(4, 3)
    gradient = embedding.backward(dout, indices, 5)
    assert_gradients(lambda: np.sum(embedding.forward(indices, table) * dout), [table], [gradient])
    np.testing.assert_array_equal(embedding.backward(dout, indices, 5, 2), gradient * [[1], [0], [1], [1], [1]])


@pytest.mark.parametrize("name", ["cross_entropy_loss", "log_loss", "l1_loss", "l2_loss"])
def test_losses(name, draw):
    loss, pred, y = layer(name), 1 / (1 + np.exp(draw(4, 3))), np.eye(3)[[0, 2, 1, 2]]
    assert_gradients(lambda: loss.forward(pred, y), [pred], [loss.backward(pred, y)])


@pytest.mark.parametrize("name", ["l1_reg", "l2_reg"])
def test_penalties(name, draw):
    penalty, X = layer(name), draw(4, 3)
    assert_gradients(lambda: penalty.forward(X, 0.3), [X], [penalty.backward(X, 0.3)])


def test_batch_norm2d(draw):
    X, gamma, beta = inputs = [draw(3, 8), draw(2, 1), draw(2, 1)]
    arguments, dout = [X, gamma, beta, np.zeros((2, 1)), np.ones((2, 1)), "train", 0.01, 0.9], draw(3, 8)
    gradients = batch_norm2d_backward(X, dout, gamma, 0.01, *batch_norm2d(*arguments)[3:])
    assert_gradients(lambda: np.sum(batch_norm2d(*arguments)[0] * dout), inputs, gradients)


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("sequences", [False, True])
def test_lstm(sequences, stored, draw):
    inputs = [draw(2, 4 * 3), draw(3 + 2, 8), draw(1, 8), draw(2, 2), draw(2, 2)]
    out, cell, *caches = lstm(*inputs, sequences)
    dout, dc = draw(*out.shape), draw(*cell.shape)

    def loss():
        out, cell, *_ = lstm(*inputs, sequences)
        return np.sum(out * dout) + np.sum(cell * dc)

    assert_gradients(loss, inputs, lstm_backward(*inputs, sequences, dout, dc, *(caches if stored else [])))

"""What the layers promise beyond their gradients and the recorded cases."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array, issparse

import pydml
from pydml.builtins.channels import batch_norm2d, bias_add, bias_multiply
from pydml.builtins.recurrent import lstm

SCRIPTS = sorted((Path(__file__).parents[2] / "scripts" / "nn").glob("*/*.dml"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_a_script_stands_alone_and_documents_its_functions(script):
    text = script.read_text()
    assert "source(" not in text
    assert len(re.findall(r"^#.*\n\w+ = function", text, re.MULTILINE)) == text.count("= function") > 0


@pytest.mark.parametrize("p", [0.05, 0.5, 1.0])
def test_dropout_keeps_the_expected_value(p):
    out, mask = pydml.load("nn/layers/dropout.dml").forward(np.full((300, 200), 3.0), p, 1)
    np.testing.assert_allclose(out, mask * 3 / p)
    assert set(np.unique(mask)) <= {0, 1}
    assert mask.mean() == pytest.approx(p, rel=0.06)


def test_dropout_repeats_a_mask_only_when_seeded():
    forward, X = pydml.load("nn/layers/dropout.dml").forward, np.ones((20, 20))
    assert np.array_equal(forward(X, 0.5, 7).mask, forward(X, 0.5, 7).mask)
    assert not np.array_equal(forward(X, 0.5, -1).mask, forward(X, 0.5, -1).mask)


@pytest.mark.parametrize("name", ["elu", "gelu", "sigmoid", "tanh", "softmax"])
def test_activations_stay_finite_far_from_zero(name):
    activation, X = pydml.load(f"nn/layers/{name}.dml"), np.array([[-1000.0, 0.0, 1000.0]])
    more = [1] if name == "elu" else []
    assert np.isfinite(activation.forward(X, *more)).all()
    assert np.isfinite(activation.backward(np.ones((1, 3)), X, *more)).all()


@pytest.mark.parametrize("index", [0, 4])
def test_embedding_refuses_an_index_outside_the_table(index):
    with pytest.raises(pydml.DMLError, match=str(index)):
        pydml.load("nn/layers/embedding.dml").forward(np.array([1, index]), np.ones((3, 2)))


def test_batch_norm2d_tracks_the_variance_of_data_far_from_zero():
    X = 1e8 + np.random.default_rng(1).normal(size=(40, 3 * 2500))
    zeros, ones = np.zeros((3, 1)), np.ones((3, 1))
    out, mean, variance, *_ = batch_norm2d(X, 2 * ones, ones, zeros, ones, "train", 0.0, 0.75)
    channels, results = X.reshape(40, 3, -1), out.reshape(40, 3, -1)
    np.testing.assert_allclose(mean[:, 0], 0.25 * channels.mean(axis=(0, 2)))
    np.testing.assert_allclose(variance[:, 0], 0.75 + 0.25 * channels.var(axis=(0, 2)))
    np.testing.assert_allclose(results.mean(axis=(0, 2)), 1, rtol=1e-5)
    np.testing.assert_allclose(results.std(axis=(0, 2)), 2)


def test_biases_on_sparse_images():
    X, b = np.eye(3, 6, 1), np.array([[2.0], [3.0], [5.0]])
    scaled = bias_multiply(csr_array(X), b)
    assert issparse(scaled)
    np.testing.assert_array_equal(scaled.toarray(), X * [2, 2, 3, 3, 5, 5])
    np.testing.assert_array_equal(bias_add(csr_array(X), b), X + np.array([2, 2, 3, 3, 5, 5]))


@pytest.mark.parametrize(
    ("function", "shapes", "more", "message"),
    [
        (bias_add, [(2, 7), (3, 1)], [], "columns of a 2 x 7 matrix into 3 equal channels"),
        (bias_multiply, [(2, 6), (1, 3)], [], "a row for each channel, not a 1 x 3 matrix"),
        (batch_norm2d, [(2, 6), (3, 1), (2, 1), (3, 1), (3, 1)], ["test", 0.1, 0.9], "not a 2 x 1 matrix"),
        (batch_norm2d, [(2, 6), *[(3, 1)] * 4], ["predict", 0.1, 0.9], '"train" or "test"'),
        (lstm, [(2, 6), (5, 7), (1, 8), (2, 2), (2, 2)], [True], "8 columns, not a 5 x 7 matrix"),
        (lstm, [(2, 7), (5, 8), (1, 8), (2, 2), (2, 2)], [True], "steps of 3 features"),
        (lstm, [(2, 6), (5, 8), (1, 8), (2, 2), (1, 2)], [True], "cell state of this lstm must be a 2 x 2 matrix"),
    ],
)
def test_wrong_arguments_are_explained(function, shapes, more, message):
    with pytest.raises(pydml.DMLError, match=message):
        function(*map(np.ones, shapes), *more)

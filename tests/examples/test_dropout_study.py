import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pydml

STUDY = Path(__file__).parents[2] / "examples" / "dropout_study"


def made_up_images(count):
    """Rows of a digit and its pixels. Each digit is a pattern of its own, with specks."""
    random = np.random.default_rng(0)
    patterns = random.random((10, 784)) < 0.1
    digits = np.arange(count) % 10
    return np.column_stack([digits, 255 * (patterns[digits] ^ (random.random((count, 784)) < 0.02))])


def save(path, rows, header=""):
    np.savetxt(path, rows, fmt="%d", delimiter=",", header=header, comments="")
    return path


@pytest.fixture(scope="module")
def data():
    return pydml.load(STUDY / "data.dml")


@pytest.fixture(scope="module")
def network():
    return pydml.load(STUDY / "network.dml")


@pytest.fixture(scope="module")
def images():
    rows = made_up_images(20)
    return {"X": rows[:, 1:] / 255, "Y": np.eye(10)[rows[:, 0]]}


def test_the_study_runs_on_a_csv_file(tmp_path):
    pytest.importorskip("matplotlib")
    save(tmp_path / "images.csv", made_up_images(100))
    command = [sys.executable, STUDY / "run.py", "--quick", "--csv", "images.csv", "--out", "out"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr

    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert results["images"] == {"train": 40, "validation": 20, "test": 40}
    for kind in "plain", "dropout":
        assert results["test_error"][kind] == pytest.approx(results["overfitting"][kind]["test"]["mean"][-1])
        assert results["test_error"][kind] < 10
        assert sum(results["autoencoder"][kind]["activations"]["percent"]) == pytest.approx(100)
    assert results["scaling"]["gap"] < 1e-9
    assert results["scaling"]["gap_without_scaling"] > 1e-3

    documented = {path.name for path in (STUDY.parents[1] / "docs" / "images").glob("dropout-*.png")}
    assert {path.name for path in (tmp_path / "out").glob("*.png")} == documented


def test_no_image_is_dealt_twice(data):
    numbered = np.arange(1, 104).reshape(-1, 1)
    parts = data.deal(numbered, numbered % 10, 1000)
    numbers = np.concatenate([103 * part["X"].ravel() for part in parts]).round()
    assert sorted(numbers) == list(range(1, 104))
    assert list(np.concatenate([part["Y"].argmax(axis=1) for part in parts])) == list(numbers % 10)


def test_a_header_and_a_digit_in_the_last_column(data, tmp_path):
    rows = made_up_images(12)
    path = save(tmp_path / "last.csv", np.roll(rows, -1, axis=1), header=",".join(f"c{i}" for i in range(785)))
    assert np.array_equal(np.hstack(data.read_csv(path, True, True)[::-1]), rows)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[:, :65], "has 65 columns"),
        (lambda rows: rows + 1, "does not hold the digits"),
        (lambda rows: rows * (np.arange(785) > 0), "does not hold the digits"),
        (lambda rows: rows * (np.arange(785) == 0), "all zero"),
    ],
)
def test_other_files_are_refused(data, tmp_path, spoil, message):
    with pytest.raises(pydml.DMLError, match=message):
        data.read_csv(save(tmp_path / "other.csv", spoil(made_up_images(12))), False, False)


def test_the_gradients_are_the_slopes_of_the_thinned_networks_loss(network, images):
    net = network.fit(images, 2, 16, 1, 1).net
    thinning = 0.8, 0.5, 7

    def loss(W):
        probs = pydml.call("softmax::forward", network.forward(W, net["b"], images["X"], *thinning).scores)
        return pydml.call("cross_entropy_loss::forward", probs, images["Y"])

    dW = network.gradients(net["W"], net["b"], images["X"], images["Y"], *thinning).dW
    for layer, gradient in enumerate(dW):
        step = 1e-7 * np.random.default_rng(layer).normal(size=gradient.shape)
        up, down = ([W + sign * step if i == layer else W for i, W in enumerate(net["W"])] for sign in (1, -1))
        assert (loss(up) - loss(down)) / 2 == pytest.approx(np.sum(gradient * step), rel=1e-4)


def test_max_norm_limits_each_hidden_unit(network, images):
    net = network.fit(images, 2, 16, 3, 1, max_norm=0.5).net
    for W in net["W"][:2]:
        assert np.linalg.norm(W, axis=0).max() == pytest.approx(0.5)

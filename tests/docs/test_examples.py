import re
from pathlib import Path

import pytest
from conformance import run_command

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def figures(monkeypatch):
    """Runs an example in its folder, and gives the numbers that it prints after each label."""

    def figures(name, *arguments):
        monkeypatch.chdir(EXAMPLES / name)
        assert run_command("check", f"{name}.dml") == (0, "", "")
        status, printed, errors = run_command(f"{name}.dml", "-nvargs", *arguments)
        assert status == 0, errors
        lines = [line.partition(": ") for line in printed.splitlines()]
        return {label: [float(x) for x in re.findall(r"-?[\d.]+", rest)] for label, _, rest in lines}

    return figures


def test_the_regression_finds_the_price_of_a_square_metre(figures):
    found = figures("regression", "data=flats.csv", "categories=district")
    assert found["coefficients"][0] == pytest.approx(9, abs=0.3)
    assert found["test error"][0] < 35


def test_the_recommender_beats_the_mean(figures):
    found = figures("recommender", "users=600", "items=500")
    assert found["test error of the model"][0] < found["test error of guessing the mean"][0] / 2
    assert len(set(found["items for user 1"])) == 5


def test_the_convolutional_network_tells_strokes_apart(figures):
    assert figures("convnet")["test accuracy"][0] > 95

"""A process that keeps calling pydml does not keep growing. benchmarks/growth.py does the same for far longer."""

import gc
import sys
from contextlib import suppress

import numpy as np
import pytest

import pydml

X = np.ones((3, 4))


def failing(number):
    with suppress(pydml.DMLError):
        pydml.run(text="Y = X[n, ]", inputs={"X": X, "n": 5 + number}, outputs=["Y"])


CALLS = {
    "builtin": lambda number: pydml.call("sum", X + number),
    "layer": lambda number: pydml.call("dropout::forward", X, 0.5, number),
    "parfor": lambda number: pydml.run(text="parfor (i in 1:3) { X[i, 1] = n }", inputs={"X": X, "n": number}),
    "failing": failing,
    "new arguments": lambda number: pydml.run(text="s = $n + 1", args={"n": number}, outputs=["s"]),
}


@pytest.mark.parametrize("name", CALLS)
def test_repeated_calls_keep_nothing(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PYDML_CACHE_DIR", str(tmp_path))
    calls, blocks = 200, []
    for stage in range(12):  # bounded caches fill over the first few, and a leak shows in all
        for number in range(calls):
            CALLS[name](stage * calls + number)
        gc.collect()
        blocks.append(sys.getallocatedblocks())
        if stage and blocks[-1] - blocks[-2] < calls / 2:
            break
    assert min(np.diff(blocks)) < calls / 2

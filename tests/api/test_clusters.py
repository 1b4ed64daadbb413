import numpy as np
import pytest

import pydml
from pydml.distributed.connection import close, local_client

da = pytest.importorskip("dask.array")

X = np.arange(-600.0, 600.0).reshape(300, 4)


@pytest.fixture(scope="module")
def client():
    client = local_client(1, processes=False)
    yield client
    close(client)


def test_run_and_load_take_a_client_and_give_dask_arrays(client):
    place = {"cluster": client, "memory_budget": "1kB"}
    for given in (X, da.from_array(X, chunks=(100, 2))):
        result = pydml.run(text="Y = X * 2; c = colSums(X)", inputs={"X": given}, outputs=["Y", "c"], **place)
        rectified = pydml.load("nn/layers/relu.dml", **place).forward(given)
        assert (type(result["Y"]), type(result["c"]), type(rectified)) == (da.Array, np.ndarray, da.Array)
        np.testing.assert_array_equal(result["Y"].compute(scheduler=client), X * 2)
        np.testing.assert_array_equal(result["c"], [X.sum(0)])
        np.testing.assert_array_equal(rectified.compute(scheduler=client), np.maximum(X, 0))


def test_a_dask_array_uses_the_current_client_if_there_is_one(client, monkeypatch):
    monkeypatch.setenv("PYDML_MEMORY_BUDGET", "1kB")
    given = da.from_array(X, chunks=(100, 4))
    assert type(pydml.call("abs", given)) is np.ndarray
    with client.as_current():
        np.testing.assert_array_equal(pydml.call("abs", given).compute(scheduler=client), abs(X))
        assert type(pydml.call("relu::forward", X)) is np.ndarray

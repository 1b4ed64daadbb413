import subprocess
import sys
import threading

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from pydml.builtins.products import matmul
from pydml.runtime import blas


@pytest.fixture
def blas_threads():
    """Sets BLAS to three threads, as a host program might, and gives a function that reads the setting."""
    libraries = ThreadpoolController().select(user_api="blas")
    if not libraries.lib_controllers:
        pytest.skip("this BLAS has no thread setting")
    with libraries.limit(limits=3):
        yield lambda: {library["num_threads"] for library in libraries.info()}


def test_the_setting_returns_when_the_last_user_leaves(blas_threads):
    entered, released = threading.Event(), threading.Event()

    def other_user():
        with blas.single_threaded():
            entered.set()
            released.wait()

    other = threading.Thread(target=other_user, daemon=True)
    with blas.single_threaded():
        other.start()
        entered.wait()
        with blas.single_threaded(), blas.session_threads():
            assert blas_threads() == {1}
    assert blas_threads() == {1}
    released.set()
    other.join()
    assert blas_threads() == {3}


def test_products_and_failures_leave_the_setting_alone(blas_threads):
    matmul(np.ones((300, 300)), np.ones((300, 300)))
    with pytest.raises(ZeroDivisionError), blas.single_threaded():
        raise ZeroDivisionError
    assert blas_threads() == {3}


def test_a_prepared_process_has_blas_threads_only_when_it_asks():
    program = """
import sys
from pydml.runtime import blas, session
blas.prepare_process(2)
session.active_session.set(session.Session(threads=2))
import numpy
with blas.single_threaded():
    assert "threadpoolctl" not in sys.modules
from threadpoolctl import threadpool_info
with blas.session_threads():
    assert all(library["num_threads"] == 2 for library in threadpool_info())
assert all(library["num_threads"] == 1 for library in threadpool_info())
"""
    subprocess.run([sys.executable, "-c", program], check=True)

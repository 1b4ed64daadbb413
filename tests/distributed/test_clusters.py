"""What needs Dask itself: connecting, Dask arrays, parfor on the workers, errors there, and losing one."""

import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from conformance import run_command

import pydml
from pydml.distributed import connect, connection
from pydml.program import Program
from pydml.runtime.session import Session, active_session

da = pytest.importorskip("dask.array")
psutil = pytest.importorskip("psutil")


def printed_by(text, hooks=None, write=None):
    lines = []
    token = active_session.set(Session(write or lines.append, seed=5))
    try:
        Program(text=text, hooks=hooks).run()
    finally:
        active_session.reset(token)
    return "".join(lines)


def test_dask_is_not_imported_without_a_cluster():
    check = "import sys, pydml; pydml.run(text='x = sum(rand(rows=9, cols=9))'); sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(connection, "SECONDS_TO_CONNECT", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, _, errors = run_command("-s", "print(1)", "--cluster", address)
    assert status == 1
    assert f"cannot reach a Dask scheduler at {address}" in errors


@pytest.mark.parametrize("budget", ["lots", "", "-5MB", "3 parsecs", 0])
def test_wrong_budget(budget, client):
    with pytest.raises(pydml.DMLError, match="memory budget"), connect(client, budget):
        pass


def test_joining_by_address(client):
    text = "print(sum(seq(1, 10000)))"
    outcome = run_command("-s", text, "--cluster", client.scheduler.address, "--memory-budget", "20kB")
    connection.close(connection.client_for(client.scheduler.address))
    assert outcome == (0, "5.0005E7\n", "")


def test_a_local_cluster_has_a_worker_for_each_thread_asked_for(client, monkeypatch):
    asked = []
    monkeypatch.setattr(connection, "local_client", lambda workers: asked.append(workers) or client)
    monkeypatch.setattr(connection.atexit, "register", lambda *_: None)
    monkeypatch.setattr(connection, "_clients", {})
    assert run_command("-s", "x = 1", "--cluster", "local", "--threads", 5)[0] == 0
    connection._clients.clear()
    pydml.run(text="x = 1", cluster="local", threads=7)
    assert asked == [5, 7]


def test_dask_arrays_in_and_out(client):
    X = np.arange(6000).reshape(1000, 6)
    given = {"X": da.from_array(X, chunks=(300, 4)), "v": da.ones(1000, chunks=170)}
    text = "Y = t(X + v); s = colSums(X)"
    result = pydml.run(text=text, inputs=given, outputs=["Y", "s"], cluster=client, memory_budget="4kB")
    assert isinstance(result["Y"], da.Array)
    np.testing.assert_array_equal(client.compute(result["Y"]).result(), X.T + 1)
    np.testing.assert_array_equal(result["s"], X.sum(0, keepdims=True))


def test_a_local_operand_may_change_after_it_was_sent(client):
    text = """
        X = matrix(1, 900, 4); v = matrix(0, 1, 4)
        for (i in 1:4) { v[1, i] = i; X = X + v }
        print(toString(colMeans(X)))
    """
    with connect(client, "10kB") as backend:
        assert printed_by(text, backend.hooks) == printed_by(text)


def test_loops_keep_their_blocks_and_no_more(client):
    """Each turn runs as many tasks as the one before, so nothing is computed twice."""
    text = """
        X = rand(rows=3000, cols=4, seed=1); v = matrix(1, 4, 1)
        for (i in 1:8) { v = t(X) %*% (X %*% v) / 3000; print(i) }
    """
    scheduler, counts = client.cluster.scheduler, []
    with connect(client, "64kB") as backend:
        printed_by(text, backend.hooks, lambda _: counts.append(scheduler.n_tasks))
    assert set(np.diff(counts)) == {2}


def test_steps_that_fetch_nothing_still_wait_for_the_workers(client, monkeypatch):
    monkeypatch.setattr("pydml.distributed.workers.MOST_STEPS_AHEAD", 3)
    with connect(client, "10kB") as backend:
        slow = backend.cluster.map(time.sleep, [0.3])
        for _ in range(2):
            slow = backend.cluster.map(repr, slow)
    assert client.who_has(slow)[slow[0].key]


def test_error_on_a_worker_names_the_line(client):
    text = "f = function(matrix[double] v) return (matrix[double] T) {\n T = table(v, v)\n}\nprint(sum(f(seq(900, 0))))"
    with connect(client, "4kB") as backend, pytest.raises(pydml.DMLError, match="start at 1") as failure:
        printed_by(text, backend.hooks)
    assert failure.value.line == 2
    assert [(call.function, call.location.line) for call in failure.value.calls] == [("f", 4)]


PARFOR = """
    f = function(matrix[double] A, int i) return (double s) { s = 0; while (s < i) { s = s + sum(A) / 900 } }
    X = rand(rows=300, cols=3, seed=2); R = matrix(7, 9, 2); total = matrix(1, 1, 3); L = list(0, 0, 0, 0, 0, 0)
    parfor (i in 1:6, mode=REMOTE_SPARK) {
      R[i, 1] = f(X, i) + as.scalar(rand(rows=1, cols=1))
      R[i, 2] = NaN
      total += colSums(scale(X) * i + 1)
      L[i] = list(i * i)
      print("turn " + i)
      if (i == STOP) { stop("enough") }
    }
    print(toString(R) + toString(total) + toString(L))
"""


def test_remote_parfor(client):
    text, before = PARFOR.replace("STOP", "0"), client.cluster.scheduler.n_tasks
    with connect(client, "1MB") as backend:
        assert printed_by(text, backend.hooks) == printed_by(text)
    assert client.cluster.scheduler.n_tasks - before > 6


def test_remote_chunks_of_several_iterations_draw_the_local_numbers(client):
    text = """
        R = matrix(0, 50, 1); S = matrix(0, 1, 1)
        parfor (i in 1:50, mode=REMOTE_SPARK) { R[i, 1] = rand(rows=1, cols=1); S += as.matrix(i) }
        print(toString(rbind(R, S), decimal=9))
    """
    with connect(client, "1MB") as backend:
        assert printed_by(text, backend.hooks) == printed_by(text)


def test_error_in_remote_parfor(client):
    lines = []
    with connect(client, "1MB") as backend, pytest.raises(pydml.DMLError, match="enough") as failure:
        printed_by(PARFOR.replace("STOP", "3"), backend.hooks, lines.append)
    assert failure.value.line == 10
    assert "".join(lines) == "turn 1\nturn 2\nturn 3\n"


@pytest.fixture(scope="module")
def processes():
    client = connection.local_client(2)
    yield client
    connection.close(client)


def test_a_local_cluster_listens_on_loopback_only(processes):
    everyone = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listening = [link.laddr.ip for one in everyone for link in one.net_connections() if link.status == "LISTEN"]
    assert set(listening) == {"127.0.0.1"}


def test_remote_parfor_in_other_processes(processes):
    text = PARFOR.replace("STOP", "0")
    with connect(processes, "1MB") as backend:
        assert printed_by(text, backend.hooks) == printed_by(text)


def test_losing_a_worker_costs_no_result(processes):
    text = """
        X = rand(rows=8000, cols=10) + matrix("1 2 3 4 5 6 7 8 9 10", 1, 10); w = matrix(1, 10, 1)
        for (i in 1:6) { X = X * 0.9 + t(w); w = t(X) %*% (X %*% w); w = w / sum(w); print(sum(X)) }
    """
    lines, lost = [], []

    def kill_a_worker_midway(line):
        lines.append(line)
        if len(lines) == 3:
            address, held = max(processes.has_what().items(), key=lambda entry: len(entry[1]))
            lost.extend(held)
            psutil.Process(processes.run(os.getpid)[address]).kill()

    with connect(processes, "200kB") as backend:
        undisturbed = printed_by(text, backend.hooks)
        printed_by(text, backend.hooks, kill_a_worker_midway)
    assert lost
    assert "".join(lines) == undisturbed
    np.testing.assert_allclose(list(map(float, lines)), list(map(float, printed_by(text).split())))

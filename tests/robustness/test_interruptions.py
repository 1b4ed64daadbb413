"""Ctrl-C, a closed pipe and a full disk."""

import resource
import signal
import time

import pytest
from conformance import run_command
from robustness.processes import finish, run, start

# None of these would end for minutes. Each is run briefly first, so that its kernels are at hand.
ENDLESS = {
    "while": "x = 0.5; while (x < n) { x = x + 1 }; print(x)",
    "nested for": "x = 0.5; for (i in 1:n) { for (j in 1:10) { x = x * 0.5 + j } }; print(x)",
    "matrices": "X = rand(rows=500, cols=500); for (i in 1:max(1, n / 1e5)) { X = tanh(X + 1) * 2 }; print(sum(X))",
    "one call of LAPACK": "k = min(n / 1e6, 6000); [U, S, V] = svd(rand(rows=k, cols=k)); print(sum(S))",
    "parfor": "R = seq(1, 4); parfor (i in 1:4) { x = 0.5; while (x < n) { x = x + 1 }; R[i, 1] = x }; print(sum(R))",
    "parfor, one long iteration": """
        R = seq(1, 2)
        parfor (i in 1:2) { X = R[i, 1]; for (j in 1:ifelse(i == 1, 20000, n / 1e3)) { X = t(X) + 1 }; R[i, 1] = X }
        print(sum(R))""",
}


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c(name):
    text = f"""
        work = function(double n) {{ {ENDLESS[name]} }}
        for (round in 1:2) {{ work(ifelse(round == 1, 3e6, 1e15)) }}"""
    process = start("-s", text, "--threads", 2)
    try:
        assert process.stdout.readline()
        time.sleep(1.5 if "LAPACK" in name else 0.3)
        process.send_signal(signal.SIGINT)
    finally:
        outcome = finish(process, 30)
    assert outcome == (130, "", "")


@pytest.mark.parametrize("text", ["while (TRUE) { print(1) }", "parfor (i in 1:1e12) { print(i) }"])
def test_a_closed_pipe_ends_the_run_quietly(text):
    process = start("-s", text, "--threads", 2)
    assert process.stdout.readline() == "1\n"
    process.stdout.close()
    assert finish(process, 30) == (0, "", "")


def test_output_to_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        status, _, errors = run("-s", "print(1)", stdout=full)
    assert status == 1
    assert "No space left" in errors
    assert "internal error" not in errors


@pytest.mark.parametrize("format", ["csv", "text", "binary", "hdf5", "parquet", "npy"])
def test_a_write_that_runs_out_of_room_leaves_the_old_file(tmp_path, format):
    def script(rows):
        return f'X = rand(rows={rows}, cols=10); write(X, "{tmp_path}/X", format="{format}")'

    assert run_command("-s", script(3))[0] == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, errors = run("-s", script(1000), limits={resource.RLIMIT_FSIZE: 20_000})
    assert status == 1, errors
    assert f"cannot write {tmp_path}/X" in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_early_failure_stops_the_rest_of_a_parfor():
    status, _, errors = run("-s", 'parfor (i in 1:1e12) { if (i == 50000) stop("early") }', "--threads", 2)
    assert status == 1
    assert "early" in errors

import io
import os
import select
import subprocess
import sys
from contextlib import nullcontext

import pytest
from conformance import run_command

import pydml.distributed
from pydml.interactive.repl import Repl
from pydml.interactive.workspace import Workspace, is_unfinished


@pytest.fixture
def repl(monkeypatch):
    def repl(*lines):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines)))
        return run_command("repl")

    return repl


def test_variables_last_and_values_are_shown(repl):
    lines = ["x = 3", "x + 1", "y = x; x = 'a'; x", "sum(seq(1, y));", "print(y)", "t(seq(1, 2)) / 3", "list(k=y)"]
    assert repl(*lines) == (0, '4\n"a"\n6.0\n3\n1 x 2 matrix\n  0.333333  0.666667\nlist of 1\n  k: 3\n', "")


def test_a_copy_is_not_changed_by_a_later_entry(repl):
    assert repl("A = matrix(1, 2, 2)", "B = A", "A[1, 1] = 5", "sum(A) + ' ' + sum(B)")[1] == '"8.0 4.0"\n'


def test_functions_last_and_can_be_replaced(repl):
    first = ["f = function(int a)", "  return (int b, int c) {", "  b = g(a); c = 0", "}"]
    versions = [f"g = function(int a) return (int b) {{ b = a * {k} }} x = {k}" for k in (2, 3)]
    assert repl(*first, versions[0], "f(5)", versions[1], "x = 0", "f(5)", "x") == (0, "10\n0\n15\n0\n0\n", "")


def test_namespaces_and_the_working_folder_last(repl, tmp_path):
    for number in (1, 2):
        (tmp_path / f"m{number}.dml").write_text(f"f = function() return (int x) {{ x = {number} }}")
    lines = [f'setwd("{tmp_path}")', 'source("m1.dml") as m', "m::f()", 'source("m2.dml") as m', "m::f()"]
    assert repl(*lines) == (0, "1\n2\n", "")


def test_errors_are_survived_and_name_their_entry(repl):
    function = ["f = function() {", '  stop("no")', "}"]
    status, printed, errors = repl("x = 1", *function, "x = 2; f()", "1 + xx", "x + )", "x", "quit", "x")
    assert (status, printed) == (1, "1\n")
    assert "<input 2>:2:3: error: no" in errors and "called at <input 3>:1" in errors
    assert "<input 4>:1:5: error: the variable xx" in errors and "<input 5>:1:5: error" in errors


def test_commands(repl):
    assert repl("X = matrix(0, 2, 3)", "vars", "vars = 1", "vars")[1] == "X: 2 x 3 matrix\n1\n"
    assert repl("help seq")[1] == repl("?seq")[1] == repl('help("seq")')[1] == run_command("help", "seq")[1]


def test_a_huge_matrix_is_cut(repl):
    assert repl("matrix(0, 100000, 100000)")[1].count("\n") == 22


def test_a_matrix_on_a_cluster_is_shown(repl, monkeypatch):
    lines = ["X = rand(rows=30, cols=9, seed=1)", "X", "t(X[1:3, ])"]
    local = repl(*lines)
    monkeypatch.setenv("PYDML_CLUSTER", "local")
    monkeypatch.setattr(pydml.distributed, "connect", lambda *_: nullcontext(pydml.distributed.tiny_blocks()))
    assert repl(*lines) == local


def test_unfinished_entries():
    assert all(map(is_unfinished, ["x = (1 +", "1 +", "X +", "if (x) {", "if (x)", "f = function(int a)", "/* a"]))
    assert not any(map(is_unfinished, ["", "# (", "x = 1", "x", 'x = "(', "x = )", "if (x) {\n}"]))


def test_completion():
    workspace = Workspace()
    workspace.execute('source("nn/layers/relu.dml") as relu; rowTotal = 1')
    assert Repl(workspace).completions("relu:") == ["relu::backward", "relu::forward"]
    assert {"rowTotal", "rowSums"} <= set(Repl(workspace).completions("row"))


def test_at_a_terminal(tmp_path):
    pytest.importorskip("readline")
    keyboard, terminal = pytest.importorskip("pty").openpty()
    (tmp_path / "pydml").mkdir()
    (tmp_path / "pydml" / "history").write_text("6 * 7\n")

    def answer(keys, expected):
        os.write(keyboard, keys)
        seen = b""
        while expected not in seen or not seen.endswith(b"> "):
            assert select.select([keyboard], [], [], 60)[0], seen
            seen += os.read(keyboard, 1000)

    environment = {**os.environ, "XDG_STATE_HOME": str(tmp_path), "TERM": "vt100"}
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    process = subprocess.Popen([sys.executable, "-m", "pydml", "repl"], env=environment, **streams)
    try:
        answer(b"", b"dml> ")
        answer(b"\x10\n", b"42")
        answer(b"lengthy = (100 +\n", b"...> ")
        answer(b"23)\n", b"dml> ")
        answer(b"lengthy\t\n", b"123")
        answer(b"as.inte\t(7.5) * 100\n", b"700")
        os.write(keyboard, b"\x04")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(keyboard), os.close(terminal)
    assert "as.integer" in (tmp_path / "pydml" / "history").read_text()

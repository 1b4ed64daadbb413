import ast
import re
import signal
import subprocess
import sys

import pytest
from conformance import run_command

PYDML = [sys.executable, "-m", "pydml"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.dml").write_text("print(ifdef($k, 1) + ifdef($1, 10))\n")
    (tmp_path / "settings.xml").write_text("<root><sysds.optlevel>1</sysds.optlevel></root>")
    return tmp_path


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("run s.dml", "11"),
        ("s.dml -nvargs k=2", "12"),
        ("-f s.dml -args -5", "-4"),
        ("-nvargs k=1E2 -f s.dml", "110.0"),
        ("s.dml -args x -nvargs k=a=b -O0", "a=bx"),
        ("-f s.dml -exec singlenode -config settings.xml -debug --threads=1 -seed 3", "11"),
        ("-s print(7) -exec hybrid", "7"),
    ],
)
def test_ways_to_run(line, printed):
    assert run_command(*line.split()) == (0, printed + "\n", "")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("", "usage"),
        ("run", "give one script"),
        ("s.dml s.dml", "second script"),
        ("s.dml -exec spark", "-exec spark"),
        ("s.dml -gpu", "-gpu"),
        ("s.dml -nvargs k=1 -gpu", "-gpu"),
        ("s.dml -nvargs k", "NAME=VALUE"),
        ("s.dml --threads 0", "--threads"),
        ("s.dml -seed", "-seed"),
        ("s.dml -seed x", "-seed"),
        ("s.dml -config missing.xml", "missing.xml"),
        ("s.dml --memory-budget 1GB", "--cluster"),
        ("s.dml --fast", "--fast"),
        ("s.dml -nvargs k=1 --thread 2", "did you mean --threads"),
        ("s", "did you mean s.dml"),
        ("chekc s.dml", "did you mean check"),
        ("check", "files"),
        ("repl s.dml", "no script"),
        ("help a b", "one builtin"),
    ],
)
def test_a_wrong_command_line(line, named):
    status, printed, errors = run_command(*line.split())
    assert (status, printed) == (2, "")
    assert named in errors


def test_an_error_goes_to_standard_error():
    assert run_command("-s", 'print(1)\nstop("no")')[:2] == (1, "1\n")
    assert run_command("-s", 'print(1)\nstop("no")')[2].startswith("<script>:2:1: error: no")
    assert run_command("missing.dml") == (1, "", "error: cannot find the file missing.dml\n")


def test_a_seed_repeats_unseeded_draws():
    a, b, c, d = (run_command("-s", "print(sum(rand()))", *flags) for flags in (["-seed", 1], ["-seed", 1], [], []))
    assert a == b != c != d


def test_compile_prints_python_and_explain_prints_dml():
    status, printed, _ = run_command("compile", "s.dml")
    assert status == 0 and ast.parse(printed).body and "# s.dml:1: print(ifdef" in printed
    status, printed, errors = run_command("s.dml", "-explain")
    assert (status, printed) == (0, "11\n") and "print(" in errors


def test_stats_counts_lines_and_operations():
    text = "X = rand(rows=50, cols=20)\nfor (i in 1:7) {\n  X = cumsum(X)\n}\nprint(nrow(X %*% t(X)) + (sum(X) > 0))"
    status, printed, errors = run_command("-s", text, "-stats", "20")
    assert (status, printed) == run_command("-s", text)[:2]
    assert re.search(r" 7 +8\.0 kB  <script>:3  X = cumsum\(X\)\n", errors)
    assert re.search(r" 7 +8\.0 kB  cumsum\n", errors)
    assert "  sum\n" in errors
    assert re.search(r"Peak memory: [\d.]+ [MG]B", errors)
    assert run_command("-s", text, "-stats", "1")[2].count("\n") == 10


def test_stats_keeps_an_errors_place():
    status, _, errors = run_command("-s", "X = rand(rows=2, cols=3)\nprint(X %*% X)", "-stats")
    assert status == 1 and "Heaviest lines" in errors and "<script>:2:7: error: cannot multiply" in errors


def test_help():
    assert run_command("help", "order")[1].startswith("order(matrix target, ")
    assert "index.return=FALSE" in run_command("help", "order")[1]
    library = run_command("help", "lm")[1]
    assert library.startswith("lm(matrix X, matrix y, int icpt=0") and "linear regression" in library
    assert "Licensed" not in library and ">>>" not in library
    assert {"rowSums", "kmeans"} <= set(run_command("help")[1].split())
    assert run_command("help", "kmean")[::2] == (
        1,
        "error: there is no function called kmean\n  hint: did you mean kmeans?\n",
    )
    for words in (["--help"], ["s.dml", "--help"], ["help", "run"]):
        assert run_command(*words)[1].startswith("usage:")
    assert run_command("s.dml", "-args", "-h")[1] == "1-h\n"
    assert "Also called is.nan" in run_command("help", "is.na")[1]
    assert "dropout::backward(matrix dout" in run_command("help", "dropout")[1]
    assert "backward" not in run_command("help", "dropout::forward")[1]


def test_a_folder_whose_name_ends_as_a_jars_does(folder):
    (folder / "new!").mkdir()
    (folder / "new!" / "s.dml").write_text('print(1)\nstop("no")')
    status, printed, errors = run_command("new!/s.dml")
    assert (status, printed) == (1, "1\n") and errors.startswith("new!/s.dml:2:1")


def test_ctrl_c_and_a_closed_pipe_end_quietly():
    for status in (130, 0):
        command = [*PYDML, "-s", 'while (TRUE) print("again")']
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            if status:
                process.send_signal(signal.SIGINT)
                process.stdout.read()
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", status)

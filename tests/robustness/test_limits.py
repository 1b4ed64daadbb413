"""Up to each stated limit a script runs, and past it there is a plain refusal."""

import resource

import pytest
from conformance import run_command
from robustness.processes import run

from pydml.analysis.limits import DEEPEST_NESTING, LONGEST_CHAIN
from pydml.execution.depth import DEEPEST_CALLS

CAPPED = {resource.RLIMIT_AS: 1500 << 20}

# Each gives a script that is nested n deep and prints 1.0.
NESTINGS = {
    "sums": lambda n: f"print({'x * (' * n}x{')' * n})",
    "signs": lambda n: f"print({'- ' * (n // 2 * 2)}x)",
    "powers": lambda n: f"print({'x ^ ' * n}x)",
    "calls": lambda n: f"print({'abs(' * n}x{')' * n})",
    "matrices": lambda n: f"print(sum({'t(X * ' * (n // 2)}X{')' * (n // 2)}))",
    "functions": lambda n: f"f = function(double a) return (double b) {{ b = a }}\nprint({'f(' * n}x{')' * n})",
    "choices": lambda n: f"print({'ifelse(x < 0, 0.0, ' * n}x{')' * n})",
    "indexes": lambda n: f"print(sum({'X[' * n}1{']' * n}))",
    "branches": lambda n: "if (x > 0) {" * n + "print(x)" + "}" * n,
    "else if": lambda n: "if (x < 0) print(0) else " * n + "print(x)",
    "loops": lambda n: "for (i in 1:x) {" * n + "print(x)" + "}" * n,
}
PRELUDE = "X = seq(1, 1); x = sum(X)\n"


def assert_refused(outcome, words):
    status, _, errors = outcome
    assert status == 1, errors
    assert words in errors
    assert "internal error" not in errors
    assert "Traceback" not in errors
    assert len(errors) < 2000


@pytest.mark.parametrize("shape", NESTINGS)
def test_nesting_up_to_the_limit(shape):
    assert run_command("-s", PRELUDE + NESTINGS[shape](DEEPEST_NESTING - 6)) == (0, "1.0\n", "")


@pytest.mark.parametrize("shape", NESTINGS)
def test_nesting_past_the_limit(shape):
    assert_refused(run_command("-s", PRELUDE + NESTINGS[shape](DEEPEST_NESTING + 2)), "nested more than")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (NESTINGS["signs"](200_000), "nested more than"),
        (NESTINGS["calls"](200_000), "nested more than"),
        (f"print({'x + ' * 200_000}x)", "terms"),
    ],
    ids=["signs", "calls", "chain"],
)
def test_far_past_the_limits_under_a_cap_on_memory(tmp_path, text, words):
    (tmp_path / "deep.dml").write_text(PRELUDE + text)
    assert_refused(run(tmp_path / "deep.dml", limits=CAPPED), words)


def test_a_long_chain():
    assert run_command("-s", f"{PRELUDE}print({'x + ' * 1999}x)") == (0, "2000.0\n", "")
    assert_refused(run_command("-s", f"{PRELUDE}print({'x + ' * (LONGEST_CHAIN + 1)}x)"), "terms")


def recursion(step):
    return f"f = function(int n) return (int r) {{ r = 0; if (n > 0) {{ {step} }} }}\n"


def test_deep_recursion():
    depth = DEEPEST_CALLS - 1000
    assert run_command("-s", recursion("r = f(n - 1) + 1") + f"print(f({depth}))") == (0, f"{depth}\n", "")


@pytest.mark.parametrize(
    "step",
    [
        "r = f(n + 1)",
        'r = as.integer(as.scalar(eval("f", list(n + 1))))',
        "R = matrix(0, 2, 1); parfor (i in 1:2) { R[i, 1] = f(n + 1) }; r = as.integer(sum(R))",
    ],
    ids=["direct", "eval", "parfor"],
)
def test_endless_recursion(step):
    assert_refused(run("-s", recursion(step) + "print(f(1))", "--threads", 2, limits=CAPPED), "too deeply")


def test_a_deeply_nested_list_does_not_crash_the_interpreter():
    status, _, errors = run("-s", "L = list(1); for (i in 1:200000) { L = list(L) }; print(L)")
    assert status in (0, 1), errors
    assert "internal error" not in errors


@pytest.mark.parametrize(
    "matrix",
    [
        "matrix(1, rows=1e7, cols=1e7)",
        "rand(rows=1e7, cols=1e7)",
        "seq(1, 1e14)",
        "v %*% t(v)",
        "v + t(v)",
        'outer(v, t(v), "<")',
        "diag(v) + 1",
        "matrix(0, rows=1e6, cols=1e6) + 1",
        "sample(1e15, 1e14)",
        "table(v * 1e9, v)",
    ],
)
def test_a_matrix_that_no_machine_could_hold(matrix):
    assert_refused(run_command("-s", f"v = seq(1, 1e6)\nX = {matrix}\nprint(X)"), "GB")


@pytest.mark.parametrize(
    "text",
    ["X = rand(rows=20000, cols=10000); print(sum(X))", 's = "ab"; for (i in 1:60) { s = s + s }; print(s)'],
    ids=["matrix", "string"],
)
def test_memory_runs_out_under_a_cap(text):
    outcome = run("-s", text, limits=CAPPED)
    assert_refused(outcome, "<script>:1:")
    assert "memory" in outcome[2] or "GB" in outcome[2]

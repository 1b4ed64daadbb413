import re

import pytest
from conformance import CASES, header, run_command

GIVEN = "A = rand(rows=3, cols=4); X = read($X); n = nrow(X); unknown = sum(X) > 0\n"


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Each mistake's line and message."""
    monkeypatch.chdir(tmp_path)

    def check(text, *options):
        (tmp_path / "s.dml").write_text(text)
        status, printed, errors = run_command("check", *options, "s.dml")
        found = [(int(line), text) for line, text in re.findall(r"^s\.dml:(\d+):\d+: error: (.*)", errors, re.M)]
        assert (status, printed, errors.count("error:")) == (bool(found), "", len(found))
        return found

    return check


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("B = A %*% A", "4 columns against 3 rows"),
        ("B = exp(t(A)) + A", "a 4 x 3 matrix and a 3 x 4 matrix"),
        ("B = X %*% A %*% A", "cannot multiply a ? x 4 matrix by a 3 x 4 matrix"),
        ("k = ncol(A) + 1; B = A %*% matrix(0, k, n)", "4 columns against 5 rows"),
        ("B = rbind(cbind(A, rowSums(A)), A)", "5 columns against 4"),
        ("B = A[1:2, ] + A", "a 2 x 4 matrix"),
        ("B = A[n, 5]", "column 5 is outside"),
        ("A[n, ] = seq(1, 4)", "cannot put a 4 x 1 matrix in a 1 x 4 part"),
        ("B = matrix(A, 5, 2)", "cannot reshape"),
        ('B = matrix("1 2 3", 2, 2)', "needs 4 values"),
        ("B = inv(A)", "square"),
        ("B = solve(A, seq(1, 4))", "solve"),
        ("x = as.scalar(colSums(A))", "1 x 4"),
        ("while (A > 0) print(1)", "a condition must be a scalar"),
        ("B = conv2d(A, A, input_shape=[3, 1, 5, 5], filter_shape=[3, 1, 2, 2])", "conv2d"),
        ("for (i in 0:n) print(A[i, ])", "row 0"),
        ("for (i in 1:n) A = A %*% A", "cannot multiply"),
        ("if (unknown) print(A %*% A)", "cannot multiply"),
        ("if (unknown) B = A else B = -A; print(B %*% B)", "cannot multiply"),
        ('print("A is " * A)', "cannot apply * to a string and a matrix"),
        ("print(list(1) * n)", "cannot apply * to a list"),
        ("print(t(n))", "must be a matrix, not an integer"),
        ("f = function(double x) { print(x) } f(A)", "argument x of f() must be a double"),
        ("f = function(matrix[double] M) return (matrix[double] R) { R = t(M) } print(f(A) + A)", "4 x 3"),
        ('source("nn/layers/affine.dml") as affine; B = affine::forward(A, A, A)', "cannot multiply"),
    ],
)
def test_a_mistake_is_foreseen(check, text, message):
    ((line, found),) = check(GIVEN + text)
    assert line == 2 and message in found


@pytest.mark.parametrize(
    "text",
    [
        "B = X %*% A; C = A %*% X; D = A + X; E = matrix(0, n, 1) + matrix(0, 1, 4)",
        "if (ncol(A) == nrow(A)) B = A %*% A",
        'if (nrow(A) != 4) stop("no"); B = A %*% A',
        "if (unknown) A = A %*% t(A); B = A %*% A",
        "for (i in seq(1, 0, 1)) B = A %*% A",
        "for (i in 1:n) { if (i > 1) print(A[4, ]); A = rbind(A, A) } print(A[9, ])",
        "while (unknown) { if (sum(A) > 9) print(A %*% A); A = t(A) %*% A }",
        "k = 0; while (k < 3) k = k + 1; print(A[k, ])",
        "f = function(matrix[double] M, boolean square) { if (square) print(M %*% M) } f(A, unknown)",
        "f = function(int k) return (matrix[double] R) { R = seq(1, 2); if (k > 0) R = rbind(R, f(k - 1)) } B = f(3)",
        "print(A[matrix(2, 1, 1), as.scalar(A[1, 1])]); print(X[1000000000, ]); if (A[1, 1] > 0) print(1)",
        "B = removeEmpty(target=A, margin='rows') + matrix(0, 2, 4); C = table(A[, 1], A[, 2]) %*% A",
        "B = ifelse(unknown, A, t(A)) %*% A; x = A; x = 1; print('x' + x)",
        "B = rand(rows=1e12, cols=1e12) + 1",
    ],
)
def test_what_may_run_is_no_mistake(check, text):
    assert check(GIVEN + text) == []


def test_all_mistakes_come_in_one_go_and_none_follows_from_another(check):
    lines = [
        "A = rand(rows=3, cols=4)",
        "B = A.T",
        "C = B %*% A %*% A",
        "A = transpose(A)",
        "D = A %*% rand(rows=3, cols=1)",
        "if (x = 1) {",
        "  print(missing)",
        "}",
        "f = function() { print(seq(1, 2) + seq(1, 3)) }",
        "f()",
    ]
    assert [line for line, _ in check("\n".join(lines))] == [2, 3, 4, 6, 7, 9]
    assert [line for line, _ in check("\n".join(lines), "--syntax-only")] == [2, 6]


@pytest.mark.parametrize(
    "text", ["x = max(1,\n 2 3,\n 4)\ny = x", "x = 1 2 +\n 3", 'x = "a\ny = "b"', "if (1) {\nx = 1"]
)
def test_a_syntax_error_that_spans_lines_is_reported_once(check, text):
    assert len(check(text)) == 1


def test_deeply_nested_loops_are_checked_in_good_time(check):
    loops = "".join(f"for (i{n} in 1:n) {{ k{n} = 0; " for n in range(30))
    assert len(check(GIVEN + loops + "A = A + 1" + "}" * 30 + "\nprint(seq(1, 2) + seq(1, 3))")) == 1


@pytest.mark.parametrize("suite", ["language", "optimizer"])
def test_programs_that_run_have_no_mistakes(suite, monkeypatch):
    monkeypatch.chdir(CASES / suite)
    cases = [case.name for case in (CASES / suite).glob("*.dml") if not header(case, "error")]
    assert run_command("check", *cases) == (0, "", "")

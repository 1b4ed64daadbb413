"""Input that once raised a Python exception."""

import pytest
from conformance import run_command


@pytest.mark.parametrize(
    "expression",
    [
        "matrix(1, rows=0, cols=9223372036854775807)",
        "table(seq(1, 2), seq(1, 2), odim1=1, odim2=9223372036854775807)",
    ],
)
def test_a_side_too_long_to_index(expression):
    status, _, errors = run_command("-s", f"X = {expression}\nprint(X)")
    assert status == 1
    assert errors.startswith("<script>:1:")
    assert "9223372036854775807" in errors.splitlines()[0]


def test_classes_of_no_rows():
    text = "E = matrix(0, rows=0, cols=2); [A, N] = rowClassMeet(E, E); print(nrow(A) + ' ' + ncol(A))"
    assert run_command("-s", text) == (0, "0 2\n", "")

from pathlib import Path

import pytest

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")

NOTEBOOK = Path(__file__).parents[2] / "examples" / "notebook.ipynb"
MORE_CELLS = [
    "%%dml -o I\nI = diag(matrix(1, 900, 1))",
    "print(type(I).__name__); A = np.ones((2, 2))",
    "%%dml --reset -i A -o B, total\nB = A; total = sum(A)",
    "A[0, 0] = B[0, 1] = 7; print(total)",
    "%%dml\nx = 1\nprint(sum(A) + sum(B))\ny = A %*% seq(1, 3)",
    "%%dml -o totl\nsum(A)",
    "%%dml -i nothing\nx = 1",
]


def text_of(cell):
    return "".join(output.get("text") or "\n".join(output.get("traceback", ())) for output in cell.outputs)


def test_the_example_and_some_mistakes_in_a_real_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    stored = [text_of(cell) for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells += map(nbformat.v4.new_code_cell, MORE_CELLS)
    nbclient.NotebookClient(notebook, timeout=120, allow_errors=True).execute()
    printed = [text_of(cell) for cell in notebook.cells if cell.cell_type == "code"]
    assert printed[: len(stored)] == stored
    *_, kind, _, total, wrong_shape, wrong_output, wrong_input = printed
    assert (kind, total) == ("ndarray\n", "4.0\n")
    assert wrong_shape.startswith("8.0\n<input 2>:3:5: error: cannot multiply") and "Traceback" not in wrong_shape
    assert wrong_output.startswith("4.0\n") and "did you mean total?" in wrong_output
    assert "-i nothing" in wrong_input

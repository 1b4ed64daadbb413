"""Imports point one way, and a small script needs none of the heavy libraries."""

import ast
import subprocess
import sys
from pathlib import Path

import pydml

PACKAGE = Path(pydml.__file__).parent
LAYERS = """
runtime resources syntax numerics frames formats builtins modules execution ir analysis optimize codegen program
distributed api interactive cli __init__ __main__
""".split()  # noqa: SIM905


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module == "pydml":
            yield from (alias.name for alias in node.names if alias.name in LAYERS)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("pydml."):
            yield node.module.split(".")[1]


def test_each_layer_imports_only_from_those_before_it():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in PACKAGE.rglob("*.py")
        for part in imported_parts(path)
        if LAYERS.index(part) > LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert not upward


def test_a_small_script_starts_light(tmp_path, monkeypatch):
    monkeypatch.setenv("PYDML_CACHE_DIR", str(tmp_path))
    script = "X = rand(rows=20, cols=3, seed=1); for (i in 1:3) print(sum(solve(t(X) %*% X, t(X) %*% exp(X))))"
    code = f"import sys; from pydml.cli import main; main(['-s', {script!r}]); print(*sys.modules)"
    first, second = (subprocess.check_output([sys.executable, "-c", code], text=True).split() for _ in range(2))
    assert not {"scipy", "numba", "llvmlite", "pyarrow", "pandas", "dask"} & set(first)
    assert "lark" in first
    assert "lark" not in second

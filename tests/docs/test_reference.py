import inspect
import re
from pathlib import Path

import pytest
from conformance import run_command

from pydml.builtins.registry import all_builtins
from pydml.interactive.reference import REGENERATING_COMMAND, help_text
from pydml.modules.library import BUILTIN_NAMES

DOCUMENTATION = {record.name: inspect.getdoc(record.function) or "" for record in all_builtins().values()}


def test_the_reference_is_current():
    page = (Path(__file__).parents[2] / "docs" / "builtins.md").read_text("utf-8")
    is_current = page == run_command("help", "--markdown")[1]
    assert is_current, f"run: {REGENERATING_COMMAND}"


def test_every_builtin_is_described():
    assert [name for name, text in DOCUMENTATION.items() if not text.partition("dml> ")[0].strip()] == []


@pytest.mark.parametrize("name", [name for name, text in DOCUMENTATION.items() if "dml> " in text])
def test_the_example_prints_what_it_says(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = DOCUMENTATION[name][DOCUMENTATION[name].index("dml> ") :]
    status, printed, errors = run_command("-s", "\n".join(re.findall(r"^dml> (.*)", example, re.M)))
    assert status == 0, errors
    expected = [line for line in example.splitlines() if line and not line.startswith("dml> ")]
    assert [line for line in printed.splitlines() if line] == expected


@pytest.mark.parametrize("name", BUILTIN_NAMES[::20])
def test_help_reads_the_librarys_comment(name):
    signature, _, comment = help_text(name).partition("\n\n")
    assert signature.startswith(f"{name}(") and "INPUT" in comment and "License" not in comment

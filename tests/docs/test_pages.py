"""Runs the code of the manual. A `text` block straight after a `dml` or `python` block is what that prints."""

import io
import re
import shlex
import sys
from pathlib import Path

import pytest
from conformance import run_command

from pydml.analysis.limits import DEEPEST_NESTING, LONGEST_CHAIN
from pydml.cli import USAGE
from pydml.execution.depth import DEEPEST_CALLS
from pydml.modules.files import LARGEST_SCRIPT_BYTES

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(?!dml> )(.*?)^```\n)?", re.M | re.S)


def run_dml(*words):
    status, printed, errors = run_command(*words)
    assert status == 0, errors
    return printed


@pytest.mark.parametrize("page", ["tutorial", "language", "python", "command-line", "from-systemds", "unsupported"])
def test_the_code_does_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks, names = BLOCK.findall((DOCS / f"{page}.md").read_text()), {}
    assert blocks
    for language, code, expected in blocks:
        if file := re.match(r"# (\w+\.dml)\n", code):
            (tmp_path / file[1]).write_text(code)
            continue
        if language == "dml":
            printed = run_dml("-s", code)
        elif language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        elif language == "console":
            command, _, expected = code.removeprefix("$ pydml ").partition("\n")
            printed = "".join(run_command(*shlex.split(command))[1:])
        else:
            monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(re.findall(r"^dml> (.*)", code, re.M))))
            printed, expected = run_dml("repl"), re.sub(r"^dml> .*\n", "", code, flags=re.M)
        assert printed.rstrip() == expected.rstrip(), code


def test_the_stated_limits_are_the_real_ones():
    limits = (DOCS / "language.md").read_text().partition("## Limits")[2]
    stated = [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", limits)]
    assert stated == [LARGEST_SCRIPT_BYTES >> 20, DEEPEST_NESTING, LONGEST_CHAIN, DEEPEST_CALLS]


def test_every_option_is_documented():
    page = (DOCS / "command-line.md").read_text()
    assert [option for option in re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", USAGE) if option not in page] == []

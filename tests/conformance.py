"""Runs the recorded cases in this process. docs/testing.md gives their format."""

import io
import math
import re
import shlex
import shutil
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import pydml
from pydml.cli import main

CASES = Path(__file__).parent / "cases"
NUMBER = re.compile(r"(-?\d+(?:,\d{3})*\.\d+(?:[Ee][-+]?\d+)?|-?\d+(?:[Ee][-+]?\d+)?)")


def run_command(*words):
    """The exit status, standard output and standard error of `pydml WORDS...`."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(word) for word in words])
    return status, out.getvalue(), err.getvalue()


def header(case, key):
    found = re.search(rf"^\ufeff?# {key}: *(.*?)\s*$", case.read_text("utf-8", "replace"), re.M)
    return found[1] if found else ""


def same_number(expected, actual, tolerance):
    if "." not in expected or "." not in actual:  # an integer is exact, and never matches a double
        return expected == actual
    a, b = (float(text.replace(",", "")) for text in (expected, actual))
    if a == b:  # Java 17 sometimes prints more digits than a double needs
        return expected.lstrip("-") == actual.lstrip("-") or len(re.sub(r"E.*|\D", "", expected).strip("0")) >= 16
    return math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance)


def assert_same_output(expected, actual, tolerance=1e-9):
    left, right = expected.rstrip("\n").split("\n"), actual.rstrip("\n").split("\n")
    for number, (a, b) in enumerate(zip(left, right, strict=False), 1):
        x, y = NUMBER.split(a), NUMBER.split(b)
        same = x[::2] == y[::2] and all(same_number(p, q, tolerance) for p, q in zip(x[1::2], y[1::2], strict=True))
        assert same, f"line {number}: expected {a[:200]!r}, got {b[:200]!r}"
    assert len(left) == len(right), f"expected {len(left)} lines, got {len(right)}"


def check_case(case, scratch, *options):
    """Runs the case in `scratch`, beside copies of its suite's folders."""
    for folder in ("data", "lib"):
        if (case.parent / folder).is_dir():
            shutil.copytree(case.parent / folder, scratch / folder)
    shutil.copy(case, scratch)
    (scratch / "out").mkdir()
    with chdir(scratch):
        status, printed, errors = run_command("run", case.name, *options, *shlex.split(header(case, "args")))
    assert "internal error" not in errors, errors
    if wanted := header(case, "error").split():
        assert status == 1
        assert re.search(rf"{re.escape(case.name)}:{wanted[0]}\b", errors), errors
        assert all(word.lower() in errors.lower() for word in wanted[1:]), errors
    else:
        assert status == 0, errors
        expected = case.with_suffix(".out").read_text("utf-8")
        assert_same_output(expected, printed, float(header(case, "tolerance") or 1e-9))


if __name__ == "__main__":  # for an installation that has no pytest
    for path in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            check_case(Path(path).resolve(), Path(folder))
    print(f"{len(sys.argv) - 1} cases passed on {Path(pydml.__file__).parent}")

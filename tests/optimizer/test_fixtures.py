"""Each fixture is a program and the DML that the optimizer makes of it. Run this file to write the second halves anew.

A, B, U, V, W, X, v and y are matrices, and n is an int. The result is s. Made-up names are numbered afresh.
"""

import re
from pathlib import Path

import pytest

from pydml.analysis.frontend import Frontend
from pydml.ir.printer import block_text
from pydml.modules.files import TEXT_NAME, Files
from pydml.modules.resolver import Modules
from pydml.optimize.pipeline import optimize
from pydml.runtime.values import INT, MATRIX

FILES = sorted(Path(__file__).with_name("fixtures").glob("*.txt"))
INPUTS = [*((name, MATRIX) for name in "ABUVWXvy"), ("n", INT)]


def fixtures(path):
    return re.findall(r"^== (.*)\n((?:.*\n)*?)-->\n((?:(?!== ).*\n)*)", path.read_text(), re.M)


def optimized(text):
    frontend = Frontend(Modules(Files(text)), {})
    listing, numbers = block_text(optimize(frontend.script(TEXT_NAME, INPUTS, ["s"]), frontend).body), {}
    return re.sub(
        r"(?<=\bt)\d+\b|(?<=_)\d+\b", lambda found: str(numbers.setdefault(found[0], len(numbers) + 1)), listing
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [pytest.param(*pair, id=f"{path.stem}: {title}") for path in FILES for title, *pair in fixtures(path)],
)
def test_fixture(before, after):
    assert optimized(before) == after


if __name__ == "__main__":
    for path in FILES:
        path.write_text("".join(f"== {title}\n{before}-->\n{optimized(before)}" for title, before, _ in fixtures(path)))

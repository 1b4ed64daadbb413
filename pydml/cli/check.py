"""pydml check"""

import sys
from functools import partial

from pydml.analysis.checker import find_mistakes
from pydml.cli.options import UsageError
from pydml.codegen.compiler import on_large_stack


def main(words: list[str]) -> int:
    files = [word for word in words if word != "--syntax-only"]
    if unknown := [word for word in files if word.startswith("-")]:
        raise UsageError(f"check has no option {unknown[0]}")
    if not files:
        raise UsageError("give the files to check")
    count = 0
    for file in files:
        for mistake in on_large_stack(partial(find_mistakes, file, syntax_only="--syntax-only" in words)):
            print(mistake, file=sys.stderr)
            count += 1
    return 1 if count else 0

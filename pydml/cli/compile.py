"""pydml compile"""

from pydml.cli.options import RunOptions
from pydml.cli.run import listing, open_program


def main(words: list[str]) -> int:
    print(listing(open_program(RunOptions(words)), as_python=True), end="")
    return 0

"""pydml help"""

from pydml.cli.options import UsageError
from pydml.interactive import reference


def main(words: list[str]) -> int:
    match words:
        case []:
            print(f"{reference.index_text()}\n\nSee pydml help NAME for one of them, and pydml --help for commands.")
        case ["--markdown"]:
            print(reference.markdown())
        case [name]:
            print(reference.help_text(name))
        case _:
            raise UsageError("help takes the name of one builtin")
    return 0

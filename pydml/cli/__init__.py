"""The `pydml` command. Program output goes to standard output, and all else to standard error."""

import os
import sys
from importlib import import_module
from itertools import takewhile

from pydml import __version__
from pydml.cli.options import UsageError
from pydml.runtime.errors import DMLError, did_you_mean

USAGE = """\
usage: pydml run SCRIPT [options]            run a script; also: pydml SCRIPT, pydml -f SCRIPT, pydml -s 'TEXT'
       pydml check [--syntax-only] FILE...   report mistakes without running
       pydml compile SCRIPT [options]        print the generated Python
       pydml repl [options]                  start an interactive session
       pydml help [NAME]                     list the builtins, or describe one or a layer

options:
  -nvargs NAME=VALUE ...   the script's $NAME arguments
  -args VALUE ...          its $1, $2 ... arguments
  -seed N                  make unseeded random draws repeatable
  --threads N              use at most N threads
  --cluster local|ADDRESS  keep large matrices on Dask workers
  --memory-budget SIZE     how large that is, such as 256MB
  -stats [N]               show the N heaviest lines and operations
  -explain                 show the optimized program
  -O0                      do not optimize
  -debug                   show Python's traceback for a fault in pydml
  -exec singlenode|hybrid, -config FILE   accepted, as SystemDS takes them
"""

# Each is a module of this package with a main(words).
_COMMANDS = ("run", "check", "compile", "repl", "help")


def main(words: list[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    try:
        try:
            return _dispatch(words)
        finally:
            sys.stdout.flush()
    except UsageError as error:
        print(f"pydml: {error}\nSee pydml --help.", file=sys.stderr)
        return 2
    except DMLError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as failure:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try to flush it again
        if isinstance(failure, BrokenPipeError):
            return 0
        print(f"pydml: {failure}", file=sys.stderr)
        return 1


def _asks_for_usage(words: list[str]) -> bool:
    """After -args, any word is the script's own."""
    if words[0] == "help" and len(words) == 2 and words[1] in _COMMANDS:
        return True
    return any(word in ("-h", "--help", "-help") for word in takewhile(lambda word: word.lstrip("-") != "args", words))


def _dispatch(words: list[str]) -> int:
    if not words:
        print(USAGE, end="", file=sys.stderr)
        return 2
    if _asks_for_usage(words):
        print(USAGE, end="")
        return 0
    if words[0] in ("--version", "-version", "-V"):
        print(f"pydml {__version__}")
        return 0
    if words[0] not in _COMMANDS and words[0].isalpha() and not os.path.exists(words[0]):
        script = f"{words[0]}.dml"
        hint = (
            f"did you mean {script}?" if os.path.isfile(script) else did_you_mean(words[0], [*_COMMANDS, "--version"])
        )
        raise UsageError(f"{words[0]} is neither a command nor a file" + (f"; {hint}" if hint else ""))
    command, rest = (words[0], words[1:]) if words[0] in _COMMANDS else ("run", words)
    return import_module(f"pydml.cli.{command}").main(rest)

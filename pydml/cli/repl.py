"""pydml repl"""

from pydml.cli.options import RunOptions, UsageError
from pydml.cli.run import running


def main(words: list[str]) -> int:
    options = RunOptions(words, needs_script=False)
    if options.explain:
        raise UsageError("-explain is for a script: use it with pydml run")
    with running(options) as hooks:
        from pydml.interactive.repl import Repl
        from pydml.interactive.workspace import Workspace

        return Repl(Workspace(options.arguments, options.optimized, hooks)).run()

"""The interactive prompt."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from tempfile import NamedTemporaryFile

from pydml import __version__
from pydml.builtins.registry import all_builtins
from pydml.interactive import reference
from pydml.interactive.display import shown, summary
from pydml.interactive.workspace import Workspace, is_unfinished
from pydml.modules.library import BUILTIN_NAMES
from pydml.runtime.errors import DMLError

PROMPT, CONTINUATION = "dml> ", "...> "
MOST_HISTORY_LINES = 2000
GUIDE = """\
Type DML statements, or an expression to see its value. Tab completes names.
  help NAME   the documentation of a builtin; `help builtins` lists them
  vars        the variables and functions so far
  quit        leave, as Ctrl-D does; Ctrl-C stops what is running or being typed"""

_HELP_REQUEST = re.compile(r"""\s*(?:help\s+|help\(|\?\s*)["']?([\w.:]+|[-+*/%^<>=!&|]+)["']?\)?\s*""")
_KEYWORDS = ("function", "return", "source", "while", "parfor", "else", "ifdef", "TRUE", "FALSE")
_COMMANDS = ("help", "vars", "quit")


def history_path() -> str:
    folder = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(folder, "pydml", "history")


def _save_history(lines: Iterable[str | None]) -> None:
    folder = os.path.dirname(history_path())
    with suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
        with NamedTemporaryFile("w", encoding="utf-8", errors="replace", dir=folder, delete=False) as draft:
            draft.writelines(f"{line}\n" for line in lines if line)
        os.replace(draft.name, history_path())


class Repl:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._at_terminal = sys.stdin.isatty()
        self._matches: list[str] = []

    def run(self) -> int:
        """The exit status, which is 1 if input that was piped in had a mistake."""
        failed = False
        with self._line_editing():
            while True:
                try:
                    if (entry := self._read_entry()) is None or self._is_command(entry, "quit|exit|q"):
                        return int(failed and not self._at_terminal)
                    self._answer(entry)
                except DMLError as error:
                    sys.stdout.flush()
                    print(error, file=sys.stderr)
                    failed = True
                except KeyboardInterrupt:
                    if not self._at_terminal:
                        raise
                    print("\ninterrupted", file=sys.stderr)

    def _read_entry(self) -> str | None:
        lines: list[str] = []
        while not lines or (is_unfinished("\n".join(lines)) and not _HELP_REQUEST.fullmatch(lines[0])):
            try:
                lines.append(input((CONTINUATION if lines else PROMPT) if self._at_terminal else ""))
            except EOFError:
                print(end="\n" * self._at_terminal)
                return "\n".join(lines) if lines else None
        return "\n".join(lines)

    def _is_command(self, entry: str, words: str) -> bool:
        found = re.fullmatch(rf"\s*({words})(\(\))?\s*", entry)
        return found is not None and found[1] not in (*self._workspace.variables, *self._workspace.functions)

    def _answer(self, entry: str) -> None:
        if self._is_command(entry, r"help|\?"):
            print(GUIDE)
        elif self._is_command(entry, "vars|ls|whos?"):
            for name, value in sorted(self._workspace.variables.items()):
                print(f"{name}: {summary(value)}")
            for name in sorted(self._workspace.functions):
                print(f"{name}: function")
        elif asked := _HELP_REQUEST.fullmatch(entry):
            print(reference.index_text() if asked[1] == "builtins" else reference.help_text(asked[1]))
        elif entry.strip():
            for value in self._workspace.execute(entry):
                print(shown(value, self._workspace.hooks))

    def completions(self, start: str) -> list[str]:
        known = {*self._workspace.names(), *all_builtins(), *BUILTIN_NAMES, *_KEYWORDS, *_COMMANDS}
        return sorted(name for name in known if name.startswith(start)) if start else ["  "]

    def _complete(self, start: str, number: int) -> str | None:
        if number == 0:
            self._matches = self.completions(start)
        return self._matches[number] if number < len(self._matches) else None

    @contextmanager
    def _line_editing(self) -> Iterator[None]:
        if self._at_terminal:
            print(f"pydml {__version__}. Type help for help, and Ctrl-D to leave.", file=sys.stderr)
        if not self._at_terminal or find_spec("readline") is None:  # Windows has none
            yield
            return
        import readline

        readline.set_completer(self._complete)
        readline.set_completer_delims(" \t\n()[]{},;=+-*/%^<>!&|\"'$")
        readline.parse_and_bind("bind ^I rl_complete" if readline.backend == "editline" else "tab: complete")
        # GNU readline and editline cannot read each other's files, so the history is kept as plain lines.
        with suppress(OSError), open(history_path(), encoding="utf-8", errors="replace") as file:
            for line in file.read().splitlines():
                readline.add_history(line)
        try:
            yield
        finally:
            count = readline.get_current_history_length()
            _save_history(map(readline.get_history_item, range(max(0, count - MOST_HISTORY_LINES) + 1, count + 1)))

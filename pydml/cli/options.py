"""The command line of a run. It follows SystemDS's, whose single-dash flags and open-ended lists argparse misreads."""

import os
import re

from pydml.runtime.errors import did_you_mean

_FLAGS = {
    "-f",
    "-s",
    "-nvargs",
    "-args",
    "-stats",
    "-explain",
    "-seed",
    "--threads",
    "-O0",
    "-exec",
    "-config",
    "-debug",
    "--cluster",
    "--memory-budget",
}
_REFUSED = {
    "-gpu": "pydml has no GPU back end",
    "-w": "federated execution is not supported",
    "-fedMonitoring": "federated execution is not supported",
    "-federatedCompilation": "federated execution is not supported",
    "-fedStats": "federated execution is not supported",
    "-lineage": "pydml does not trace lineage",
    "-python": "it serves SystemDS's Python package; import pydml instead",
    "-clean": "pydml keeps no scratch space",
    "-ngrams": "pydml has no instructions to count",
    "-mem": "-stats shows memory too",
}
_EXPLAIN_LEVELS = {"hops", "runtime", "recompile_hops", "recompile_runtime", "codegen", "codegen_recompile"}
_HEAVY_HITTERS = 10


class UsageError(Exception):
    pass


def typed_argument(text: str) -> bool | int | float | str:
    """A script's argument takes its type from its text."""
    if text in ("TRUE", "FALSE"):
        return text == "TRUE"
    if re.fullmatch(r"[-+]?[0-9]{1,19}", text) and abs(int(text)) < 2**63:
        return int(text)
    if re.fullmatch(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|NaN|Infinity)", text):
        return float(text)
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1] if quoted else text


def _whole_number(flag: str, text: str, least: int) -> int:
    if not re.fullmatch(r"-?[0-9]{1,19}", text) or int(text) < least:
        raise UsageError(f"{flag} takes a whole number{f' from {least} up' if least > 0 else ''}, not {text!r}")
    return int(text)


def _flag(word: str) -> str | None:
    """The flag that a word spells, with one dash or two."""
    spellings = (word, "-" + word, word[1:]) if word.startswith("-") else ()
    return next((flag for flag in spellings if flag in _FLAGS or flag in _REFUSED), None)


def _unknown_option(word: str) -> UsageError:
    hint = did_you_mean(word, _FLAGS) or "a script's own arguments go after -nvargs, as NAME=VALUE"
    return UsageError(f"there is no option {word}; {hint}")


class RunOptions:
    def __init__(self, words: list[str], needs_script: bool = True) -> None:
        self.script: str | None = None
        self.text: str | None = None
        self.arguments: dict[str, bool | int | float | str] = {}
        self.heavy_hitters = 0
        self.explain = False
        self.seed: int | None = None
        self.threads: int | None = None
        self.optimized = True
        self.debug = False
        self.cluster = os.environ.get("PYDML_CLUSTER") or None
        self.memory_budget: str | None = None
        self._words = words[::-1]
        while self._words:
            word = self._words.pop()
            if word.startswith("--") and "=" in word:
                word, _, value = word.partition("=")
                self._words.append(value)
            self._read(word)
        if not needs_script and (self.script, self.text) != (None, None):
            raise UsageError("this command takes no script")
        if needs_script and (self.script is None) == (self.text is None):
            raise UsageError("give one script, as a file or with -s 'TEXT'")
        if self.memory_budget and not self.cluster:
            raise UsageError("--memory-budget says which matrices go to a cluster, so it needs --cluster")
        self.memory_budget = self.memory_budget or os.environ.get("PYDML_MEMORY_BUDGET") or None

    def _value(self, flag: str) -> str:
        if not self._words:
            raise UsageError(f"{flag} needs a value")
        return self._words.pop()

    def _values(self) -> list[str]:
        values = []
        while self._words and not _flag(self._words[-1].partition("=")[0]):
            values.append(self._words.pop())
        return values

    def _read(self, word: str) -> None:
        match flag := _flag(word):
            case None if word.startswith("-"):
                raise _unknown_option(word)
            case None | "-f":
                if self.script is not None:
                    raise UsageError(f"{word!r} is a second script; arguments go after -args or -nvargs")
                self.script = self._value(flag) if flag else word
            case "-s":
                self.text = self._value(flag)
            case "-args":
                self.arguments |= {str(n): typed_argument(text) for n, text in enumerate(self._values(), 1)}
            case "-nvargs":
                for pair in self._values():
                    name, equals, text = pair.partition("=")
                    if pair.startswith("-"):
                        raise _unknown_option(name)
                    if not equals or not re.fullmatch(r"[A-Za-z]\w*", name):
                        raise UsageError(f"-nvargs takes NAME=VALUE pairs, not {pair!r}")
                    self.arguments[name] = typed_argument(text)
            case "-stats":
                counted = self._words and self._words[-1].isdecimal()
                self.heavy_hitters = _whole_number(flag, self._words.pop(), 1) if counted else _HEAVY_HITTERS
            case "-explain":
                self.explain = True
                if self._words and self._words[-1] in _EXPLAIN_LEVELS:
                    self._words.pop()
            case "-seed":
                self.seed = _whole_number(flag, self._value(flag), -(2**63))
            case "--threads":
                self.threads = _whole_number(flag, self._value(flag), 1)
            case "-O0":
                self.optimized = False
            case "-debug":
                self.debug = True
            case "--cluster":
                self.cluster = self._value(flag)
            case "--memory-budget":
                self.memory_budget = self._value(flag)
            case "-exec":
                if (mode := self._value(flag)).lower() not in ("singlenode", "hybrid"):
                    raise UsageError(f"-exec {mode} cannot be honoured: use singlenode or hybrid")
            case "-config":
                self._check_configuration(self._value(flag))
            case _:
                raise UsageError(f"{flag} cannot be honoured: {_REFUSED[flag]}")

    @staticmethod
    def _check_configuration(path: str) -> None:
        """SystemDS's settings tune its own engine. Only a lower precision would change what a script computes."""
        try:
            with open(path, encoding="utf-8", errors="replace") as file:
                settings = re.sub(r"<!--.*?-->", "", file.read(), flags=re.S)
        except OSError as failure:
            raise UsageError(f"cannot read the configuration {path}: {failure.strerror}") from None
        if re.search(r"<sysds\.floating\.point\.precision>\s*single", settings):
            raise UsageError("sysds.floating.point.precision=single cannot be honoured: matrices hold doubles")

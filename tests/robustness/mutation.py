"""Seeded damage to text and bytes, and the rule that damaged input must meet."""

import os
import re
import signal
import traceback
from contextlib import contextmanager

import pytest

from pydml.execution.tracebacks import InternalError
from pydml.runtime.errors import DMLError

# A longer search is `FUZZ_ROUNDS=50 pytest tests/robustness`.
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
HANG_CPU_SECONDS = 20

_TOKEN = re.compile(r"\w+|\s+|.", re.S)
_ODD_TOKENS = [*"()[]{},;:=\"'\\$#.-+*%<>!?\0\n", "é", "𝕏", "٣", "²", "0", "-1", "1e999", "0.5", "9" * 20, "9" * 5000]
_ODD_TOKENS += ["null", "true", "NaN", '""', "[]", "{}", "2147483647", "\\u", "/*"]
_ODD_BYTES = [b"\0", b"\xff", b"\x80", b"\x7f\xff\xff\xff", b"\xff" * 4, b"\0" * 4, b"\x7f" + b"\xff" * 7, b"\1", b"\2"]


def mutated_text(text, draws, donors=()):
    """With a few tokens dropped, repeated or replaced: by odd ones, or by those of one of the `donors`."""
    tokens = _TOKEN.findall(text)
    spare = _TOKEN.findall(draws.choice([text, *donors]))
    for _ in range(draws.choice([1, 1, 2, 3])):
        at = draws.randrange(len(tokens) or 1)
        alike = [token for token in spare if token.isalnum() == "".join(tokens[at : at + 1]).isalnum()] or spare
        new = [[], tokens[at : at + 3] * 2, [draws.choice(_ODD_TOKENS)], [draws.choice(alike)], [draws.choice(alike)]]
        tokens[at : at + 1] = draws.choice(new)
    return "".join(tokens)


def mutated_bytes(data, draws):
    """Overwritten in place, so that the damage is met by the field that holds it."""
    data = bytearray(data)
    for _ in range(draws.choice([1, 1, 2, 4])):
        at, new = draws.randrange(min(len(data), draws.choice([400, len(data)]))), draws.choice(_ODD_BYTES)
        data[at : at + len(new)] = new
    return bytes(data)


def _give_up(*_):
    raise AssertionError("it seems to hang")


class Crashes:
    """Gathers everything but success and a DMLError: one input for each place that raised."""

    def __init__(self):
        self._inputs = {}

    @contextmanager
    def watching(self, given):
        usual = signal.signal(signal.SIGVTALRM, _give_up)
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_CPU_SECONDS)
        try:
            yield
        except InternalError as error:
            self._note(error.__cause__, given)
        except DMLError as error:
            if str(error) and error.message.startswith("out of memory"):
                self._note(error, given)
        except Exception as failure:
            self._note(failure, given)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, usual)

    def _note(self, failure, given):
        frames = traceback.extract_tb(failure.__traceback__)
        place = [frame for frame in frames if "/pydml/" in frame.filename][-1:] or frames[-1:]
        where = f"{place[0].filename.rpartition('/pydml/')[2]}:{place[0].lineno}"
        self._inputs.setdefault(where, f"{failure!r:.150} from {given!r:.300}")

    def check(self):
        if self._inputs:
            pytest.fail("\n".join(f"{where}: {what}" for where, what in self._inputs.items()), pytrace=False)

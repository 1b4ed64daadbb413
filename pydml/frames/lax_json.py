"""The JSON of specifications, in which quotes are optional or single, and spare commas and comments are allowed.

Every scalar is kept as text: only its use says whether `2020` is a number or the name of a column.
"""

import re
from collections.abc import Collection
from typing import Any, NoReturn

from pydml.runtime.errors import DMLError, did_you_mean

DEEPEST_NESTING = 20

_GAP = re.compile(r"(?:\s+|//.*|/\*(?s:.*?)\*/)*+")
_SCALAR = re.compile(r""""((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'|([^{}\[\],:"'\n]+)""", re.DOTALL)
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|[bfnrt"'\\/])""")
_CONTROLS = dict(zip("bfnrt", "\b\f\n\r\t", strict=True))


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def peek(self) -> str:
        self.at = _GAP.match(self.text, self.at).end()  # type: ignore[union-attr]
        return self.text[self.at : self.at + 1]

    def accept(self, mark: str) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def fail(self, expected: str) -> NoReturn:
        rest = self.text[self.at : self.at + 30]
        place = f"at character {self.at + 1}, before {rest!r}" if rest else "at its end"
        raise DMLError(f"the spec needs {expected} {place}")

    def scalar(self, role: str) -> str:
        self.peek()
        found = _SCALAR.match(self.text, self.at) or self.fail(role)
        self.at = found.end()
        return found[3].strip() if found[3] else _ESCAPE.sub(_unescape, found[1] or found[2] or "")

    def value(self, depth: int) -> Any:
        if depth > DEEPEST_NESTING:
            self.fail("less nesting")
        if self.accept("["):
            return [item for _, item in self.members("]", depth)]
        return dict(self.members("}", depth)) if self.accept("{") else self.scalar("a value")

    def members(self, closer: str, depth: int) -> list[tuple[str, Any]]:
        members = []
        while not self.accept(closer):
            if self.accept(","):
                continue
            key = self.scalar("a key or '}'") if closer == "}" else ""
            if closer == "}" and not self.accept(":"):
                self.fail("':'")
            members.append((key, self.value(depth + 1)))
            if self.peek() not in (",", closer):
                self.fail(f"',' or '{closer}'")
        return members


def parse(text: str) -> Options:
    parser = _Parser(text)
    if parser.peek() != "{":
        parser.fail("'{'")
    members = parser.value(0)
    if parser.peek():
        parser.fail("nothing more")
    return Options(members, "the spec")


def whole_number(value: Any, role: str) -> int:
    """A number from 1 up, which scripts that build specs from matrices write as `3.0`."""
    if not (isinstance(value, str) and re.fullmatch(r"[0-9]{1,10}(\.0*)?", value) and 1 <= float(value) < 2**31):
        raise DMLError(f"{role} must be a whole number from 1 to {2**31 - 1}, not {value!r:.60}")
    return int(float(value))


class Options:
    """An object of a spec. Reading a member checks it; one without a default is required."""

    def __init__(self, members: Any, role: str) -> None:
        if not isinstance(members, dict):
            raise DMLError(f"{role} must be an object in braces, not {members!r:.60}")
        self.members: dict[str, Any] = members
        self.role = role

    def __contains__(self, key: str) -> bool:
        return key in self.members

    def allow_only(self, keys: Collection[str]) -> None:
        for key in self.members:
            if key not in keys:
                hint = did_you_mean(key, keys) or f"its keys are {', '.join(keys)}"
                raise DMLError(f"{self.role} has the unknown key {key!r:.60}", hint=hint)

    def _member(self, key: str, kind: type, default: Any) -> Any:
        value = self.members.get(key, default)
        if value is None:
            raise DMLError(f"{self.role} lacks the key {key!r}")
        if not isinstance(value, kind):
            wanted = "a list in brackets" if kind is list else "a single value"
            raise DMLError(f"{key} in {self.role} must be {wanted}, not {value!r:.60}")
        return value

    def text(self, key: str, default: str | None = None) -> str:
        return self._member(key, str, default)

    def items(self, key: str) -> list[Any]:
        return self._member(key, list, [])

    def options(self, key: str) -> Options:
        return Options(self.members.get(key, {}), f"{key} in {self.role}")

    def number(self, key: str, default: int | None = None) -> int:
        return whole_number(self.text(key, None if default is None else str(default)), f"{key} in {self.role}")

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        value = self.text(key, default)
        if value.lower() not in choices:
            raise DMLError(f"{key} in {self.role} must be {' or '.join(choices)}, not {value!r:.60}")
        return value.lower()

    def flag(self, key: str) -> bool:
        return self.choice(key, ("true", "false"), "false") == "true"

"""Going on after a syntax error, by reading the file again with the faulty line made harmless."""

import re
from typing import Any

from pydml.modules.files import Files
from pydml.runtime import cache

_ANYTHING = 'read("")'
_STRING_OR_COMMENT = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|#[^\n]*|/\*.*?\*/""", re.S)
_CONTINUES = re.compile(r"([-+*/%^&|<>=!,(\[]|\belse)\s*$")
_IS_CONTINUATION = re.compile(r"\s*([-+*/%^&|<>=,)\]{]|else\b|return\b)")
_ASSIGNMENT = re.compile(r"\s*(?:([A-Za-z]\w*)\s*(?:\[.*?\]\s*)?[-+*/]?|\[?([A-Za-z][\w\s,]*)\]?\s*)(?:=|<-)")
_MORE_THAN_A_STATEMENT = re.compile(r";\s*\S|[{}]|\b(function|source|if|for|parfor|while|def|import)\b")
_HEADER = re.compile(r"(\s*\}?\s*(?:else\s+)?)(if|while|for|parfor)\b\W*(\w+)[^{}]*\{\s*")


class AmendedFiles(Files):
    """The files, with other text in the place of some."""

    def __init__(self, amended: dict[str, str]) -> None:
        super().__init__()
        self._amended = amended

    def fact(self, path: str) -> Any:
        return cache.digest(self._amended[path]) if path in self._amended else super().fact(path)

    def read(self, path: str) -> str | None:
        return self._amended[path] if path in self._amended else super().read(path)


def without_line(text: str, number: int) -> str | None:
    """The text with a harmless line that assigns the same variables, or None if the fault may reach past that line."""
    code = _STRING_OR_COMMENT.sub(lambda found: ("0" if found[1] else "") + "\n" * found[0].count("\n"), text)
    code_lines, lines = code.split("\n"), text.split("\n")
    before, line, after = "\n".join(code_lines[: number - 1]), code_lines[number - 1], "\n".join(code_lines[number:])
    is_inside_brackets = before.count("(") + before.count("[") != before.count(")") + before.count("]")
    if is_inside_brackets or _CONTINUES.search(before[-200:]) or re.search(r"""["']|/\*|\*/""", code):
        return None
    if header := _HEADER.fullmatch(line):
        opening, keyword, variable = header.groups()
        harmless = f"{opening}{keyword} ({variable + ' in ' if 'for' in keyword else ''}{_ANYTHING}) {{"
    elif _MORE_THAN_A_STATEMENT.search(line) or _CONTINUES.search(line) or _IS_CONTINUATION.match(after):
        return None
    else:
        found = _ASSIGNMENT.match(line)
        names = re.findall(r"[A-Za-z]\w*", found[1] or found[2]) if found else []
        harmless = " ".join(f"{name} = {_ANYTHING};" for name in names)
    return None if harmless == lines[number - 1] else "\n".join([*lines[: number - 1], harmless, *lines[number:]])

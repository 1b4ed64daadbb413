"""DML text, and places in it."""

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from pydml.runtime.errors import DMLError, Location


class Source:
    def __init__(self, path: str, text: str, in_library: bool = False) -> None:
        self.path = path
        self.name = path.rpartition("!/")[2] if in_library else path  # a file in a jar goes by its name inside that
        self.text = text
        self.in_library = in_library

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def location(self, start: int, stop: int, anchor: int) -> Location:
        """The part of start:stop that is on the same line as `anchor`."""
        line = self.line_of(anchor)
        text, first = self.lines[line - 1], self._line_starts[line - 1]
        if start < first:
            start = first + len(text) - len(text.lstrip())
        width = min(stop, first + len(text)) - start
        return Location(self.name, line, start - first + 1, max(1, width), text, self.in_library)


class Span(NamedTuple):
    """A piece of a source. `anchor` picks the line to show: an operator's own, if its operands are on others."""

    source: Source
    start: int
    stop: int
    anchor: int
    inlined: tuple[tuple[str, Span], ...] = ()  # the calls that this code was copied out of, innermost first

    @property
    def location(self) -> Location:
        return self.source.location(self.start, self.stop, self.anchor)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.stop]

    def error(self, message: str, hint: str | None = None) -> DMLError:
        return DMLError(message, self.location, hint=hint)

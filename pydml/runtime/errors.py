"""Mistakes in a DML program or its data, and how they are shown."""

from collections.abc import Iterable
from typing import NamedTuple

MOST_CALLS_SHOWN = 12
WIDEST_LINE_SHOWN = 160


class Location(NamedTuple):
    """A stretch of one line of DML. Lines and columns count from 1."""

    file: str
    line: int
    column: int = 1
    width: int = 1
    text: str = ""
    in_library: bool = False

    def excerpt(self) -> str:
        start = 0 if len(self.text) <= WIDEST_LINE_SHOWN else max(0, self.column - WIDEST_LINE_SHOWN // 2)
        shown = self.text[start : start + WIDEST_LINE_SHOWN].rstrip()
        before = "".join(c if c == "\t" else " " for c in shown[: self.column - 1 - start])
        carets = "^" * max(1, min(self.width, len(shown) - len(before)))
        return f"{self.line:5} | {shown}\n      | {before}{carets}"


class CallSite(NamedTuple):
    function: str
    location: Location


class DMLError(Exception):
    """A fault in the user's program or data. Operations give the message; the location is added on the way out."""

    def __init__(self, message: str, location: Location | None = None, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.location = location
        self.hint = hint
        self.calls: list[CallSite] = []  # innermost first

    @property
    def headline_location(self) -> Location | None:
        """The innermost line that the user wrote: it is what they can mend, even if a library noticed the fault."""
        if self.location is None:
            return None
        places = [self.location, *(call.location for call in self.calls)]
        return next((place for place in places if not place.in_library), self.location)

    @property
    def file(self) -> str | None:
        return place.file if (place := self.headline_location) else None

    @property
    def line(self) -> int | None:
        return place.line if (place := self.headline_location) else None

    @property
    def column(self) -> int | None:
        return place.column if (place := self.headline_location) else None

    def __str__(self) -> str:
        head = self.headline_location
        lines = [f"{head.file}:{head.line}:{head.column}: error: {self.message}" if head else f"error: {self.message}"]
        if head and head.text:
            lines.append(head.excerpt())
        if self.location and self.location != head:
            lines += [f"  raised at {self.location.file}:{self.location.line}", self.location.excerpt()]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        chain = [f"  in {name}(), called at {place.file}:{place.line}" for name, place in self.calls]
        if len(chain) > MOST_CALLS_SHOWN:
            half = MOST_CALLS_SHOWN // 2
            chain[half:-half] = [f"  ... {len(chain) - 2 * half} more calls"]
        return "\n".join(lines + chain)


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint that names the closest of `known`, if any is close."""
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in sorted(known) if candidate != name}
    close = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return f"did you mean {by_lower_case[close[0]]}?" if close else None

"""Dates in text, with formats written as for Java's SimpleDateFormat."""

import calendar
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache

from pydml.runtime.errors import DMLError

_SEPARATED = ("yyyy-MM-dd", "dd-MM-yyyy", "MM/dd/yyyy", "yyyy/MM/dd", "dd MMM yyyy", "dd MMMM yyyy")
_KNOWN_FORMATS = (
    *(day + time for day in _SEPARATED for time in ("", " HH:mm", " HH:mm:ss")),
    *("yyyyMMdd" + time for time in ("", "HHmm", "HHmmss", " HHmm", " HHmmss")),
)
_TOKEN = re.compile(r"'([^']*)'|([A-Za-z])\2*|[^A-Za-z']+")
_NUMBERS = {"y": "%Y", "M": "%m", "d": "%d", "D": "%j", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "u": "%u"}
_WORDS = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A", "a": "%p", "Z": "%z", "X": "%z", "XX": "%z", "SSS": "%f"}
_WORDS |= dict.fromkeys(("E", "EE", "EEE"), "%a")
_UNITS = {"ms": "milliseconds", "m": "minutes", "H": "hours", "d": "days", "w": "weeks"}
_MONTHS_IN = {"M": 1, "y": 12}


@cache
def _recognisers() -> list[tuple[re.Pattern[str], str]]:
    def recogniser(layout: str) -> re.Pattern[str]:
        short = r"\d\d" if layout.startswith("yyyyMM") else r"\d\d?"
        shapes = {"yyyy": r"\d{4}", "MMM": "[a-z]{3}", "MMMM": "[a-z]{4,}", "mm": r"\d\d", "ss": r"\d\d"}
        return re.compile(re.sub(r"(\w)\1*", lambda field: shapes.get(field[0], short), layout), re.ASCII)

    return [(recogniser(layout), layout) for layout in _KNOWN_FORMATS]


def known_format(text: str) -> str | None:
    lower = text.lower()
    return next((layout for pattern, layout in _recognisers() if pattern.fullmatch(lower)), None)


def format_of(text: str) -> str:
    if not (layout := known_format(text)):
        raise DMLError(f"{text[:60]!r} is not a date in a known format", hint="toMillis(x, format) takes any format")
    return layout


@lru_cache(maxsize=64)
def _directives(layout: str) -> list[tuple[str, str]]:
    """Each piece of a format, with strftime's spelling of it."""
    pieces = []
    for found in _TOKEN.finditer(layout):
        token, quoted, letter = found[0], found[1], found[2]
        if not letter:
            pieces.append(("", (token if quoted is None else quoted or "'").replace("%", "%%")))
        elif directive := _WORDS.get(token) or _NUMBERS.get(letter):
            pieces.append((token, directive))
        else:
            raise DMLError(f"{token} is not supported in a date format")
    return pieces


def parse(text: str, layout: str | None = None) -> datetime:
    layout = layout or format_of(text)
    try:
        return datetime.strptime(text, "".join(directive for _, directive in _directives(layout)))
    except ValueError, re.error:
        raise DMLError(f"{text[:60]!r} is not a date in the format {layout}") from None


def spell(moment: datetime, layout: str) -> str:
    def piece(token: str, directive: str) -> str:
        text = moment.strftime(directive)
        if token == "SSS":
            return text[:3]
        return str(int(text)).zfill(len(token)) if token and token not in _WORDS else text

    return "".join(piece(*pair) for pair in _directives(layout))


def respell(text: str, old: str | None, new: str) -> str:
    return spell(parse(text, old), new)


def to_millis(text: str, layout: str | None = None) -> int:
    """In the local time zone, unless the text names one."""
    return round(parse(text, layout).timestamp() * 1000)


def from_millis(millis: int, layout: str) -> str:
    return spell(datetime.fromtimestamp(millis / 1000).astimezone(), layout)


def add_time(text: str, amount: int, unit: str) -> str:
    moment = parse(text)
    if unit in _MONTHS_IN:
        year, month = divmod(12 * moment.year + moment.month - 1 + amount * _MONTHS_IN[unit], 12)
        moment = moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))
    else:
        moment += timedelta(**{_UNITS.get(unit, "seconds"): amount})
    return spell(moment, format_of(text))


def _dates_among(cells: list[str | None]) -> list[str | None]:
    return [cell if cell and cell.strip() and cell.lower() not in ("null", "0") else None for cell in cells]


def timestamps(cells: list[str | None]) -> list[str | None]:
    """Milliseconds, in UTC."""
    return [text and str(round(parse(text).replace(tzinfo=UTC).timestamp() * 1000)) for text in _dates_among(cells)]


def in_commonest_format(cells: list[str | None]) -> list[str | None]:
    texts = _dates_among(cells)
    commonest = Counter(format_of(text) for text in texts if text).most_common(1)
    return [text and spell(parse(text), commonest[0][0]) for text in texts]

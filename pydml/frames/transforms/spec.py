"""A transform spec, read into a plan for each column."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pydml.frames import lax_json
from pydml.frames.lax_json import Options
from pydml.runtime.errors import DMLError, did_you_mean

_LISTED_METHODS = ("recode", "hash", "bag_of_words", "word_embedding")
_KEYS = ("ids", *_LISTED_METHODS, "K", "bin", "dummycode", "impute", "omit", "udf")
_MAY_NAME_ABSENT_COLUMNS = ("recode", "omit", "impute")  # SystemDS lets a spec serve a frame without its last columns


class Plan(NamedTuple):
    method: str | None = None  # the key of the spec that turns this column into numbers; none if it holds numbers
    size: int = 0  # the number of bins or of hash values
    equal_width: bool = True
    dummycode: bool = False
    omit: bool = False
    impute: str | None = None
    constant: str | None = None
    udf: str | None = None


class Spec:
    def __init__(self, text: str, names: Sequence[str]) -> None:
        self._options = options = lax_json.parse(text)
        options.allow_only(_KEYS)
        self.by_ids = options.flag("ids")
        self._names = names
        self._positions = {name: at for at, name in reversed(list(enumerate(names)))}
        self.plans = [Plan()] * len(names)

        for method in _LISTED_METHODS:
            for at in self._listed(method):
                self._choose(at, method, size=options.number("K") if method == "hash" else 0)
        for at, entry in self._described("bin"):
            method = entry.choice("method", ("equi-width", "equi-height", "equi-height-approx"), "equi-width")
            self._choose(at, "bin", size=entry.number("numbins", 1), equal_width=method == "equi-width")
        for at in self._listed("dummycode"):
            if self.plans[at].method not in ("bin", "hash"):
                self._choose(at, "recode")
            self._set(at, dummycode=True)
        for at in self._listed("omit"):
            self._set(at, omit=True)
        for at, entry in self._described("impute"):
            method = entry.choice("method", ("global_mean", "global_mode", "constant"))
            self._set(at, impute=method, constant=entry.text("value") if method == "constant" else None)
        udf = options.options("udf")
        for at in self._columns(udf.items("ids"), "udf", self.by_ids):
            self._set(at, udf=udf.text("name"))

    def _set(self, at: int, **fields: Any) -> None:
        self.plans[at] = self.plans[at]._replace(**fields)

    def _choose(self, at: int, method: str, **fields: Any) -> None:
        if (other := self.plans[at].method) not in (None, method):
            raise DMLError(f"the spec asks for both {other} and {method} on the column {self._names[at]}")
        self._set(at, method=method, **fields)

    def _listed(self, key: str) -> Iterator[int]:
        if isinstance(self._options.members.get(key), dict):  # as SystemML's file-based transform wrote it
            return self._columns(self._options.options(key).items("attributes"), key, by_ids=True)
        return self._columns(self._options.items(key), key, self.by_ids)

    def _described(self, key: str) -> Iterator[tuple[int, Options]]:
        for item in self._options.items(key):
            entry = Options(item, f"an entry of {key}")
            by_ids = "id" in entry and (self.by_ids or "name" not in entry)
            for at in self._columns([entry.text("id" if by_ids else "name")], key, by_ids):
                yield at, entry

    def _columns(self, items: list[Any], key: str, by_ids: bool) -> Iterator[int]:
        role = f"with ids: true, a column of {key}"
        for item in items:
            at = lax_json.whole_number(item, role) - 1 if by_ids else self._find(item, key)
            if at < len(self.plans):
                yield at
            elif key not in _MAY_NAME_ABSENT_COLUMNS:
                raise DMLError(f"{key} names column {at + 1}, but there are only {len(self.plans)}")

    def _find(self, name: Any, key: str) -> int:
        if isinstance(name, str) and name in self._positions:
            return self._positions[name]
        hint = did_you_mean(str(name), self._names) or f"the columns are {', '.join(self._names[:20])}"
        raise DMLError(
            f"{key} names the column {name!r:.60}, which the frame does not have",
            hint="to give columns by number, add ids: true to the spec" if str(name).isdecimal() else hint,
        )


@lru_cache(maxsize=32)
def read_spec(text: str, names: tuple[str, ...]) -> Spec:
    return Spec(text, names)

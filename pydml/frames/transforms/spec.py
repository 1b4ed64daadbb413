"""A transform spec, read into a plan for each column."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydml.frames import lax_json
from pydml.frames.lax_json import Options
from pydml.runtime.errors import DMLError, did_you_mean

_LISTED_METHODS = ("recode", "hash", "bag_of_words", "word_embedding")
_KEYS = ("ids", *_LISTED_METHODS, "K", "bin", "dummycode", "impute", "omit", "udf")


@dataclass
class Plan:
    method: str | None = None  # the key of the spec that turns this column into numbers; none if it holds numbers
    size: int = 0  # the number of bins or of hash values
    equal_width: bool = True
    dummycode: bool = False
    omit: bool = False
    impute: str | None = None
    constant: str | None = None
    udf: str | None = None

    def choose(self, method: str, column: str) -> None:
        if self.method not in (None, method):
            raise DMLError(f"the spec asks for both {self.method} and {method} on the column {column}")
        self.method = method


class Spec:
    def __init__(self, text: str, names: Sequence[str]) -> None:
        self._options = options = lax_json.parse(text)
        options.allow_only(_KEYS)
        self.by_ids = options.flag("ids")
        self._names = names
        self._positions = {name: at for at, name in reversed(list(enumerate(names)))}
        self.plans = [Plan() for _ in names]

        for method in _LISTED_METHODS:
            for plan, name in self._listed(method):
                plan.choose(method, name)
                plan.size = options.number("K") if method == "hash" else 0
        for plan, name, entry in self._described("bin"):
            plan.choose("bin", name)
            plan.size = entry.number("numbins", 1)
            method = entry.choice("method", ("equi-width", "equi-height", "equi-height-approx"), "equi-width")
            plan.equal_width = method == "equi-width"
        for plan, name in self._listed("dummycode"):
            if plan.method not in ("bin", "hash"):
                plan.choose("recode", name)
            plan.dummycode = True
        for plan, _ in self._listed("omit"):
            plan.omit = True
        for plan, _, entry in self._described("impute"):
            plan.impute = entry.choice("method", ("global_mean", "global_mode", "constant"))
            plan.constant = entry.text("value") if plan.impute == "constant" else None
        udf = options.options("udf")
        for plan, _ in self._columns(udf.items("ids"), "udf", by_ids=self.by_ids):
            plan.udf = udf.text("name")

    def _listed(self, key: str) -> Iterator[tuple[Plan, str]]:
        if isinstance(self._options.members.get(key), dict):  # as SystemML's file-based transform wrote it
            return self._columns(self._options.options(key).items("attributes"), key, by_ids=True)
        return self._columns(self._options.items(key), key, self.by_ids)

    def _described(self, key: str) -> Iterator[tuple[Plan, str, Options]]:
        for item in self._options.items(key):
            entry = Options(item, f"an entry of {key}")
            by_ids = "id" in entry and (self.by_ids or "name" not in entry)
            for plan, name in self._columns([entry.text("id" if by_ids else "name")], key, by_ids):
                yield plan, name, entry

    def _columns(self, items: list[Any], key: str, by_ids: bool) -> Iterator[tuple[Plan, str]]:
        for item in items:
            at = (
                lax_json.whole_number(item, f"with ids: true, a column of {key}") - 1
                if by_ids
                else self._find(item, key)
            )
            if at < len(self.plans):
                yield self.plans[at], self._names[at]
            elif key not in (
                "recode",
                "omit",
                "impute",
            ):  # SystemDS lets one spec serve a frame without its last columns
                raise DMLError(f"{key} names column {at + 1}, but there are only {len(self.plans)}")

    def _find(self, name: Any, key: str) -> int:
        if isinstance(name, str) and name in self._positions:
            return self._positions[name]
        hint = did_you_mean(str(name), self._names) or f"the columns are {', '.join(self._names[:20])}"
        raise DMLError(
            f"{key} names the column {name!r:.60}, which the frame does not have",
            hint="to give columns by number, add ids: true to the spec" if str(name).isdecimal() else hint,
        )

"""The list: an immutable sequence of values, optionally named."""

import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pydml.runtime.errors import DMLError, did_you_mean

_appending = threading.Lock()


class DMLList:
    """A prefix of a store that only ever grows, so appending takes constant time and changes no other list."""

    __slots__ = ("_length", "_may_overwrite", "_store", "names")

    def __init__(self, items: Iterable[Any] = (), names: Iterable[str] | None = None) -> None:
        self._store = list(items)
        self._length = len(self._store)
        self._may_overwrite = False
        self.names = None if names is None else tuple(names)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return islice(self._store, self._length)

    def __getitem__(self, offset: int) -> Any:
        return self._store[range(self._length)[offset]]

    @property
    def shape(self) -> tuple[int, int]:
        return self._length, 1

    def part(self, start: int, stop: int) -> DMLList:
        return DMLList(self._store[start:stop], self.names and self.names[start:stop])

    def offset_of(self, name: str) -> int:
        if self.names is None:
            raise DMLError(f"the list has no names, so it has no entry {name!r}")
        if name not in self.names:
            hint = did_you_mean(name, self.names) or f"its names are {', '.join(self.names[:20])}"
            raise DMLError(f"the list has no entry named {name!r}", hint=hint)
        return self.names.index(name)

    def replaced(self, entries: slice, items: list[Any], owned: bool) -> DMLList:
        """With other entries in those places. It is changed itself if nothing else can reach it or its store."""
        result = self if owned and self._may_overwrite else DMLList(self._store[: self._length], self.names)
        result._store[entries] = items
        result._may_overwrite = True
        return result

    def appended(self, item: Any) -> DMLList:
        """This list, without names, and one more entry."""
        longer = DMLList()
        with _appending:
            longer._store = self._store if len(self._store) == self._length else self._store[: self._length]
            longer._store.append(item)
            self._may_overwrite = False
        longer._length = self._length + 1
        return longer

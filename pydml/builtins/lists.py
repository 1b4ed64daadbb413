"""Making and shortening lists."""

from pydml.builtins.indexing import index
from pydml.builtins.registry import Effect, builtin
from pydml.runtime.errors import DMLError
from pydml.runtime.values import DMLList, Value


@builtin("list", effect=Effect.NONE)
def make_list(*entries: Value, **named: Value) -> DMLList:
    """A list of any values, in the order written. Either all are named or none is.

    dml> L = list(rate=0.1, steps=5); print(as.scalar(L["steps"]))
    5
    """
    if entries and named:
        raise DMLError("either every entry of a list is named, or none is")
    return DMLList(named.values(), named) if named else DMLList(entries)


@builtin("remove", effect=Effect.NONE)
def remove(L: DMLList, position: int | float | str, /) -> tuple[DMLList, DMLList]:
    """The list without one entry, and that entry as a list of one."""
    taken = index(L, position, None, None, None)
    at = L.offset_of(position) if isinstance(position, str) else int(position) - 1
    items = list(L)
    return DMLList(items[:at] + items[at + 1 :], L.names and L.names[:at] + L.names[at + 1 :]), taken

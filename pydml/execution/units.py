"""A compiled function or script, in the plain form that the cache keeps."""

from types import CodeType
from typing import Any, NamedTuple

from pydml.modules.files import Facts
from pydml.runtime.values import Kind

INNER_PREFIX = "_iterations"  # names the Python functions that are only a part of a DML function

# A Location's fields, then the name and Location of each inlined call that leads to it.
type Site = tuple[tuple[Any, ...], tuple[tuple[str, tuple[Any, ...]], ...]]

type Constants = tuple[tuple[str, Any], ...]  # parameters whose values are known when compiling


class Link(NamedTuple):
    """Something that generated code refers to by a global name."""

    sort: str
    detail: Any


class Request(NamedTuple):
    file: str
    function: str | None = None  # or the script itself
    inputs: tuple[tuple[str, Kind], ...] = ()
    outputs: tuple[str, ...] = ()
    constants: Constants = ()


class Unit(NamedTuple):
    code: CodeType  # defines one function, which returns a tuple
    links: dict[str, tuple[str, Any]]
    sites: tuple[Site, ...]  # by line number, from 1
    facts: Facts
    arguments: dict[str, str]

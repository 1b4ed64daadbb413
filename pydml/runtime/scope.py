"""What builtins such as eval know of the running program."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from pydml.runtime.values import Value


class DMLFunction(Protocol):
    @property
    def parameter_names(self) -> tuple[str, ...]: ...

    @property
    def result_names(self) -> tuple[str, ...]: ...

    @property
    def takes_one_list(self) -> bool: ...

    def invoke(self, positional: Sequence[Value], named: Mapping[str, Value]) -> tuple[Value, ...]:
        """All its results. Arguments are converted to the declared types, and defaults are filled in."""


class Scope(Protocol):
    def function(self, name: str) -> DMLFunction:
        """The function that a string names in the calling file: "f", "ns::f", ".defaultNS::f" or "path.dml::f"."""

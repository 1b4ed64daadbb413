"""The parameters of a builtin or a DML function, and matching a call's arguments to them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.values import Kind

REQUIRED: Any = ...
_FROM_R = {"nrow": "rows", "ncol": "cols", "x": "target", "n": "rows"}


class Parameter(NamedTuple):
    name: str
    kind: Kind
    default: Any = REQUIRED  # None if the function works it out
    by_position: bool = True
    by_name: bool = True


class Signature(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...]
    more_positional: Parameter | None = None
    more_named: Parameter | None = None
    takes_scope: bool = False

    def role(self, parameter: Parameter) -> str:
        return f"argument {parameter.name} of {self.name}()"

    def bind(self, positional: Sequence[Any], named: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The arguments in the order of the parameters, with REQUIRED for each one left to its default; then those
        that must be passed by name. As in R, names are matched first and the rest fill the gaps.
        """
        by_name = {p.name: p for p in self.parameters if p.by_name or not self.more_named}
        given: dict[str, Any] = {}
        keywords: dict[str, Any] = {}
        for name, value in named.items():
            if parameter := by_name.get(name.replace(".", "_")):
                (given if parameter.by_position else keywords)[parameter.name] = value
            elif self.more_named:
                keywords[name] = value
            elif self.more_positional or not any(
                p.by_name for p in self.parameters
            ):  # SystemDS ignores the names in such a call
                return self.bind([*positional, *named.values()], {})
            else:
                raise DMLError(f"{self.name}() has no parameter {name}", hint=self._suggestion(name))
        waiting = list(positional)[::-1]
        ordered = []
        for p in self.parameters:
            if p.by_position:
                ordered.append(given[p.name] if p.name in given else waiting.pop() if waiting else REQUIRED)
            if p.default is REQUIRED and (ordered[-1] is REQUIRED if p.by_position else p.name not in keywords):
                raise DMLError(f"{self.name}() needs its argument {p.name}", hint=self._usage())
        if waiting and not self.more_positional:
            most, count = len(ordered), len(positional) + len(given)
            message = f"{self.name}() takes {most} argument{'s' * (most != 1)}, but is given {count}"
            raise DMLError(message, hint=self._usage())
        return ordered + waiting[::-1], keywords

    def parameters_for(self, count: int, keywords: Iterable[str]) -> list[Parameter]:
        """The parameter that takes each of `count` arguments in order, and then each of those passed by name."""
        in_order = [*(p for p in self.parameters if p.by_position), *[self.more_positional] * count][:count]
        by_name = {p.name: p for p in self.parameters if not p.by_position}
        return in_order + [by_name.get(name, self.more_named) for name in keywords]  # type: ignore[return-value]

    def _usage(self) -> str:
        return f"its parameters are {', '.join(p.name for p in self.parameters) or 'none'}"

    def _suggestion(self, name: str) -> str:
        names = [p.name for p in self.parameters]
        if _FROM_R.get(name) in names:
            return f"did you mean {_FROM_R[name]}?"
        return did_you_mean(name, names) or self._usage()

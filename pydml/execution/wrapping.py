"""The base of hooks that add to other hooks, so that timing, progress and distribution combine."""

from collections.abc import Iterable
from typing import Any

from pydml.execution.linking import Hooks


class WrappingHooks(Hooks):
    def __init__(self, inner: Hooks | None = None) -> None:
        self.inner = inner or Hooks()

    def operation(self, function: Any) -> Any:
        return self.inner.operation(function)

    def region(self, description: Any) -> Any:
        return self.inner.region(description)

    def loop(self, description: Any, sites: tuple[int, ...]) -> Any:
        return self.inner.loop(description, sites)

    def outer_loop(self, values: Iterable[Any]) -> Iterable[Any]:
        return self.inner.outer_loop(values)

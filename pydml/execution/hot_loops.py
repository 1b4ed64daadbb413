"""Hands a loop of scalars and cells over to a kernel, between two iterations, once it has run for long enough."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from pydml.builtins.indexing import private_copy
from pydml.runtime.errors import DMLError
from pydml.runtime.kernels import Policy
from pydml.runtime.values import BOOLEAN, DOUBLE, INT, MATRIX, NUMBER, Kind, Value, kind_of

FIRST_ATTEMPT_SECONDS = 0.004
LEAST_TURNS = 4  # fewer are over before a kernel has been called

_Poll = ctypes.CFUNCTYPE(ctypes.c_int64)


def _watch(caught: list[BaseException]) -> Iterator[int]:
    """Python handles Ctrl-C only when it runs, so a kernel calls this now and then. It is a generator so that it is
    already inside its `try` at that moment.
    """
    try:
        while True:
            yield 0
    except KeyboardInterrupt as interruption:
        caught.append(interruption)
        yield 1


class HotLoop:
    def __init__(self, description: Any, sites: tuple[int, ...]) -> None:
        self._description = description
        _, self._inputs, self._outputs, self._arrays, self._updated, self._nested, self._is_innermost = description
        self._sites = sites
        self._variants: dict[tuple[Any, ...], Any] = {}
        self._compiled = False
        self._last = self._spent = self._charged = 0.0
        self._next_attempt = FIRST_ATTEMPT_SECONDS

    def enter(self) -> None:
        self._last = perf_counter()
        if self._nested:  # it is the loop around this one that should be compiled, unless one turn of that is long
            self._spent = self._charged = 0.0
            self._next_attempt = FIRST_ATTEMPT_SECONDS

    def due(self) -> bool:
        now = perf_counter()
        self._spent += now - self._last
        self._last = now
        return self._compiled or self._spent >= self._next_attempt or Policy.eager

    def finish(
        self, inputs: tuple[Value, ...], owned: tuple[bool, ...], values: Sequence[Any] = range(0), current: int = 0
    ) -> list[Value] | None:
        """Runs what is left of the loop, from the iteration `current` on, and gives its outputs; or else declines."""
        if type(values) is not range:
            self._decline()
            return None
        turns = (values[-1] - current) // values.step + 1 if values else LEAST_TURNS
        if self._compiled and turns < LEAST_TURNS and self._is_innermost and not Policy.eager:
            return None
        given = dict(zip(self._inputs, inputs, strict=True))
        variant = self._variant(given)
        if variant is None or not variant[1].pays(self._spent - self._charged):
            self._decline()
            return None
        self._compiled = True
        for name, is_owned in zip(self._updated, owned, strict=True):
            given[name] = given[name] if is_owned else private_copy(given[name])
        return self._run(variant[0], variant[1], given, (current, values.step, turns))

    def _decline(self) -> None:
        self._compiled = False
        self._charged, self._next_attempt = self._spent, 1.5 * self._spent + FIRST_ATTEMPT_SECONDS
        self._last = perf_counter()

    def _variant(self, given: dict[str, Value]) -> Any:
        key: list[Any] = []
        for name, value in given.items():
            if type(value) is np.ndarray and name in self._arrays:
                key.append((value.shape[0] == 1, value.shape[1] == 1))
            elif name not in self._arrays and (
                kind_of(value) & NUMBER or (type(value) is np.ndarray and value.size == 1)
            ):
                key.append(kind_of(value))
            else:
                return None
        if tuple(key) not in self._variants:
            self._variants[tuple(key)] = self._generate(dict(zip(given, key, strict=True)))
        return self._variants[tuple(key)]

    def _generate(self, forms: dict[str, Any]) -> Any:
        from pydml.execution.generated import native_code
        from pydml.execution.loop_source import LoopSource, Unsupported

        kinds = {name: form for name, form in forms.items() if name not in self._arrays}
        try:
            source = LoopSource(self._description, kinds, forms) if forms.keys() >= set(self._arrays) else None
        except Unsupported:
            return None
        signature = (("q", 0), ("d", 0), ("q", 0), "int", *[("d", 0)] * len(self._arrays))
        return source and (source, native_code(source.text, signature))

    def _run(self, source: Any, code: Any, given: dict[str, Value], counting: tuple[int, int, int]) -> list[Value]:
        size = source.extra_slot
        ints, doubles, wholes = [0] * size, [0.0] * size, [0] * size
        for name, slot in source.slots.items():
            if (value := given.get(name)) is not None and name not in self._arrays:
                doubles[slot] = value.item() if type(value) is np.ndarray else float(value)
                if isinstance(value, int):
                    ints[slot], wholes[slot] = value, 1
        arrays = [given[name] for name in self._arrays]
        ints += [*counting, *(n for X in arrays for n in (*X.shape, X.strides[0] // 8, X.strides[1] // 8))]
        slots = np.array(ints, np.int64), np.array(doubles), np.array(wholes, np.int64)
        caught: list[BaseException] = []
        next(watcher := _watch(caught))
        poll = _Poll(watcher.__next__)
        status = code.entry(*slots, ctypes.cast(poll, ctypes.c_void_p).value, *arrays)
        if caught:
            raise caught[0]
        if status:
            self._raise(source.failures[status - 1], slots, given)
        return [
            given[n] if n in self._arrays else _value(source.kinds[n], slots, source.slots[n]) for n in self._outputs
        ]

    def _raise(self, failure: Any, slots: Any, given: dict[str, Value]) -> None:
        numbers = iter(range(len(failure.arguments)))
        args = [_value(a, slots, next(numbers)) if isinstance(a, int) else given.get(a) for a in failure.arguments]
        try:
            failure.function(*args)
        except DMLError as error:
            error.site = self._sites[failure.site]  # type: ignore[attr-defined]
            raise
        raise AssertionError(f"a compiled loop failed where {failure.function.__name__} does not")


def _value(kind: Kind, slots: Any, slot: int) -> Value:
    ints, doubles, wholes = slots
    if kind == MATRIX:
        return doubles[slot : slot + 1].reshape(1, 1).copy()
    if kind == BOOLEAN:
        return bool(ints[slot])
    return ints.item(slot) if kind == INT or (kind != DOUBLE and wholes[slot]) else doubles.item(slot)

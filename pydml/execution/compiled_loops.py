"""Runs a loop of scalars and cells as a kernel of its own, compiled for the kinds that its variables have."""

import ctypes
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pydml.builtins.indexing import private_copy
from pydml.execution.generated import native_code
from pydml.execution.loop_source import Failure, KernelLoop, LoopSource, Unsupported
from pydml.runtime.errors import DMLError
from pydml.runtime.kernels import NativeCode
from pydml.runtime.values import BOOLEAN, DOUBLE, INT, MATRIX, NUMBER, Kind, Value, kind_of

_Poll = ctypes.CFUNCTYPE(ctypes.c_int64)


class Variant(NamedTuple):
    source: LoopSource
    code: NativeCode


class CompiledLoop:
    def __init__(self, description: Any, inputs: Sequence[str], sites: tuple[int, ...]) -> None:
        self._loop = KernelLoop(*description)
        self._read = [(name, inputs.index(name), name in self._loop.arrays) for name in self._loop.inputs]
        self._sites = sites
        self._variants: dict[tuple[Any, ...], Variant | None] = {}

    def variant(self, inputs: Sequence[Value]) -> Variant | None:
        """The kernel for such inputs, if there can be one."""
        forms: list[Any] = []
        for _, at, is_indexed in self._read:
            is_dense = type(value := inputs[at]) is np.ndarray
            if is_indexed and is_dense:
                forms.append((value.shape[0] == 1, value.shape[1] == 1))
            elif not is_indexed and (kind_of(value) & NUMBER or (is_dense and value.size == 1)):
                forms.append(kind_of(value))
            else:
                return None
        if (key := tuple(forms)) not in self._variants:
            self._variants[key] = self._generate(dict(zip(self._loop.inputs, forms, strict=True)))
        return self._variants[key]

    def _generate(self, forms: dict[str, Any]) -> Variant | None:
        try:
            source = LoopSource(self._loop, forms)
        except Unsupported:
            return None
        signature = (("q", 0), ("d", 0), ("q", 0), "int", *[("d", 0)] * len(self._loop.arrays))
        return Variant(source, native_code(source.text, signature))

    def run(self, variant: Variant, values: dict[str, Value], owned: dict[str, bool], left: range) -> None:
        """Runs it to its end, and puts its outputs in `values` and `owned`."""
        source, loop = variant.source, self._loop
        for name in loop.updated:
            values[name] = values[name] if owned[name] else private_copy(values[name])
        slots = self._slots(source, values, left)
        caught: list[BaseException] = []
        next(watcher := _watch(caught))
        poll, entry = _Poll(watcher.__next__), variant.code.entry
        assert entry
        status = entry(*slots, ctypes.cast(poll, ctypes.c_void_p).value, *[values[name] for name in loop.arrays])
        if caught:
            raise caught[0]
        if status:
            self._raise(source.failures[status - 1], slots, values)
        for name in loop.outputs:
            owned[name] = name in loop.arrays
            if name not in loop.arrays:
                values[name] = _value(source.kinds[name], slots, source.slots[name])

    def _slots(self, source: LoopSource, values: dict[str, Value], left: range) -> tuple[np.ndarray, ...]:
        size = source.extra_slot
        ints, doubles, wholes = [0] * size, [0.0] * size, [0] * size
        for name, _, is_indexed in self._read:
            if not is_indexed:
                value, slot = values[name], source.slots[name]
                doubles[slot] = value.item() if type(value) is np.ndarray else float(value)
                if isinstance(value, int):
                    ints[slot], wholes[slot] = value, 1
        ints += [left.start, left.step, len(left)]
        for X in map(values.__getitem__, self._loop.arrays):
            ints += [*X.shape, X.strides[0] // 8, X.strides[1] // 8]
        return np.array(ints, np.int64), np.array(doubles), np.array(wholes, np.int64)

    def _raise(self, failure: Failure, slots: Any, values: dict[str, Value]) -> None:
        numbers = iter(range(len(failure.arguments)))
        args = [_value(a, slots, next(numbers)) if isinstance(a, int) else values.get(a) for a in failure.arguments]
        try:
            failure.function(*args)
        except DMLError as error:
            error.site = self._sites[failure.site]  # type: ignore[attr-defined]
            raise
        raise AssertionError(f"a compiled loop failed where {failure.function.__name__} does not")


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


def _value(kind: Kind, slots: Any, slot: int) -> Value:
    ints, doubles, wholes = slots
    if kind == MATRIX:
        return doubles[slot : slot + 1].reshape(1, 1).copy()
    if kind == BOOLEAN:
        return bool(ints[slot])
    return ints.item(slot) if kind == INT or (kind != DOUBLE and wholes[slot]) else doubles.item(slot)

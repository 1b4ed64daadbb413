"""Decides when a loop has run for long enough to leave Python, which it does between two iterations.

A loop of scalars and cells is compiled whole. Any other goes to the register machine, which hands it back if that
turns out to be slower.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy import ndarray

from pydml.runtime.kernels import Policy
from pydml.runtime.values import Value

if TYPE_CHECKING:
    from pydml.execution.compiled_loops import CompiledLoop
    from pydml.execution.machine.host import MachineLoop

FIRST_ATTEMPT_SECONDS = 0.004
LEAST_TURNS = 4  # fewer are over before a kernel has been called
MOST_SECONDS_PER_INSTRUCTION = 5e-6  # beyond this, the time goes on cells
MOST_SECONDS_PER_OUTER_TURN = 0.02
_NO_TURNS: Iterator[Any] = iter(())

# Whether the loop has ended, then its outputs, then whether each of its variables may be overwritten.
type Delivery = list[Value]


class LoopDescription(NamedTuple):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]  # what it assigns that a later iteration or statement may read
    optional: tuple[str, ...]  # inputs for which None is a value, and does not mean that there is none
    shared: tuple[str, ...]  # what the iterations of a parfor write into
    kernel: Any  # for compiled_loops, if it may be a loop of scalars and cells
    assembly: Any  # for the machine
    in_kernel_loop: bool
    is_innermost: bool

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.inputs + self.outputs))


class HotLoop:
    def __init__(self, description: Any, sites: tuple[int, ...]) -> None:
        self._description = LoopDescription(*description)
        self._variables = self._description.variables
        self._output_positions = [self._variables.index(name) for name in self._description.outputs]
        self._sites = sites
        self._machine: MachineLoop | None = None
        self._taken_over = False
        self._turns = 0  # since the last attempt, so that compiling a kernel earlier does not make them seem long
        self._last = self._spent = self._spent_before_entry = self._charged = 0.0
        self._next_attempt = FIRST_ATTEMPT_SECONDS

    def enter(self) -> None:
        self._last, self._spent_before_entry = perf_counter(), self._spent
        self._turns -= 1  # no time has been spent when due() is first asked

    def due(self) -> bool:
        now = perf_counter()
        self._spent += now - self._last
        self._last = now
        self._turns += 1
        return self._taken_over or self._spent >= self._next_attempt or Policy.eager

    def finish(
        self,
        inputs: tuple[Value, ...],
        owned: tuple[bool, ...],
        steps: Callable[[], Sequence[Any]],
        values: Sequence[Any] = range(0),
        current: int = 0,
        turns: Iterator[Any] = _NO_TURNS,
    ) -> Delivery | None:
        """Runs the loop from the iteration `current` on, or else declines. `turns` is its iterator over `values`."""
        delivery, self._taken_over = None, type(values) is range and self._taken_over
        if type(values) is range:
            left = range(current, values.stop, values.step)
            if self._taken_over and 0 < len(left) < LEAST_TURNS and self._description.is_innermost and not Policy.eager:
                return None
            if self._description.kernel and (variant := self._compiled.variant(inputs)):
                delivery = self._in_kernel(variant, inputs, owned, left)
            elif self._description.assembly:
                delivery = self._on_machine(inputs, owned, steps, left, turns)
        if delivery is None:
            self._taken_over = False
        if not self._taken_over:
            self._charged, self._next_attempt = self._spent, 1.5 * self._spent + FIRST_ATTEMPT_SECONDS
            self._last, self._turns = perf_counter(), 0
        return delivery

    @cached_property
    def _compiled(self) -> CompiledLoop:
        from pydml.execution.compiled_loops import CompiledLoop

        return CompiledLoop(self._description.kernel, self._description.inputs, self._sites)

    def _in_kernel(self, variant: Any, inputs: Sequence[Value], owned: Sequence[bool], left: range) -> Delivery | None:
        # It is the loop around this one that should be compiled, unless one turn of that is long.
        since = max(self._charged, self._spent_before_entry if self._description.in_kernel_loop else 0.0)
        if not variant.code.pays(self._spent - since):
            return None
        self._taken_over = True
        values, flags = (dict(zip(self._description.inputs, given, strict=True)) for given in (inputs, owned))
        self._compiled.run(variant, values, flags, left)
        return [True, *[values[name] for name in self._description.outputs], *[flags[name] for name in self._variables]]

    def _on_machine(
        self, inputs: Sequence[Value], owned: Sequence[bool], steps: Any, left: range, turns: Iterator[Any]
    ) -> Delivery | None:
        description = self._description
        for name, value in zip(description.inputs, inputs, strict=True):
            has_no_value = value is None and name not in description.optional
            if has_no_value or (name in description.shared and type(value) is not ndarray):
                return None
        if not (self._taken_over or self._suits_machine()):
            return None
        if self._machine is None:
            from pydml.execution.machine.host import MachineLoop

            self._machine = MachineLoop(description.assembly, steps(), len(self._variables), self._output_positions)
        delivery = self._machine.run(inputs, owned, left, turns)
        self._taken_over = not self._machine.has_been_slower()
        return delivery

    def _suits_machine(self) -> bool:
        """Only the time of an innermost loop shows how small its operations are, so only that pays for compiling."""
        is_innermost, instructions = self._description.is_innermost, len(self._description.assembly[0])
        longest_turn = instructions * MOST_SECONDS_PER_INSTRUCTION if is_innermost else MOST_SECONDS_PER_OUTER_TURN
        if self._spent - self._charged > self._turns * longest_turn and not Policy.eager:
            return False
        from pydml.execution.machine.kernel import KERNEL

        return KERNEL.pays(self._spent - self._charged if is_innermost else 0.0)

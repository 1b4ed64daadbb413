"""Runs a loop on the machine, and runs in Python the steps at which the machine stops."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from struct import pack, unpack
from typing import Any

import numpy as np

from pydml.builtins.cellwise import Formula
from pydml.builtins.control import apart
from pydml.execution.machine import formulas, processor
from pydml.execution.machine import instructions as code
from pydml.execution.machine.instructions import Assembly, Instruction, Step
from pydml.execution.machine.kernel import KERNEL
from pydml.execution.machine.registers import (
    BALANCE,
    FIELDS,
    FUEL,
    LARGEST_WHOLE,
    LEFT,
    MOST_CELLS,
    PLACE,
    PRIVATE,
    Registers,
)
from pydml.runtime.inner_loops import inner_loop
from pydml.runtime.values import Value

INSTRUCTIONS_BETWEEN_POLLS = 50_000
GREATEST_CREDIT = 3_000_000  # nanoseconds; a loop whose matrices have grown is soon handed back
CELLS_PER_NANOSECOND_LOST = 3  # a step forgoes fusion, and the reuse of its operands' memory


def _formula_words(formula: Formula, operands: int) -> list[int]:
    for_cells = formulas.FOR_CELLS.index(formula.cells) if formula.cells else 0
    least_cells = formula.least_cells if formula.cells else MOST_CELLS + 1
    loop = inner_loop(formula.ufunc) if formula.ufunc else (0, 0)
    return [formulas.FOR_NUMBERS.index(formula.for_numbers), for_cells, least_cells, operands, *loop]


def _words(instruction: Instruction) -> list[int]:
    """As the kernel reads it."""
    operands = [*instruction.operands, *(instruction.operands[:1] or (0,)) * code.MOST_OPERANDS][: code.MOST_OPERANDS]
    words = [instruction.operation, instruction.worth, *(FIELDS * r for r in (instruction.target, *operands))]
    for setting in instruction.settings:
        match setting:
            case tuple():
                words += _formula_words(Formula(*setting), len(instruction.operands))
            case str():
                words += inner_loop(setting)
            case float():
                words += unpack("q", pack("d", setting))
            case _:
                words.append(setting)
    return words + [0] * (code.WIDTH - len(words))


class MachineLoop:
    def __init__(
        self, described: Any, functions: Sequence[Callable[..., Any]], variables: int, outputs: Sequence[int]
    ) -> None:
        """The variables begin with the inputs. `outputs` are positions among them."""
        self._assembly = assembly = Assembly(*described)
        instructions = [Instruction(*instruction) for instruction in assembly.instructions]
        steps = [Step(*step) for step in assembly.steps]
        self._variables, self._outputs = variables, outputs
        self._functions = functions
        self._program = np.array([_words(instruction) for instruction in instructions], np.int64)
        self._steps = [None if instruction.step is None else steps[instruction.step] for instruction in instructions]
        self._idle: list[Registers] = []  # threads and recursive calls need a set each
        self._balance = 0

    def has_been_slower(self) -> bool:
        """Than Python would have been, since this was last true."""
        if is_slower := self._balance <= processor.GREATEST_LOSS:
            self._balance = 0
        return is_slower

    def run(
        self, inputs: Sequence[Value], owned: Sequence[bool], left: range, turns: Iterator[Any]
    ) -> list[Value] | None:
        """Whether the loop has ended, then its outputs, then whether each variable is owned.

        A counted loop runs over `left`. Its own iterator, `turns`, is past the first of those, and is kept in step.
        """
        if max(abs(left.start), abs(left.stop)) >= LARGEST_WHOLE:
            return None
        registers = self._registers()
        registers.store_range(0, left.start, left.step, len(left))
        for register, (value, private) in enumerate(zip(inputs, owned, strict=True), 1):
            registers.store(register, value, private)
        finished = self._execute(registers, len(left) - 1, turns)
        results = [registers.fetch(1 + at) for at in self._outputs]
        flags = [bool(registers.field(1 + at, PRIVATE)) for at in range(self._variables)]
        for at, was_owned in enumerate(owned):
            flags[at] &= was_owned or at in self._outputs  # the register may hold a copy, which Python does not get
        registers.objects = dict(self._assembly.constants)
        self._idle.append(registers)
        return [finished, *results, *flags]

    def _registers(self) -> Registers:
        try:
            return self._idle.pop()
        except IndexError:
            registers = Registers(self._assembly.registers)
        for register, value in self._assembly.constants:
            registers.store(register, value)
        return registers

    def _execute(self, registers: Registers, untaken: int, turns: Iterator[Any]) -> bool:
        entry: Any = KERNEL.entry
        arrays, state = (self._program, registers.table, registers.state), registers.state.data
        state[PLACE], state[BALANCE], state[FUEL] = 0, self._balance + code.WORTH_OF_ENTRY, INSTRUCTIONS_BETWEEN_POLLS
        while True:
            place = entry(*arrays)
            if place != processor.OUT_OF_FUEL and (step := self._steps[place]):
                state[PLACE], worth = self._step(registers, step)
                state[BALANCE] += worth
                continue
            self._balance = state[BALANCE] = min(state[BALANCE], GREATEST_CREDIT)
            if place == len(self._steps) - 1:
                return True
            if (taken := untaken - registers.field(0, LEFT)) > 0:
                next(islice(turns, taken, taken), None)
                untaken -= taken
            if place != processor.OUT_OF_FUEL:
                return False
            state[FUEL] = INSTRUCTIONS_BETWEEN_POLLS

    def _step(self, registers: Registers, step: Step) -> tuple[int, int]:
        """Where to resume, and what the step was worth."""
        args = [registers.fetch(register) for register in step.arguments]
        owned = [bool(registers.field(step.targets[0], PRIVATE))] if step.updates else []
        result = self._functions[step.function](*args, *owned)
        if result is None and step.if_nothing is not None:
            return step.if_nothing, code.WORTH_OF_STEP
        worth = code.WORTH_OF_STEP
        results = result if step.unpacks else (result,)
        if not step.is_fresh:
            for register, arg in zip(step.arguments, args, strict=True):
                if registers.field(register, PRIVATE) and not all(apart(value, arg) for value in results):
                    registers.share(register)
        for register, value in zip(step.targets, results, strict=False):
            registers.store(register, value, step.is_fresh or step.updates)
            if type(value) is np.ndarray and not (step.updates and value is args[0]):
                worth -= value.size // CELLS_PER_NANOSECOND_LOST
        return step.resume_at, worth

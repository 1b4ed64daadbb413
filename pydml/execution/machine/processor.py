"""The machine's kernel: it runs instructions until one of them needs Python."""

from typing import Any

from pydml.execution.machine import computing, moving
from pydml.execution.machine import instructions as code
from pydml.execution.machine.registers import (
    BALANCE,
    COLS,
    CURRENT,
    FUEL,
    KIND,
    LARGEST_WHOLE,
    LEFT,
    PLACE,
    RANGE,
    ROWS,
    SIZE,
    STRIDE,
    number_in,
    set_number,
)
from pydml.runtime.intrinsics import advance, as_double
from pydml.runtime.values import ABSENT, BOOLEAN, INT, MATRIX, NUMBER

OUT_OF_FUEL = -1
GREATEST_LOSS = -300_000  # nanoseconds


def _is_bound(register: Any) -> Any:
    return register[SIZE] == 1 and abs(number_in(register)) < LARGEST_WHOLE


def _count(target: Any, first: Any, last: Any, step: Any) -> bool:
    if not (_is_bound(first) and _is_bound(last) and (step[KIND] == ABSENT or _is_bound(step))):
        return False
    start, stop = int(number_in(first)), int(number_in(last))
    stride = (1 if start <= stop else -1) if step[KIND] == ABSENT else int(number_in(step))
    if stride == 0 or (step[KIND] != ABSENT and stride != number_in(step)):
        return False
    target[KIND], target[CURRENT], target[STRIDE], target[LEFT] = RANGE, start, stride, (stop - start) // stride + 1
    return True


def _operate(state: Any, registers: Any, instruction: Any) -> bool:
    """An instruction that does not jump."""
    operation, target = instruction[code.OPERATION], advance(registers, instruction[code.TARGET])
    operands, settings = advance(instruction, code.OPERANDS), advance(instruction, code.SETTINGS)
    a, b, c = advance(registers, operands[0]), advance(registers, operands[1]), advance(registers, operands[2])
    d, e = advance(registers, operands[3]), advance(registers, operands[4])
    if operation == code.APPLY:
        return computing.apply(state, target, a, b, c, settings)
    if operation in (code.INDEX, code.UPDATE):
        X = a if operation == code.INDEX else target
        rows, cols, address = moving.part_of(X, b, c, d, e)
        if operation == code.INDEX:
            return moving.index(state, target, X, rows, cols, address)
        return moving.update(X, a, rows, cols, address)
    if operation == code.CONVERT and a[KIND] & settings[0] == 0:
        number = 0.0 if a[SIZE] != 1 else number_in(a) + 0.0 if a[KIND] == MATRIX else number_in(a)
        return a[SIZE] == 1 and settings[1] != 0 and computing.deliver_number(target, settings[1], number)
    if operation == code.CHOOSE:
        if a[KIND] & NUMBER == 0:
            return False
        a, other = (b, c) if number_in(a) != 0 else (c, b)
        if a[KIND] != MATRIX and other[KIND] & NUMBER == 0:  # a number takes the shape of the other side
            return False
    if operation in (code.MOVE, code.CONVERT, code.CHOOSE):
        return moving.move(state, target, a)
    if operation == code.MULTIPLY:
        return computing.multiply(state, target, a, b, settings)
    if operation == code.REDUCE:
        return computing.reduce(state, target, a, settings)
    if operation == code.REQUIRE:
        return (
            a[KIND] & settings[0] != 0 and (a[KIND] != MATRIX or a[SIZE] > 0) and max(a[ROWS], a[COLS]) <= settings[1]
        )
    if operation == code.MEASURE:
        size = float(a[ROWS] if settings[0] else 1) * (a[COLS] if settings[1] else 1)
        return a[KIND] & NUMBER == 0 and a[ROWS] >= 0 and computing.deliver_number(target, INT, size)
    if operation == code.IS_ABSENT:
        set_number(target, BOOLEAN, as_double(a[KIND] == ABSENT))
        return True
    if operation == code.TRANSPOSE:
        return moving.transpose(state, target, a)
    if operation == code.SHAPE:
        return moving.shape(state, target, a, b, c)
    if operation == code.BIND:
        return moving.bind(state, target, a, b, settings[0])
    if operation == code.LOCATE:
        return computing.locate(state, target, a, settings[0])
    if operation == code.DRAW:
        return computing.draw(state, target, a, b, c, d, e, settings[0])
    return operation == code.COUNT and _count(target, a, b, c)


def run(program: Any, registers: Any, state: Any) -> int:
    """From state[PLACE] on. Returns the place of the instruction that stopped it, or OUT_OF_FUEL."""
    place, balance, fuel = state[PLACE], state[BALANCE], state[FUEL]
    while fuel > 0:
        instruction, following = advance(program, place * code.WIDTH), place + 1
        operation, first = instruction[code.OPERATION], advance(registers, instruction[code.OPERANDS])
        target = advance(registers, instruction[code.TARGET])
        if operation < code.NEXT:
            is_large = first[SIZE] > 1
            if not _operate(state, registers, instruction):
                break
            if operation != code.REQUIRE and (is_large or target[SIZE] > 1):  # no compiled loop could have done it
                balance += code.WORTH_OF_MATRIX_OPERATION - instruction[code.WORTH]
        elif operation == code.NEXT and first[KIND] == RANGE:
            if first[LEFT] > 0:
                set_number(target, INT, float(first[CURRENT]))
                first[CURRENT] += first[STRIDE]
                first[LEFT] -= 1
            else:
                following = instruction[code.SETTINGS]
        elif operation == code.BRANCH:
            following = following if number_in(first) != 0 else instruction[code.SETTINGS]
        elif operation == code.JUMP or (operation == code.TURN and balance > GREATEST_LOSS):
            following = instruction[code.SETTINGS]
        else:
            break
        place, balance, fuel = following, balance + instruction[code.WORTH], fuel - 1
    state[PLACE], state[BALANCE], state[FUEL] = place, balance, fuel
    return place if fuel > 0 else OUT_OF_FUEL

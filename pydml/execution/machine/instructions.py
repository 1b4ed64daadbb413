"""A loop as instructions, in the plain form that the cache keeps."""

from typing import Any, NamedTuple

# Each with its operands, which are registers, and then its settings.
MOVE = 0  # value
CONVERT = 1  # value; the kinds that stay as they are, and the kind that other numbers and single cells become
CHOOSE = 2  # test, yes, no
APPLY = 3  # up to three operands; the kind of a result from ints, that from other numbers, a Formula
MEASURE = 4  # X; whether to count rows, and columns
IS_ABSENT = 5  # value
INDEX = 6  # X, four bounds
UPDATE = 7  # value, four bounds
TRANSPOSE = 8  # X
SHAPE = 9  # a number or a matrix, rows, cols
BIND = 10  # A, B; the axis
MULTIPLY = 11  # A, B; whether to transpose each, a ufunc
REDUCE = 12  # X; the axis, whether to average, the identity, a ufunc
LOCATE = 13  # X; 1 for the largest cell of each row, or -1 for the smallest
DRAW = 14  # rows, cols, min, max, seed; whether the cells are normal, and not uniform
REQUIRE = 15  # value; the kinds that it must have, and its longest side
COUNT = 16  # first, last, step
NEXT = 17  # a range; where to go when it has ended
BRANCH = 18  # test; where to go if it is false
JUMP = 19  # where to go
TURN = 20  # ends an iteration of the whole loop, and stops there if the machine has been slower than Python
STOP = 21

ALL, ROWS, COLUMNS = range(3)
MOST_OPERANDS = 5

# Where the kernel finds the parts of an instruction.
OPERATION, WORTH, TARGET, OPERANDS = range(4)
SETTINGS = OPERANDS + MOST_OPERANDS
WIDTH = 16

# What the machine gains on Python, in nanoseconds.
WORTH_OF_SCALAR_OPERATION = 50
WORTH_OF_MATRIX_OPERATION = 900
WORTH_OF_STEP = -3000
WORTH_OF_ENTRY = -30_000


class Step(NamedTuple):
    """What Python does for an instruction that stops."""

    function: int
    arguments: tuple[int, ...]
    targets: tuple[int, ...]
    unpacks: bool = False  # the function gives a tuple
    is_fresh: bool = False
    updates: bool = False  # its last argument says whether it may change its target in place
    resume_at: int = 0
    if_nothing: int | None = None  # where to resume instead if it gives None


class Instruction(NamedTuple):
    operation: int
    target: int = 0
    operands: tuple[int, ...] = ()
    settings: tuple[Any, ...] = ()
    worth: int = 0
    step: int | None = None


class Assembly(NamedTuple):
    instructions: tuple[Any, ...]
    steps: tuple[Any, ...]
    registers: int  # the first holds a counted loop's range, and the next ones the loop's inputs and outputs
    constants: tuple[tuple[int, Any], ...]

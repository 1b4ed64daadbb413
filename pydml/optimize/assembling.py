"""Writes a loop as instructions for execution.machine, each with the step that Python takes if the machine cannot."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from pydml.builtins import control, indexing
from pydml.execution.machine import instructions as code
from pydml.execution.machine.instructions import Assembly, Instruction, Step
from pydml.ir.nodes import (
    NOTHING,
    Assign,
    Block,
    Call,
    Const,
    Expr,
    For,
    Fused,
    If,
    Invoke,
    PythonStep,
    Statement,
    Var,
    While,
    call,
)
from pydml.ir.walk import expressions_of, targets_of
from pydml.optimize.machine_forms import ANY_SIDE, Form, form_of
from pydml.runtime.values import BOOLEAN, MATRIX, NUMBER

MOST_INSTRUCTIONS = 3000
WORTH_BESIDE_A_KERNEL = -5  # of an instruction in an inner loop that could be compiled whole


class _Unsuitable(Exception):
    pass


def assemble(loop: While | For, variables: Sequence[str]) -> tuple[Assembly, tuple[PythonStep, ...]] | None:
    """None if the machine cannot run the loop, or would mostly wait for Python."""
    assembler = _Assembler(variables)
    try:
        assembler.loop(loop, is_whole=True)
    except _Unsuitable:
        return None
    return (assembler.finish(), tuple(assembler.functions)) if assembler.expected_worth > 0 else None


class _Assembler:
    def __init__(self, variables: Sequence[str]) -> None:
        self._registers: dict[Any, int] = {name: at for at, name in enumerate(["the range", *variables])}
        self._constants: dict[int, Any] = {}
        self._temporaries = count()
        self._instructions: list[Instruction] = []
        self._steps: list[Step] = []
        self._in_kernel_loop = False
        self._chance = 1.0  # a guess at how often the present block runs
        self.functions: list[PythonStep] = []
        self.expected_worth = 0.0

    def finish(self) -> Assembly:
        self._emit(code.STOP)
        instructions, steps = tuple(map(tuple, self._instructions)), tuple(map(tuple, self._steps))
        return Assembly(instructions, steps, len(self._registers), tuple(self._constants.items()))

    def _register(self, key: Any) -> int:
        return self._registers.setdefault(key, len(self._registers))

    def _emit(self, operation: int, *fields: Any) -> int:
        if len(self._instructions) == MOST_INSTRUCTIONS:
            raise _Unsuitable
        self._instructions.append(Instruction(operation, *fields))
        return len(self._instructions) - 1

    def _jump_here(self, origin: int) -> None:
        self._instructions[origin] = self._instructions[origin]._replace(settings=(len(self._instructions),))

    def _value(self, node: Expr) -> int:
        """The register that holds it."""
        if isinstance(node, Var):
            return self._register(node.name)
        if isinstance(node, Const):
            value = None if callable(node.value) else node.value  # only a step has any use for an operation
            self._constants[register := self._register((repr(value),))] = value
            return register
        self._statement(Assign(("a temporary",), node, node.at), [register := self._register(next(self._temporaries))])
        return register

    def _test(self, node: Expr) -> int:
        """A branch past what follows, whose destination is still to be set."""
        if node.kind != BOOLEAN and not isinstance(node, Const):
            node = call(control.condition, node, at=node.at)
        return self._emit(code.BRANCH, 0, (self._value(node),))

    def _block(self, block: Block, chance: float = 1.0) -> None:
        self._chance *= chance
        for statement in block:
            self._temporaries = count()
            match statement:
                case If():
                    branch = self._test(statement.test)
                    self._block(statement.then, 0.25)
                    past = self._emit(code.JUMP) if statement.otherwise else branch
                    self._jump_here(branch)
                    self._block(statement.otherwise, 0.25)
                    self._jump_here(past)
                case While() | For():
                    self.loop(statement)
                case Fused():
                    self._region(statement)
                case _:
                    self._statement(statement, [self._register(name) for name in statement.targets])
        self._chance /= chance

    def loop(self, node: While | For, is_whole: bool = False) -> None:
        outer = self._in_kernel_loop
        self._in_kernel_loop = outer or (
            not is_whole and node.native is not None and bool(node.native.description.kernel)
        )
        if isinstance(node, While):
            head = len(self._instructions)
            self._block(node.setup)
            leave, step = self._test(node.test), None
        else:
            values = 0 if is_whole else self._range(node)
            head, target = len(self._instructions), self._register(node.variable)
            following = call(control.following, Var("values", node.at), at=node.at)
            with self._otherwise(Assign(("value",), following, node.at), [values], [target]) as step:
                leave = self._emit(code.NEXT, target, (values,), (), 0, step)
        self._block(node.body, 1.0 if is_whole else 8.0)
        worth = -code.WORTH_OF_ENTRY // 2 if self._in_kernel_loop and not outer else 0  # entering a kernel costs too
        self._emit(code.TURN if is_whole else code.JUMP, 0, (), (head,))
        self._jump_here(leave)
        if step is not None:
            self._steps[step] = self._steps[step]._replace(if_nothing=len(self._instructions))
        self._jump_here(self._emit(code.JUMP, 0, (), (), worth))
        self._in_kernel_loop = outer

    def _range(self, node: For) -> int:
        if node.sharing or not isinstance(values := node.values, Call):
            raise _Unsuitable
        target, operands = self._register(node), [self._value(arg) for arg in values.args]
        iterator = call(control.iterator, _with_parameters(values), at=node.at)
        with self._otherwise(Assign(("values",), iterator, node.at), _passed(values.args, operands), [target]) as step:
            self._emit(code.COUNT if values.op is control.counted else code.STOP, target, tuple(operands), (), 0, step)
        return target

    def _region(self, node: Fused) -> None:
        """With a large operand, it is better run as one of its own kernels."""
        operands, targets = [self._value(x) for x in node.inputs], [self._register(x.name) for x in node.outputs]
        attempt = replace(node, inputs=_parameters(node.inputs), body=())
        with self._otherwise(attempt, _passed(node.inputs, operands), targets) as step:
            for operand, register in zip(node.inputs, operands, strict=True):
                if operand.kind & ~NUMBER:
                    self._emit(code.REQUIRE, 0, (register,), (NUMBER | MATRIX, ANY_SIDE), 0, step)
            one_by_one = len(self._instructions)
            self._block(node.body)
        self._steps[step] = self._steps[step]._replace(if_nothing=one_by_one)

    def _statement(self, node: Assign | Invoke, targets: list[int]) -> None:
        value = node.value if isinstance(node, Assign) else None
        if isinstance(value, Call) and value.op is control.exists:
            raise _Unsuitable
        args = value.args if isinstance(value, Call) else expressions_of(node)
        operands = [self._value(arg) for arg in args]
        if isinstance(node, Invoke):
            form, in_python = None, replace(node, args=_parameters(args))
        elif isinstance(value, Call):
            form = form_of(value) if len(targets) <= 1 else None
            in_python = replace(node, value=_safe_for_steps(_with_parameters(value)))  # type: ignore[assignment]
        else:
            form, in_python = Form(code.MOVE, (0,)), replace(node, value=_parameters(args)[0])  # type: ignore[assignment]
        worth = code.WORTH_OF_MATRIX_OPERATION if any(x.kind & MATRIX for x in args) else code.WORTH_OF_SCALAR_OPERATION
        self.expected_worth += self._chance * (worth if form else code.WORTH_OF_STEP)
        with self._otherwise(in_python, _passed(args, operands), targets) as step:
            target = targets[0] if targets else self._register(next(self._temporaries))
            worth = WORTH_BESIDE_A_KERNEL if self._in_kernel_loop else worth
            self._form(form or Form(code.STOP, ()), operands, target, worth, step)

    def _form(self, form: Form, operands: list[int], target: int, worth: int, step: int) -> int:
        """Only its last instruction writes the target, so the step can start afresh wherever it stops."""

        def register(part: Form | int | None) -> int:
            if isinstance(part, Form):
                return self._form(part, operands, self._register(next(self._temporaries)), 0, step)
            return self._value(NOTHING) if part is None else operands[part]

        for requirement in form.requirements:
            register(requirement)
        self._emit(form.operation, target, tuple(map(register, form.operands)), form.settings, worth, step)
        return target

    @contextmanager
    def _otherwise(self, statement: Statement, arguments: list[int], targets: list[int]) -> Iterator[int]:
        """Gives the number of a step that stands for all the instructions emitted meanwhile."""
        value = statement.value if isinstance(statement, Assign) else None
        updates = isinstance(value, Call) and value.op is indexing.update
        is_fresh = isinstance(value, Call) and value.record.fresh and len(targets) == 1
        unpacks = value is None or len(targets_of(statement)) > 1
        names = sorted({name for x in expressions_of(statement) for name in x.reads}, key=_position)
        number = len(self._steps)
        self._steps.append(Step(number, tuple(arguments), tuple(targets), unpacks, is_fresh, updates))
        self.functions.append(PythonStep(tuple(names), statement))  # type: ignore[arg-type]
        yield number
        self._steps[number] = self._steps[number]._replace(resume_at=len(self._instructions))


def _parameters(args: Sequence[Expr]) -> tuple[Expr, ...]:
    """A step is a function of the operands that are not constant."""
    return tuple(x if isinstance(x, Const) else Var(f"x.{at}", x.at, x.kind) for at, x in enumerate(args))


def _position(name: str) -> float:
    return int(name[2:]) if name.startswith("x.") else float("inf")


def _passed(args: Sequence[Expr], operands: list[int]) -> list[int]:
    return [register for arg, register in zip(args, operands, strict=True) if not isinstance(arg, Const)]


def _with_parameters(node: Call) -> Call:
    return replace(node, args=_parameters(node.args))


def _safe_for_steps(node: Call) -> Call:
    """The machine keeps its own account of what may be written in place, and takes no views that would spoil it."""
    if node.op is indexing.replaced:
        return replace(node, op=indexing.update, args=(node.args[0], Var("owned", node.at, BOOLEAN), *node.args[1:]))
    return replace(node, op=indexing.index_copy) if node.op is indexing.index and node.kind & MATRIX else node

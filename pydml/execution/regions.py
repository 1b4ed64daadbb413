"""Runs a fused region as kernels, or declines, and then the compiled code runs its operations one by one.

It declines until the work done would have paid for compiling, and whenever an operand is sparse or a step would fail.
Both ways give the same bits.
"""

from functools import lru_cache
from typing import Any

from numpy import may_share_memory, ndarray

from pydml.execution.linking import find_object
from pydml.runtime.errors import DMLError
from pydml.runtime.kernels import SECONDS_BEFORE_FIRST_LOAD, SECONDS_BEFORE_LOADING, Policy

MOST_PLANS = 64
_SECONDS_PER_CALL = 1e-6
_SECONDS_PER_CELL = 1.5e-9
_TRANSCENDENTAL_STEPS = 12
_LEAST_CELL_STEPS = 6000  # below this, with few steps, NumPy is done before a kernel has been called
_LEAST_STEPS_FOR_TINY = 6


class _Plan:
    """A region for one set of shapes and strides."""

    def __init__(self, description: Any, inputs: tuple[Any, ...], spare: list[int]) -> None:
        from pydml.execution import fusion_plan
        from pydml.execution.fused_pass import FusedPass

        count, described, self._outputs = description
        steps = tuple(fusion_plan.Step(*step) for step in described)
        self._blank = [None] * len(steps)
        self._actions: list[Any] = []
        self.kernels: list[FusedPass] = []
        self.ready = False
        shapes = fusion_plan.result_shapes(steps, [x.shape if type(x) is ndarray else None for x in inputs])
        if shapes is None:
            return
        by_value = dict(enumerate(steps, count))
        strides = {at: x.strides for at, x in enumerate(inputs) if type(x) is ndarray}
        groups = fusion_plan.groups_of(steps, shapes)
        for number, group in enumerate(groups):
            later = {x for other in groups[number + 1 :] for value in other.members for x in by_value[value].operands}
            needed = later | set(self._outputs)
            if group.shape is None:
                step = by_value[group.members[0]]
                self._actions.append((group.members[0], find_object(step.module, step.name), step.operands))
            else:
                unneeded = [x for x in (*spare, *range(count, len(shapes))) if x not in needed]
                self.kernels.append(FusedPass(group, by_value, shapes, strides, needed, unneeded))
                self._actions.append(self.kernels[-1])
        self._overwritten = [x for kernel in self.kernels for x in kernel.overwritten if x < count]

    def pays(self, seconds: float) -> bool:
        self.ready = bool(self.kernels) and all([kernel.code.pays(seconds) for kernel in self.kernels])  # noqa: C419 - each keeps its own account
        return self.ready

    def run(self, inputs: tuple[Any, ...]) -> list[Any] | None:
        values = [*inputs, *self._blank]
        for donor in self._overwritten:
            for at, other in enumerate(inputs):
                if at != donor and type(other) is ndarray and may_share_memory(other, inputs[donor]):
                    values[donor] = inputs[donor].copy()
        for action in self._actions:
            if type(action) is tuple:
                value, function, operands = action
                try:
                    result = function(*[values[operand] for operand in operands])
                except DMLError:
                    return None
                values[value] = result.copy() if type(result) is ndarray and not result.flags.c_contiguous else result
            else:
                action.run(values)
        return [values[output] for output in self._outputs]


class Region:
    def __init__(self, description: Any) -> None:
        self._description = description
        steps = description[1]
        self._weight = sum(_TRANSCENDENTAL_STEPS if step[4] > 2 else 1 for step in steps)
        self._least_cells = (
            0 if len(steps) >= _LEAST_STEPS_FOR_TINY else _LEAST_CELL_STEPS // max(len(steps), self._weight // 4)
        )
        self._seconds_spent = 0.0
        self._plans: dict[tuple[Any, ...], _Plan] = {}

    def run(self, inputs: tuple[Any, ...], donors: tuple[tuple[int, bool], ...]) -> list[Any] | None:
        """The outputs, or None. `donors` are the inputs that die here, and whether nothing else can reach each."""
        cells = 0
        for x in inputs:
            if type(x) is ndarray:
                if x.size > cells:
                    cells = x.size
            elif type(x) is not float and type(x) is not int and type(x) is not bool:
                return None
        if cells < self._least_cells and not Policy.eager:
            return None
        seconds = len(self._description[1]) * _SECONDS_PER_CALL + cells * self._weight * _SECONDS_PER_CELL
        if not self._plans and not self._is_worth_planning(seconds):
            return None
        spare = [at for at, owned in donors if owned and type(inputs[at]) is ndarray and inputs[at].flags.carray]
        key = (*[(x.shape, x.strides) if type(x) is ndarray else None for x in inputs], *spare)
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= MOST_PLANS:  # the shapes keep changing, so planning must pay at once
                if seconds < SECONDS_BEFORE_LOADING and not Policy.eager:
                    return None
                self._plans.clear()
            plan = self._plans[key] = _Plan(self._description, inputs, spare)
        return plan.run(inputs) if plan.ready or plan.pays(seconds) else None

    def _is_worth_planning(self, seconds: float) -> bool:
        self._seconds_spent += seconds
        Policy.seconds_spent += seconds
        warm = self._seconds_spent >= SECONDS_BEFORE_LOADING and Policy.seconds_spent >= SECONDS_BEFORE_FIRST_LOAD
        return warm or Policy.eager


@lru_cache(maxsize=4096)
def region_for(description: Any) -> Any:
    return Region(description).run

"""Runs one group of a region's steps as a kernel, on dense operands of known shapes and strides."""

from functools import lru_cache
from typing import Any

import numpy as np

from pydml.execution.fusion_plan import Group, Step
from pydml.execution.fusion_source import WIDEST_UNROLLED, Form, KernelSource, Layout
from pydml.execution.generated import native_code
from pydml.numerics import reductions
from pydml.numerics.cellwise import Shape
from pydml.numerics.layout import contiguous
from pydml.runtime import memory
from pydml.runtime.threads import LEAST_SECONDS_TO_SHARE, run_ranges

type Strides = tuple[int, ...]

LEAST_CELLS_TO_OVERWRITE = 1 << 15
_SECONDS_PER_ACCESS = 3e-10
_TRANSCENDENTAL_ACCESSES = 8

_source_of = lru_cache(maxsize=4096)(KernelSource)


def form_of(shape: Shape | None, strides: Strides | None, whole: Shape) -> Form | None:
    """None if it must be copied first. Without strides, a matrix is C-ordered."""
    if shape is None:
        return Form.SCALAR
    down, along = strides or (8 * shape[1], 8)
    same_down, same_along = shape[0] == 1 or down == 0, shape[1] == 1 or along == 0
    if shape == whole and (shape[1] == 1 or along == 8) and (shape[0] == 1 or down == 8 * shape[1]):
        return Form.FULL
    if same_along:
        return Form.CELL if same_down else Form.COLUMN if whole[1] > 1 else None
    return None if along != 8 else Form.ROW if same_down else Form.STRIDED


class FusedPass:
    def __init__(
        self,
        group: Group,
        steps: dict[int, Step],
        shapes: list[Shape | None],
        strides: dict[int, Strides],
        needed: set[int],
        spare: list[int],
    ) -> None:
        """`needed` values are used after this pass. `spare` ones are not, and may be overwritten."""
        assert group.shape
        self._rows, self._cols = rows, cols = group.shape
        self._tile, self._block = reductions.tile_rows(cols), reductions.block_rows(cols)
        operands = list(dict.fromkeys(x for v in group.members for x in steps[v].operands if x not in group.members))
        forms: dict[int, Any] = {x: form_of(shapes[x], strides.get(x), group.shape) for x in operands}
        self.copied = [x for x, form in forms.items() if form is None]
        forms |= {x: form_of(shapes[x], None, group.shape) for x in self.copied}
        own = {v: _over_one_column(steps[v]) if cols == 1 else steps[v] for v in group.members}
        described = tuple(
            (v, step, step.axis == "rows" or (not step.axis and shapes[v] != group.shape)) for v, step in own.items()
        )
        stored: dict[int, int | None] = {
            v: None for v in group.members if v in needed or own[v].axis in ("all", "columns")
        }
        layout = Layout(
            tuple(forms.items()),
            described,
            tuple(stored.items()),
            cols if cols <= WIDEST_UNROLLED else None,
            cols <= 128,
        )
        source = _source_of(layout)
        if rows * cols >= LEAST_CELLS_TO_OVERWRITE:
            free = [x for x in spare if forms.get(x) is Form.FULL]
            for value in [v for v in stored if shapes[v] == group.shape and not own[v].axis]:
                stored[value] = next(
                    (x for x in free if x not in stored.values() and source.may_overwrite(value, x)), None
                )
            source = _source_of(layout._replace(results=tuple(stored.items())))
        self.code = native_code(source.text, tuple(source.signature))
        self.overwritten = [donor for donor in stored.values() if donor is not None]
        self._operands = [(x, form is Form.SCALAR, form in (Form.COLUMN, Form.STRIDED)) for x, form in forms.items()]
        self._results = [(v, donor, own[v], shapes[v]) for v, donor in stored.items()]
        self._scratch_cells = reductions.PAIRWISE_STACK_CELLS + source.tile_buffers * self._tile * cols
        self._tiles = -(-rows // self._tile)
        self._tiles_per_task = self._block // self._tile if any(step.axis == "columns" for step in own.values()) else 1
        accesses = (
            len(forms)
            + len(stored)
            + sum(_TRANSCENDENTAL_ACCESSES if s.is_transcendental else 0.5 for s in own.values())
        )
        self._seconds = rows * cols * accesses * _SECONDS_PER_ACCESS

    def run(self, values: list[Any]) -> None:
        for value in self.copied:
            values[value] = contiguous(values[value])
        args = []
        for value, is_scalar, has_stride in self._operands:
            operand = values[value]
            args.append(float(operand) if is_scalar else operand)
            if has_stride:
                args.append(operand.strides[0] // 8)
        for value, donor, step, shape in self._results:
            if donor is None:
                args.append(result := self._allocate(step, shape))
            values[value] = result if donor is None else values[donor]
        entry: Any = self.code.entry
        sizes = self._rows, self._cols, self._tile, self._block
        if self._seconds < LEAST_SECONDS_TO_SHARE:
            entry(0, self._tiles, *sizes, np.empty(self._scratch_cells), *args)
        else:
            unit = self._tiles_per_task

            def work(start: int, stop: int) -> None:
                entry(start * unit, min(self._tiles, stop * unit), *sizes, np.empty(self._scratch_cells), *args)

            run_ranges(work, -(-self._tiles // unit), self._seconds)
        for value, _, step, shape in self._results:
            if step.axis in ("all", "columns"):
                values[value] = self._close(step, values[value], shape)

    def _allocate(self, step: Step, shape: Any) -> Any:
        if step.axis == "all":
            return np.empty(self._tiles)
        if step.axis == "columns":
            return np.full(
                (-(-self._rows // self._block), self._cols), reductions.IDENTITIES[getattr(np, step.formula)]
            )
        return memory.empty(*shape)

    def _close(self, step: Step, partials: Any, shape: Shape | None) -> Any:
        combine = getattr(np, step.formula)
        if step.axis == "columns":
            result = partials if len(partials) == 1 else reductions.reduce_columns(combine, partials)
            return result / self._rows if step.averages else result
        total = partials.item() + 0.0 if self._tiles == 1 else reductions.close_total(combine, partials)
        total = total / (self._rows * self._cols) if step.averages else total
        return total if shape is None else np.array([[total]])


def _over_one_column(step: Step) -> Step:
    if step.axis == "rows":
        return step._replace(axis=None, formula="0.0 + {0}" if step.formula == "add" else "{0}")
    return step._replace(axis="all") if step.axis else step

"""The source of the kernel for one group of steps.

It works a tile of rows at a time, and within that a row at a time, so that a row which is needed again after its own
sum or maximum is still in the cache. Sums are added in the order that numerics.reductions lays down.
"""

from enum import Enum
from typing import NamedTuple

from pydml.execution.fusion_plan import Step
from pydml.execution.generated import SourceLines
from pydml.numerics.reductions import PAIRWISE_STACK_CELLS

WIDEST_UNROLLED = 12
_IDENTITIES = {"add": "0.0", "maximum": "-np.inf", "minimum": "np.inf"}


class Form(Enum):
    """How a value varies over the pass."""

    SCALAR = "a number"
    CELL = "a matrix of one cell"
    ROW = "the same in every row"
    COLUMN = "the same along each row"
    FULL = "different in every cell"
    STRIDED = "the same, with gaps between its rows"


class Layout(NamedTuple):
    """All that a kernel's source depends on."""

    operands: tuple[tuple[int, Form], ...]
    steps: tuple[tuple[int, Step, bool], ...]  # each value, and whether it has only one cell to a row
    results: tuple[tuple[int, int | None], ...]  # each value that is stored, and the operand that it overwrites
    cols: int | None  # if the rows are narrow enough to unroll
    short_rows: bool


class KernelSource:
    """Parameters: first and last tile, rows, cols, rows to a tile and to a block, scratch, operands, results."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._forms = dict(layout.operands)
        self._steps = {value: step for value, step, _ in layout.steps}
        self._per_row = {value for value, _, narrow in layout.steps if narrow}
        self._stored = dict(layout.results)
        # Numbered in order of appearance, so that equal kernels from different regions have equal source.
        self._ids = {value: number for number, value in enumerate([*self._forms, *self._steps])}
        self._stages = self._assign_stages()
        self._buffers: dict[int, int] = {}
        self._flat = not self._per_row and all(step.axis in (None, "all") for step in self._steps.values())
        self._flat &= not {Form.ROW, Form.COLUMN, Form.STRIDED} & set(self._forms.values())
        self._lines = SourceLines()
        self.parameters = ["first", "last", "rows", "cols", "tile", "block", "scratch"]
        self.signature: list[str | tuple[str, int]] = [*["int"] * 6, ("d", 0)]
        self._write()
        self.text = self._lines.function(self.parameters)
        self.tile_buffers = len(self._buffers)

    def _assign_stages(self) -> dict[int, int]:
        """A stage is one loop along the row. What is known once per row belongs to the stage that it precedes."""
        stages: dict[int, int] = {}
        for value, step in self._steps.items():
            stages[value] = max(stages.get(operand, 0) for operand in step.operands) + (step.axis == "rows")
        return stages

    def _parameter(self, name: str, kind: str | tuple[str, int]) -> None:
        self.parameters.append(name)
        self.signature.append(kind)

    def _write(self) -> None:
        lines = self._lines
        for value, form in self._forms.items():
            n = self._ids[value]
            self._parameter(f"v{n}" if form is Form.SCALAR else f"x{n}", "float" if form is Form.SCALAR else ("d", 0))
            if form in (Form.COLUMN, Form.STRIDED):
                self._parameter(f"stride{n}", "int")
            elif form is Form.CELL:
                lines.add(f"v{n} = x{n}[0]")
        for value, donor in self._stored.items():
            if donor is None:
                self._parameter(f"out{self._ids[value]}", ("d", 0))
        if self._layout.cols and not self._flat:
            lines.add(f"cols = {self._layout.cols}")
        self._plan_buffers()
        totals = [value for value, step in self._steps.items() if step.axis == "all"]
        with lines.under("for t in range(first, last):"):
            lines.add("top = t * tile", "height = min(tile, rows - top)")
            lines.add(*[f"v{self._ids[v]} = {_IDENTITIES[self._steps[v].formula]}" for v in totals])
            if self._flat:
                lines.add("i = 0", "r = top")
                self._row("height * cols")
            else:
                with lines.under("for i in range(height):"):
                    lines.add("r = top + i")
                    self._row("cols")
            for value in totals:
                n, step = self._ids[value], self._steps[value]
                if step.formula == "add":
                    lines.add(
                        f"v{n} = pairwise_sum({self._start(step.operands[0], 'top', '0')}, height * cols, scratch)"
                    )
                lines.add(f"out{n}[t] = v{n}")

    def _plan_buffers(self) -> None:
        """A value needs a tile of scratch if it is summed, or read in a later stage, and is nowhere else in memory."""
        for value, step in self._steps.items():
            summed = step.axis in ("all", "rows") and step.formula == "add"
            for operand in step.operands:
                later = (
                    operand in self._steps
                    and operand not in self._per_row
                    and self._loop_of(value) > self._stages[operand]
                )
                overwritten = operand in self._stored.values()
                in_memory = operand in self._stored or (self._forms.get(operand) is Form.FULL and not overwritten)
                if (summed or later) and not in_memory:
                    self._buffers.setdefault(operand, len(self._buffers))

    def _loop_of(self, value: int) -> int:
        return self._stages[value] - (self._steps[value].axis == "rows")

    def _start(self, value: int, row: str = "r", within: str = "i") -> str:
        """A pointer to a row of a value that is in memory."""
        if value in self._buffers:
            return f"advance(scratch, {PAIRWISE_STACK_CELLS} + ({self._buffers[value]} * tile + {within}) * cols)"
        if value in self._stored and self._stored[value] is None:
            return f"advance(out{self._ids[value]}, {row} * cols)"
        source = self._ids[value if value in self._forms else self._stored[value]]  # type: ignore[index]
        return f"advance(x{source}, {row} * {f'stride{source}' if self._forms.get(value) is Form.STRIDED else 'cols'})"

    def _row(self, width: str) -> None:
        for value, form in self._forms.items():
            n = self._ids[value]
            if form is Form.COLUMN:
                self._lines.add(f"v{n} = x{n}[r * stride{n}]")
            elif form in (Form.FULL, Form.STRIDED):
                self._lines.add(f"p{n} = advance(x{n}, r * {f'stride{n}' if form is Form.STRIDED else 'cols'})")
        for stage in range(max(self._stages.values()) + 1):
            for value in self._steps:
                if value in self._per_row and self._stages[value] == stage:
                    self._row_value(value)
            members = [
                v
                for v, step in self._steps.items()
                if (step.axis or v not in self._per_row) and self._loop_of(v) == stage
            ]
            if members:
                self._cell_loop(members, width)

    def _formula(self, value: int) -> str:
        step = self._steps[value]
        return f"v{self._ids[value]} = " + step.formula.format(*[f"v{self._ids[x]}" for x in step.operands])

    def _row_value(self, value: int) -> None:
        n, step = self._ids[value], self._steps[value]
        if not step.axis:
            self._lines.add(self._formula(value))
        elif step.formula == "add":
            cells = self._start(step.operands[0])
            total = f"short_sum({cells}, cols)" if self._layout.short_rows else f"pairwise_sum({cells}, cols, scratch)"
            self._lines.add(f"v{n} = (0.0 + {total}){' / cols' * step.averages}")
        if value in self._stored:
            self._lines.add(f"out{n}[r] = v{n}")

    def _cell_loop(self, members: list[int], width: str) -> None:
        lines, loads, body, stores = self._lines, [], [], []
        for operand in dict.fromkeys(x for value in members for x in self._steps[value].operands):
            n, form = self._ids[operand], self._forms.get(operand)
            if form in (Form.FULL, Form.STRIDED, Form.ROW):
                loads.append(f"v{n} = {'x' if form is Form.ROW else 'p'}{n}[j]")
            elif form is None and operand not in members and operand not in self._per_row:
                loads.append(f"v{n} = q{n}[j]")
            if operand in self._buffers and (form or operand in self._per_row):
                lines.add(f"q{n} = {self._start(operand)}")
                stores.append(f"q{n}[j] = v{n}")
        for value in members:
            n, step = self._ids[value], self._steps[value]
            cell = f"v{self._ids[step.operands[0]]}"
            if not step.axis:
                body.append(self._formula(value))
                if value in self._stored or value in self._buffers:
                    donor = self._stored.get(value)
                    lines.add(f"q{n} = {self._start(value) if donor is None else f'p{self._ids[donor]}'}")
                    stores.append(f"q{n}[j] = v{n}")
            elif step.axis == "columns":
                lines.add(f"q{n} = advance(out{n}, r // block * cols)")
                stores.append(
                    f"q{n}[j] = "
                    + (f"q{n}[j] + {cell}" if step.formula == "add" else f"{step.formula}(q{n}[j], {cell})")
                )
            elif step.formula != "add":
                lines.add(*[f"v{n} = {_IDENTITIES[step.formula]}"] * (step.axis == "rows"))
                body.append(f"v{n} = {step.formula}(v{n}, {cell})")
        if body or stores:
            with lines.under(f"for j in range({width}):"):
                lines.add(*loads, *body, *stores)

    def may_overwrite(self, value: int, operand: int) -> bool:
        """Whether nothing reads the operand after the loop in which the value is written."""
        return all(
            self._loop_of(user) <= self._stages[value] for user, step in self._steps.items() if operand in step.operands
        )

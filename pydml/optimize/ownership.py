"""Lets left-indexing and fused kernels overwrite a matrix that nothing else can reach.

Each variable that might be overwritten has a flag, `X.owned`. A fresh result sets it, a move hands it on, and anything
that may keep a view of the matrix clears it. A write copies the matrix unless the flag is set.
"""

from collections import Counter
from dataclasses import replace

from pydml.analysis.liveness import live_at_head, map_live_blocks, with_liveness
from pydml.builtins import binding, control, indexing, operators
from pydml.ir.nodes import (
    NO_NAMES,
    Assign,
    Block,
    Call,
    Const,
    Expr,
    For,
    Function,
    Fused,
    Invoke,
    Names,
    Statement,
    Var,
    While,
    call,
)
from pydml.ir.walk import assigned_in, is_update, map_expressions, statements_in, targets_of, updated_in
from pydml.runtime.values import BOOLEAN, FRAME, LIST, MATRIX
from pydml.syntax.source import Span

_CONTAINER = MATRIX | FRAME | LIST
_GROWING = (binding.grow_rows, binding.grow_columns)  # the result shares memory with the first operand alone
_YES, _NO = Const(True), Const(False)


def update_in_place(function: Function, everywhere: bool) -> Function:
    """Unless `everywhere`, only what the iterations of a parallel loop share is written in place."""
    ownership = _Ownership(function, everywhere)
    start = [ownership.set_flag(name, _NO, function.at) for name in sorted(ownership.tracked)]
    return function.with_body([*start, *ownership.block(function.body, frozenset(function.results))])


def _reaching(node: Expr) -> Names:
    """The variables whose memory the value of an expression may share."""
    if not node.kind & _CONTAINER or (isinstance(node, Call) and node.record.fresh):
        return NO_NAMES
    return NO_NAMES.union(*map(_reaching, node.args)) if isinstance(node, Call) else node.reads


def _moves(node: Expr, targets: tuple[str, ...], live: Names) -> bool:
    """Whether it is a variable whose present value is never read again."""
    return isinstance(node, Var) and len(targets) == 1 and (node.name not in live or node.name in targets)


def _is_fresh(node: Expr) -> bool:
    return isinstance(node, Call) and node.record.fresh


class _Ownership:
    def __init__(self, function: Function, everywhere: bool) -> None:
        statements = list(statements_in(function.body))
        self._shared: set[str] = set()
        self._updated = {name for s in statements if isinstance(s, For) and s.sharing for name in s.sharing.written}
        self.tracked = self._updated.copy()
        if everywhere:
            self._updated = updated_in(function.body)
            regions = [statement for statement in statements if isinstance(statement, Fused)]
            operands = {x.name for region in regions for x in region.inputs if isinstance(x, Var) and x.kind & MATRIX}
            moved = {
                s.value.name
                for s in statements
                if isinstance(s, Assign) and isinstance(s.value, Var) and s.value.kind & MATRIX
            }
            self.tracked = self._updated | ((operands | moved) & assigned_in(function.body))

    def flag(self, name: str, at: Span) -> Expr:
        return _YES if name in self._shared else Var(f"{name}.owned", at, BOOLEAN) if name in self.tracked else _NO

    def set_flag(self, name: str, value: Expr, at: Span) -> Assign:
        return Assign((f"{name}.owned",), value, at)

    def _flags(self, values: dict[str, Expr], at: Span) -> list[Statement]:
        return [self.set_flag(name, value, at) for name, value in values.items() if name in self.tracked - self._shared]

    def block(self, block: Block, live: Names) -> list[Statement]:
        statements = list(with_liveness(block, live))
        result: list[Statement] = []
        for number, (statement, after) in enumerate(statements):
            match statement:
                case Assign((target,), Call(indexing.index, (Var(base), *_))) if (
                    base in self._updated and self._is_brief(target, base, statements[number + 1 :])
                ):
                    result += [statement, *self._flags({target: _NO}, statement.at)]
                case Assign() | Invoke():
                    result += self._assignment(statement, after)
                case Fused():
                    result += self._region(statement, after)
                case For(sharing=sharing) if sharing:
                    result += self._parallel(statement, after)
                case _:
                    result.append(self._compound(statement, after))
        return result

    def _is_brief(self, view: str, base: str, following: list[tuple[Statement, Names]]) -> bool:
        """Whether a slice is used up, and leaves no trace, before its matrix is next written."""
        for statement, live in following:
            if not isinstance(statement, Assign | Fused) or view == base:
                return False
            values = [s.value for s in statements_in((statement,)) if isinstance(s, Assign)]
            if any(view in self._kept_by(value) for value in values):
                return False
            if view not in live:
                return True
            if not {view, base}.isdisjoint(targets_of(statement)):
                return False
        return False

    def _kept_by(self, value: Expr) -> Names:
        """As `_reaching`, but a matrix that is written into keeps only a copy of what it is given."""
        if isinstance(value, Call) and value.op is indexing.replaced:
            return _reaching(value.args[1]) if value.args[0].kind & (FRAME | LIST) else NO_NAMES
        return _reaching(value)

    def _copying_slices(self, node: Expr) -> Expr:
        """A lasting slice of a matrix that is updated is better copied than the whole matrix."""
        if not isinstance(node, Call) or self._updated.isdisjoint(self._kept_by(node)):
            return node
        match node:
            case Call(indexing.index, (Var(base, kind=kind), *_)) if base in self._updated and kind & MATRIX:
                return call(indexing.index_copy, *node.args, at=node.at)
        return node.with_args([self._copying_slices(arg) for arg in node.args])

    def _assignment(self, statement: Assign | Invoke, live: Names) -> list[Statement]:
        statement = map_expressions(statement, self._copying_slices)  # type: ignore[assignment]
        at, targets = statement.at, statement.targets
        flags: dict[str, Expr] = dict.fromkeys(targets, _NO)
        if isinstance(statement, Invoke):
            kept = NO_NAMES.union(*map(_reaching, statement.args))
        else:
            value = statement.value
            kept = (
                self._kept_by(value)
                if len(targets) == 1
                else NO_NAMES.union(*map(_reaching, getattr(value, "args", ())))
            )
            if is_update(statement) and targets[0] in self._updated:
                assert isinstance(value, Call)
                in_place = Call(
                    indexing.update, (value.args[0], self.flag(targets[0], at), *value.args[1:]), value.at, value.kind
                )
                statement, flags[targets[0]] = replace(statement, value=in_place), _YES
            elif isinstance(value, Var) and value.name not in live and targets:
                flags[targets[0]] = self.flag(value.name, at)
            elif (
                isinstance(value, Call)
                and value.op in _GROWING
                and value.kind == MATRIX
                and _moves(value.args[0], targets, live)
            ):
                flags[targets[0]] = self.flag(value.args[0].name, at)  # type: ignore[union-attr]
                kept = NO_NAMES
            elif _is_fresh(value) and len(targets) == 1:
                flags[targets[0]] = _YES
        for name in sorted((kept & live & self.tracked).difference(targets)) if targets else ():
            flags[name] = self._unless_shared_with(name, targets, at) if name in self._updated else _NO
        return [statement, *self._flags(flags, at)]

    def _unless_shared_with(self, name: str, results: tuple[str, ...], at: Span) -> Expr:
        """Looks at run time, since a copy at every pass would make `X[i, ] = f(X)` quadratic."""
        flag = self.flag(name, at)
        for result in results:
            flag = call(operators.both, flag, call(control.apart, Var(result, at), Var(name, at), at=at), at=at)
        return flag

    def _region(self, region: Fused, live: Names) -> list[Statement]:
        outputs = [output.name for output in region.outputs]
        results = dict(zip(outputs, region.description[2], strict=True))
        uses = Counter(results.values())
        all_fresh = all(_is_fresh(s.value) or isinstance(s.value, Var) for s in region.body if isinstance(s, Assign))
        names = [
            operand.name if isinstance(operand, Var) and operand.kind & MATRIX else None for operand in region.inputs
        ]
        donors = tuple(
            (number, self.flag(name, region.at))
            for number, name in enumerate(names)
            if name in self.tracked - self._updated and name and (name not in live or name in outputs)
        )
        flags: dict[str, Expr] = {} if all_fresh else dict.fromkeys(filter(None, names), _NO)
        flags |= {name: Const(all_fresh and uses[node] == 1) for name, node in results.items()}
        return [replace(region, donors=donors), *self._flags(flags, region.at)]

    def _compound(self, statement: Statement, live: Names) -> Statement:
        statement = map_live_blocks(statement, live, self.block)
        if isinstance(statement, While | For) and (native := statement.native):
            flags = tuple(self.flag(name, statement.at) for name in native.description.inputs)
            changing = assigned_in((statement,))
            new_flags = [f"{name}.owned" for name in native.description.variables]
            kept = tuple(flag if flag in changing else ".unused" for flag in new_flags)
            statement = replace(statement, native=native._replace(flags=flags, new_flags=kept))
        return statement

    def _parallel(self, loop: For, live: Names) -> list[Statement]:
        """Iterations have flags of their own only for their own variables. What they merely read loses its flag."""
        assert loop.sharing
        at, outer = loop.at, (self._shared, self.tracked)
        written = [name for name in loop.sharing.written if name not in self._shared]
        before: list[Statement] = [
            Assign((name,), call(control.writable, Var(name, at), self.flag(name, at), at=at), at) for name in written
        ]
        before += self._flags(dict.fromkeys(written, _YES), at)
        outside = live_at_head(loop, live) - {*loop.sharing.written}
        before += self._flags(dict.fromkeys(sorted(outside), _NO), at)
        self._shared, self.tracked = self._shared | set(written), self.tracked - outside
        result = self._compound(loop, live)
        self._shared, self.tracked = outer
        return [*before, result]

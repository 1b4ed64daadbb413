"""Lowering statements, functions and scripts to IR. Every mistake is reported, and lowering goes on after it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from pydml.analysis.expressions import ExpressionLowering, conformed, errors_at
from pydml.builtins import control, indexing, operators
from pydml.ir import nodes as ir
from pydml.ir.nodes import NOTHING, Const, Expr, Var, call
from pydml.modules.resolver import FunctionName, Modules
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.values import ABSENT, Kind, Scalar
from pydml.syntax import nodes
from pydml.syntax.source import Source, Span

type Report = Callable[[DMLError], None]

_PARFOR_OPTIONS = "check par mode opt log profile taskpartitioner tasksize datapartitioner resultmerge".split()  # noqa: SIM905


def _assigned(block: nodes.Block) -> Iterator[str]:
    waiting = list(block)
    while waiting:
        match statement := waiting.pop():
            case nodes.Assignment():
                yield from (t.base.name if isinstance(t, nodes.Index) else t.name for t in statement.targets)
            case nodes.If():
                waiting += statement.then + statement.otherwise
            case nodes.For():
                yield statement.variable.name
                waiting += statement.body
            case nodes.While():
                waiting += statement.body


class Lowering(ExpressionLowering):
    def __init__(self, modules: Modules, file: str, arguments: Mapping[str, Scalar] | None, report: Report) -> None:
        super().__init__(modules, file, arguments)
        self._report = report

    def script(self, inputs: Sequence[tuple[str, Kind]], outputs: Sequence[str]) -> ir.Function:
        script = self.modules.script(self.file)
        at = script.statements[-1].at if script.statements else Span(Source(self.file, ""), 0, 0, 0)
        self.visible = {name for name, _ in inputs}
        body = self.block(script.statements)
        for name in outputs:
            if name not in self.visible:
                self._report(DMLError(f"the script has no variable {name}", hint=did_you_mean(name, self.visible)))
        ending = [self._result("the script", name, Var(name, at), at) for name in outputs]
        return ir.Function("main", tuple(inputs), tuple(outputs), (*body, *ending), at)

    def function(self, name: str) -> ir.Function:
        script = self.modules.script(self.file)
        definition = next(function for function in script.functions if function.name == name)
        signature = self.modules.signature(FunctionName(self.file, name))
        self.visible = {parameter.name for parameter in signature.parameters}
        self.outside = set(_assigned(script.statements))
        for parameter, written in zip(signature.parameters, definition.parameters, strict=True):
            if parameter.default is None:
                self._default(written, parameter.kind, signature.role(parameter))
        self.statements += self.block(definition.body)
        for result, written in zip(signature.results, definition.results, strict=True):
            if result.name not in self.visible and not written.at.source.in_library:
                hint = did_you_mean(result.name, self.visible)
                self._report(written.at.error(f"{name}() never assigns its result {result.name}", hint))
            value = conformed(
                Var(result.name, written.at), result.kind, f"result {result.name} of {name}()", written.at
            )
            self.statements.append(self._result(f"{name}()", result.name, value, written.at))
        parameters = tuple((p.name, p.kind | (ABSENT if p.default is None else 0)) for p in signature.parameters)
        results = tuple(result.name for result in signature.results)
        return ir.Function(name, parameters, results, tuple(self.statements), definition.at)

    def _default(self, parameter: nodes.Parameter, kind: Kind, role: str) -> None:
        assert parameter.default is not None
        name, at = parameter.name, parameter.at
        computing = self.block((nodes.Assignment((nodes.Name(name, at),), parameter.default, at),))
        self.statements.append(ir.If(call(control.absent, Var(name, at), at=at), computing, (), at))
        self.statements.append(ir.Assign((name,), conformed(Var(name, at), kind, role, at), at))

    def _result(self, owner: str, name: str, value: Expr, at: Span) -> ir.If:
        unset = call(control.unassigned, Const(owner), Const(name), at=at)
        test = call(control.exists, Var(name, at), at=at)
        return ir.If(test, (ir.Assign((name,), value, at),), (ir.Assign((name,), unset, at),), at)

    def block(self, block: nodes.Block) -> ir.Block:
        outer, self.statements = self.statements, []
        for statement in block:
            match statement:
                case nodes.Assignment():
                    self._assignment(statement)
                case nodes.If():
                    self._branch(statement)
                case nodes.While():
                    self.visible.update(_assigned(statement.body))
                    setup, test = self.collect(partial(self._condition, statement.test))
                    self.statements.append(ir.While(setup, test, self.block(statement.body), statement.at))
                case nodes.For():
                    self._loop(statement)
        lowered, self.statements = tuple(self.statements), outer
        return lowered

    def _recovering(self, at: Span, lower: Callable[[], Expr | None]) -> Expr | None:
        """After a mistake, the code raises it instead. In the library that is all, since it may never be reached."""
        try:
            return lower()
        except DMLError as error:
            if not at.source.in_library:
                self._report(error)
            return call(control.fail, Const(error.message), Const(error.hint), at=at)

    def _condition(self, test: nodes.Expression) -> Expr:
        value = self._recovering(test.at, lambda: self.expression(test))
        assert value is not None
        return call(control.condition, value, at=test.at)

    def _branch(self, node: nodes.If) -> None:
        test, before = self._condition(node.test), self.visible.copy()
        then = self.block(node.then)
        after_then, self.visible = self.visible, before
        self.statements.append(ir.If(test, then, self.block(node.otherwise), node.at))
        self.visible |= after_then

    def _assignment(self, node: nodes.Assignment) -> None:
        failure = self._recovering(node.at, lambda: self._assign(node))
        if failure is not None:
            self.statements.append(ir.Assign((), failure, node.at))
        self.visible.update(_assigned((node,)))

    def _assign(self, node: nodes.Assignment) -> None:
        if isinstance(source := node.value, nodes.Call):
            if len(node.targets) == 1 and self._gives_nothing(source):  # older scripts write: unused = f(x)
                node = node._replace(targets=())
            values = self.call(source, len(node.targets))
        else:
            values = [self.expression(node.value)]
        for target, value in zip(node.targets, values, strict=True):
            if node.accumulates:
                value = call(operators.add, self.expression(target), value, at=node.at)
            if isinstance(target, nodes.Index):
                value = call(indexing.replaced, self.variable(target.base), value, *self.subscripts(target), at=node.at)
                self.statements.append(ir.Assign((target.base.name,), value, node.at))
            else:
                self.statements.append(ir.Assign((target.name,), value, node.at, node.accumulates))

    def _gives_nothing(self, node: nodes.Call) -> bool:
        with errors_at(node.at):
            function = self.modules.visible(self.file, node.name)
        return function is not None and not self.modules.signature(function).results

    def _loop(self, node: nodes.For) -> None:
        values = self._recovering(node.at, lambda: self._loop_values(node))
        assert values is not None
        self.visible.update(_assigned((node,)))
        options = {option.name: option.value for option in node.options}
        unchecked = isinstance(check := options.get("check"), nodes.Literal) and not check.value
        remote = "mode" in options and options["mode"].at.text.strip("\"'").upper().startswith("REMOTE_SPARK")
        checks = (not unchecked and not node.at.source.in_library) if node.parallel else None
        self.statements.append(ir.For(node.variable.name, values, self.block(node.body), node.at, checks, remote))

    def _loop_values(self, node: nodes.For) -> Expr:
        for option in node.options:
            if option.name not in _PARFOR_OPTIONS:
                hint = did_you_mean(option.name or "", _PARFOR_OPTIONS)
                raise option.at.error(f"{option.at.text} is not an option of a loop", hint)
        match node.values:
            case nodes.Range(first, last):
                bounds = [first, last]
            case nodes.Call("seq", arguments) if len(arguments) in (2, 3) and not any(a.name for a in arguments):
                bounds = [argument.value for argument in arguments]
            case other:
                with errors_at(node.at):
                    return call(control.each_cell, self.expression(other), at=node.at)
        lowered = [self.expression(bound) for bound in bounds if bound]
        return call(control.counted, *lowered, *[NOTHING] * (3 - len(lowered)), at=node.at)

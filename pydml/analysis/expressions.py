"""Lowering expressions: names are resolved, arguments are matched to parameters, and calls become statements."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from pydml.analysis import suggestions
from pydml.builtins import choices, compression, control, indexing, lists, maths, operators, printing
from pydml.builtins.registry import Builtin, all_builtins, record_of
from pydml.ir import nodes as ir
from pydml.ir.nodes import NOTHING, Const, Expr, Var, call
from pydml.ir.walk import FreshNames
from pydml.modules.resolver import FunctionName, Modules
from pydml.runtime.errors import DMLError
from pydml.runtime.signatures import REQUIRED, Signature
from pydml.runtime.values import ANY, Scalar
from pydml.syntax import nodes
from pydml.syntax.source import Span

CONSTANTS = {"pi": math.pi, "Inf": math.inf, "NaN": math.nan}
TERMS_PER_STATEMENT = 24


@contextmanager
def errors_at(at: Span) -> Iterator[None]:
    try:
        yield
    except DMLError as error:
        error.location = error.location or at.location
        raise


class ExpressionLowering:
    def __init__(self, modules: Modules, file: str, arguments: Mapping[str, Scalar] | None) -> None:
        self.modules = modules
        self.file = file
        self.arguments = arguments  # None if the script is only being checked, and they could be anything
        self.fresh = FreshNames()
        self.statements: list[ir.Statement] = []
        self.visible: set[str] = set()  # the variables that may have a value by now
        self.outside: set[str] = set()  # those of the script around a function, for a better message

    def collect[T](self, lower: Callable[[], T]) -> tuple[ir.Block, T]:
        """The statements that `lower` emits, and what it returns."""
        outer, self.statements = self.statements, []
        try:
            result = lower()
            return tuple(self.statements), result
        finally:
            self.statements = outer

    def spill(self, value: Expr, at: Span) -> Expr:
        if not isinstance(value, ir.Call):
            return value
        self.statements.append(ir.Assign((name := self.fresh(),), value, at))
        return Var(name, at)

    def expression(self, node: nodes.Expression) -> Expr:
        match node:
            case nodes.Literal():
                return Const(node.value)
            case nodes.Name():
                return self.variable(node)
            case nodes.ScriptArgument():
                if self.arguments is None:
                    return call(control.unknown_scalar, at=node.at)
                if self.arguments.get(node.name) is None:
                    flag = "-args" if node.name.isdigit() else f"-nvargs {node.name}=VALUE"
                    hint = f"pass it with {flag}, or give it a default with ifdef(${node.name}, ...)"
                    raise node.at.error(f"the argument ${node.name} was not given", hint)
                return Const(self.arguments[node.name])
            case nodes.Unary():
                op = operators.negate if node.operator == "-" else operators.logical_not
                return call(op, self.expression(node.operand), at=node.at)
            case nodes.Binary():
                return self._chain(node)
            case nodes.Index():
                return call(indexing.index, self.variable(node.base), *self.subscripts(node), at=node.at)
            case nodes.Sequence():
                return call(lists.make_list, *[self.expression(item) for item in node.items], at=node.at)
        return self.call(node, 1)[0]

    def variable(self, node: nodes.Name) -> Expr:
        if node.name in self.visible:
            return Var(node.name, node.at)
        if node.name in CONSTANTS:
            return Const(CONSTANTS[node.name])
        with errors_at(node.at):
            raise suggestions.unknown_variable(node.name, self.visible, self.outside)

    def subscripts(self, node: nodes.Index) -> list[Expr]:
        return [NOTHING if bound is None else self.expression(bound) for bound in (*node.rows, *node.cols)]

    def _chain(self, node: nodes.Expression) -> Expr:
        links = []
        while isinstance(node, nodes.Binary):
            links.append(node)
            node = node.left
        value = self.expression(node)
        for count, link in enumerate(reversed(links), 1):
            value = call(all_builtins()[link.operator].function, value, self.expression(link.right), at=link.at)
            if count % TERMS_PER_STATEMENT == 0:
                value = self.spill(value, link.at)
        return value

    def call(self, node: nodes.Call, wanted: int) -> list[Expr]:
        """The first `wanted` results."""
        with errors_at(node.at):
            if function := self.modules.visible(self.file, node.name):
                return self._invoke(node, {"m": function}, wanted)
            special = {"ifdef": self._ifdef, "exists": self._exists, "ifelse": self._ifelse}.get(node.name)
            if special and wanted == 1 and (value := special(node, *[a.value for a in node.arguments])):
                return [value]
            if node.name == "compress" and wanted == 2:
                return self._builtin(node, record_of(compression.compress_into_bins), wanted)
            if record := all_builtins().get(node.name):
                return self._builtin(node, record, wanted)
            if entries := self.modules.library_builtin(node.name):
                return self._invoke(node, entries, wanted)
            raise suggestions.unknown_function(node.name, self.modules.outline(self.file).functions)

    def _arguments(self, node: nodes.Call) -> tuple[list[Expr], dict[str, Expr]]:
        positional, named = [], {}
        for argument in node.arguments:
            if argument.name is None:
                positional.append(self.expression(argument.value))
            elif argument.name in named and not node.at.source.in_library:
                raise argument.at.error(f"the argument {argument.name} is given twice")
            else:
                named[argument.name] = self.expression(argument.value)
        return positional, named

    def _results(self, node: nodes.Call, signature: Signature, wanted: int) -> tuple[str, ...]:
        if wanted > (count := len(signature.results)):
            gives = f"{count} result{'s' * (count != 1)}" if count else "no result"
            raise DMLError(f"{node.name}() gives {gives}, but {wanted} {'is' if wanted == 1 else 'are'} wanted")
        return tuple(self.fresh() for _ in range(wanted))

    def _builtin(self, node: nodes.Call, record: Builtin, wanted: int) -> list[Expr]:
        signature = record.signature._replace(name=node.name)
        ordered, keywords = signature.bind(*self._arguments(node))
        targets = self._results(node, signature, wanted)
        args = [Const(signature.parameters[at].default) if arg is REQUIRED else arg for at, arg in enumerate(ordered)]
        match args:
            case [ir.Call(maths.absolute) as size] if record.function is printing.print_line:
                args = [call(operators.add, size, Const(0.0), at=size.at)]  # SystemDS prints this one int as a double
        value = call(record.function, *args, *keywords.values(), at=node.at, keywords=tuple(keywords))
        if wanted == len(signature.results) == 1:
            return [value]
        unused = [self.fresh() for _ in signature.results[wanted:]] if wanted else []
        self.statements.append(ir.Assign((*targets, *unused), value, node.at))
        return [Var(target, node.at) for target in targets]

    def _invoke(self, node: nodes.Call, entries: dict[str, FunctionName], wanted: int) -> list[Expr]:
        positional, named = self._arguments(node)
        first = next(iter(entries.values()))
        targets = self._results(node, self.modules.signature(first), wanted)

        def invocation(function: FunctionName) -> ir.Invoke:
            signature = self.modules.signature(function)._replace(name=node.name)
            args = [
                Const(p.default) if arg is REQUIRED else conformed(arg, p.kind, signature.role(p), node.at)
                for p, arg in zip(signature.parameters, signature.bind(positional, named)[0], strict=True)
            ]
            return ir.Invoke(targets, function, signature, tuple(args), node.at)

        if "s" in entries and "m" in entries and node.arguments:  # the first argument chooses
            positional, named = [self.spill([*positional, *named.values()][0], node.at), *positional[1:]], {}
            test = call(control.scalar, positional[0], at=node.at)
            self.statements.append(ir.If(test, (invocation(entries["s"]),), (invocation(entries["m"]),), node.at))
        else:
            self.statements.append(invocation(first))
        return [Var(target, node.at) for target in targets]

    def _ifdef(self, _: nodes.Call, *args: Any) -> Expr:
        if len(args) != 2 or not isinstance(args[0], nodes.ScriptArgument):
            raise DMLError("ifdef() takes an argument of the script and a default, as in ifdef($k, 3)")
        return self.expression(args[self.arguments is not None and self.arguments.get(args[0].name) is None])

    def _exists(self, node: nodes.Call, *args: Any) -> Expr:
        match args:
            case [nodes.Name(name) | nodes.Literal(str(name))]:
                return call(control.exists, Var(name, node.at), at=node.at) if name in self.visible else Const(False)
        raise DMLError("exists() takes a variable, or its name in quotes")

    def _ifelse(self, node: nodes.Call, *args: Any) -> Expr | None:
        """Each side gets a block of its own. Whether only one need run is settled once kinds are known."""
        if len(args) != 3 or any(argument.name for argument in node.arguments):
            return None
        test, result = self.spill(self.expression(args[0]), node.at), self.fresh()
        (before_yes, yes), (before_no, no) = [self.collect(partial(self.expression, side)) for side in args[1:]]
        if not (before_yes or before_no or isinstance(yes, ir.Call) or isinstance(no, ir.Call)):
            return call(choices.ifelse, test, yes, no, at=node.at)
        sides = (*before_yes, ir.Assign((result,), yes, node.at)), (*before_no, ir.Assign((result,), no, node.at))
        self.statements.append(ir.If(test, *sides, node.at, is_ifelse=True))
        return Var(result, node.at)


def conformed(value: Expr, kind: int, role: str, at: Span) -> Expr:
    return value if kind == ANY else call(control.conform, value, Const(kind), Const(role), at=at)

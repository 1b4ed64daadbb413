"""A Python function for a function of the IR."""

import ast
from collections.abc import Iterable
from typing import Any

from pydml.analysis.liveness import block_flow
from pydml.builtins import control, indexing
from pydml.codegen.expressions import ExpressionWriter, load, python_name, store
from pydml.execution import parallel
from pydml.execution.units import INNER_PREFIX, Link, Request
from pydml.ir.nodes import Assign, Block, Call, For, Function, Fused, If, Invoke, NativeLoop, Statement, While
from pydml.ir.walk import assigned_in

DEEPEST_LOOPS = 15  # CPython allows a function twenty nested blocks


def _define(name: str, parameters: Iterable[str], body: list[ast.stmt]) -> ast.stmt:
    definition: Any = ast.parse("def f(): pass").body[0]
    definition.name, definition.body = name, body
    definition.args.args = [ast.arg(parameter) for parameter in parameters]
    return definition


def _unpack(names: Iterable[str], value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Tuple([store(python_name(name)) for name in names], ast.Store())], value)


def _pack(values: Iterable[ast.expr]) -> ast.expr:
    return ast.Tuple(list(values), ast.Load())


def _variables(names: Iterable[str]) -> ast.expr:
    return _pack(load(python_name(name)) for name in names)


def _method(owner: ast.expr, name: str, *args: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(owner, name, ast.Load()), list(args), [])


def _delivers(attempt: ast.expr) -> ast.expr:
    return ast.Compare(ast.NamedExpr(store("_results"), attempt), [ast.IsNot()], [ast.Constant(None)])


def _delivery(names: Iterable[str]) -> list[ast.stmt]:
    return [_unpack(names, load("_results")), ast.Delete([ast.Name("_results", ast.Del())])]


def _lambda(parameters: Iterable[str], value: ast.expr) -> ast.expr:
    return ast.Lambda(
        ast.arguments([], [ast.arg(python_name(name)) for name in parameters], None, [], [], None, []), value
    )


class FunctionWriter(ExpressionWriter):
    def __init__(self, comments: bool = False) -> None:
        super().__init__()
        self._comments = comments
        self._last_line: tuple[str, int] | None = None
        self._depth = 0
        self._count = 0
        self._shared: set[str] = set()  # what the enclosing parallel loops write
        self._outlined: set[str] = set()  # the variables that an outlined loop needs its host to own

    def function(self, function: Function) -> ast.Module:
        body = [*self._hosted(function.body), ast.Return(_variables(function.results))]
        definition = _define(python_name(function.name), [python_name(name) for name, _ in function.parameters], body)
        return ast.fix_missing_locations(ast.Module([self.located(definition, function.at)], []))

    def _hosted(self, block: Block, foreign: Iterable[str] = (), loop: For | None = None) -> list[ast.stmt]:
        """The body of a Python function that has variables of its own."""
        outer, self._outlined, self._depth = (self._outlined, self._depth), set(), 0
        body = self._for(loop, load("_values")) if loop else self._block(block)
        names = sorted(self._outlined.difference(foreign))
        self._outlined, self._depth = outer
        return [*(ast.AnnAssign(store(python_name(name)), load("object"), None, 1) for name in names), *body]

    def _block(self, block: Block) -> list[ast.stmt]:
        written: list[ast.stmt] = []
        for statement in block:
            written += [
                self.located(node, statement.at) for node in self._comment(statement) + self._statement(statement)
            ]
        return written or [ast.Pass()]

    def _comment(self, statement: Statement) -> list[ast.stmt]:
        if not self._comments or isinstance(statement, Fused):
            return []
        place = statement.at.location
        previous, self._last_line = self._last_line, (place.file, place.line)
        text = "".join(c if c.isprintable() else " " for c in place.text.strip())
        return [] if previous == self._last_line else [ast.Expr(load(f"# {place.file}:{place.line}: {text}"))]

    def _statement(self, node: Statement) -> list[ast.stmt]:
        match node:
            case Assign((target,), Call(indexing.update, (_, _, *rest))) if target in self._shared:
                return self._shared_write(python_name(target), _pack(map(self.expression, rest)))
            case Assign():
                value = self.expression(node.value)
                if len(node.targets) == 1:
                    return [ast.Assign([store(python_name(node.targets[0]))], value)]
                return [_unpack(node.targets, value) if node.targets else ast.Expr(value)]
            case Invoke():
                return [_unpack(node.targets, self._results(node))]
            case If():
                otherwise = self._block(node.otherwise) if node.otherwise else []
                return [ast.If(self.expression(node.test), self._block(node.then), otherwise)]
            case Fused():
                return self._fused(node)
            case For(sharing=sharing) if sharing:
                return self._parfor(node)
        if self._depth == DEEPEST_LOOPS:
            return self._outline(node)
        return self._while(node) if isinstance(node, While) else self._for(node, self.expression(node.values))

    def _results(self, node: Assign | Invoke | Fused) -> ast.expr:
        """For a region, they are None if it declines."""
        if isinstance(node, Assign):
            return self.expression(node.value)
        if isinstance(node, Fused):
            region = self.linked(Link("region", node.description), "region")
            donors = _pack(_pack([ast.Constant(at), self.expression(flag)]) for at, flag in node.donors)
            return ast.Call(region, [_pack(map(self.expression, node.inputs)), donors], [])
        request = Request(*node.function, constants=node.constants)
        callee = self.linked(Link("function", tuple(request)), node.signature.name + "_")
        results = ast.Call(callee, [self.expression(arg) for arg in node.args], [])
        return self.apply(control.taken, results, ast.Constant(len(node.targets)))

    def _fused(self, node: Fused) -> list[ast.stmt]:
        delivery = _delivery(output.name for output in node.outputs)
        return [ast.If(_delivers(self._results(node)), delivery, self._block(node.body))]

    def _loop_body(self, block: Block) -> list[ast.stmt]:
        self._depth += 1
        body = self._block(block)
        self._depth -= 1
        return body

    def _name(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def _takeover(self, native: NativeLoop | None, *position: ast.expr) -> tuple[list[ast.stmt], list[ast.stmt]]:
        """What goes before a loop and at the top of its body, so that a kernel can take over between iterations."""
        if native is None:
            return [], []
        sites = tuple(self.site(at) for at in native.sites)
        loop = self.linked(Link("loop", (tuple(native.description), sites)), "loop")
        inputs, flags = _pack(map(self.value_if_any, native.inputs)), _pack(map(self.expression, native.flags))
        finish = _method(loop, "finish", inputs, flags, self._steps(native), *position)
        delivery = _delivery([".ended", *native.description.outputs, *native.new_flags])
        delivery.append(ast.If(load(python_name(".ended")), [ast.Break()], [ast.Continue()]))
        attempt = ast.BoolOp(ast.And(), [_method(loop, "due"), _delivers(finish)])
        return [ast.Expr(_method(loop, "enter"))], [ast.If(attempt, delivery, [])]

    def _steps(self, native: NativeLoop) -> ast.expr:
        """A listing leaves them out, since they only repeat the loop's operations one by one."""
        if self._comments:
            return ast.Constant(...)
        steps = [self.located(_lambda(names, self._results(step)), step.at) for names, step in native.steps]
        return _lambda((), _pack(steps))

    def _while(self, node: While) -> list[ast.stmt]:
        before, takeover = self._takeover(node.native)
        if not node.setup and not takeover:
            return [ast.While(self.expression(node.test), self._loop_body(node.body), [])]
        setup = self._loop_body(node.setup) if node.setup else []
        leave = ast.If(ast.UnaryOp(ast.Not(), self.expression(node.test)), [ast.Break()], [])
        return [*before, ast.While(ast.Constant(True), [*takeover, *setup, leave, *self._loop_body(node.body)], [])]

    def _for(self, node: For, values: ast.expr) -> list[ast.stmt]:
        variable, name, turns = python_name(node.variable), self._name("_values"), self._name("_turns")
        before, takeover = self._takeover(node.native, load(name), load(variable), load(turns))
        if takeover:
            before, values = [ast.Assign([store(name)], values), *before], load(name)
        if self._depth == 0 and not node.sharing:
            values = ast.Call(self.linked(Link("outer loop", None), "outer_loop"), [values], [])
        if takeover:
            before, values = [*before, ast.Assign([store(turns)], self.apply(iter, values))], load(turns)
        return [*before, ast.For(store(variable), values, [*takeover, *self._loop_body(node.body)], [])]

    def _outline(self, loop: While | For) -> list[ast.stmt]:
        name, variables = self._name(INNER_PREFIX), sorted(assigned_in((loop,)))
        self._outlined.update(variables)
        self._depth = 1
        body = [ast.Nonlocal([python_name(variable) for variable in variables])] if variables else []
        definition = _define(name, (), [*body, *self._block((loop,))])
        self._depth = DEEPEST_LOOPS
        return [definition, ast.Expr(ast.Call(load(name), [], []))]

    def _parfor(self, loop: For) -> list[ast.stmt]:
        """A function runs some of the iterations. What it assigns is its own, but for what they all write into."""
        assert loop.sharing
        written, summed = loop.sharing
        common = sorted((block_flow(loop.body).exposed & assigned_in(loop.body)) - {loop.variable, *summed})
        outer, self._shared = self._shared, self._shared | set(written)
        body = [*self._hosted((), common, loop), ast.Return(_variables(summed))]
        self._shared = outer
        declarations: list[ast.stmt] = [ast.Nonlocal([python_name(name) for name in common])] if common else []
        name = self._name(INNER_PREFIX)
        definition = _define(name, ["_values", *map(python_name, summed)], declarations + body)
        values = self.expression(loop.values)
        return [
            definition,
            _unpack(
                summed,
                self.apply(
                    parallel.run_parfor, load(name), values, *map(_variables, loop.sharing), ast.Constant(loop.remote)
                ),
            ),
        ]

    def _shared_write(self, target: str, arguments: ast.expr) -> list[ast.stmt]:
        """A list or a frame is replaced and not changed, so two writes must not overlap."""
        lock = self.linked(Link("object", (parallel.__name__, "writing")), "writing")
        update = self.apply(indexing.update, load(target), ast.Constant(True), ast.Starred(load("_write"), ast.Load()))
        return [
            ast.Assign([store("_write")], arguments),
            ast.With([ast.withitem(lock)], [ast.Assign([store(target)], update)]),
        ]

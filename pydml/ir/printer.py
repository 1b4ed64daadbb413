"""The IR as DML, for -explain and for the optimizer's tests. Internal operations print as calls."""

import json
from collections.abc import Iterator

from pydml.builtins import control, indexing, operators, partial_products
from pydml.builtins.registry import record_of
from pydml.ir.nodes import Assign, Block, Call, Const, Expr, For, Function, Fused, If, Invoke, Statement, Var, While
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import describe_kind

_LEVELS = ["|", "&", "!", "< <= > >= == !=", "+ -", "* /", "%% %/%", "%*%", "negate", "^"]
_PRECEDENCE = {name: level for level, names in enumerate(_LEVELS) for name in names.split()}


def name_text(name: str) -> str:
    return name.replace(".", "_") if name[0] != "." else "t" + name[1:]


def expression_text(node: Expr, least: int = 0) -> str:
    """In parentheses if it binds less tightly than `least`."""
    if isinstance(node, Var):
        return name_text(node.name)
    if isinstance(node, Const):
        if callable(node.value):
            return json.dumps(record_of(node.value).name)
        if isinstance(node.value, str):
            return json.dumps(node.value, ensure_ascii=False)
        text = "NULL" if node.value is None else scalar_text(node.value).replace("Infinity", "Inf")
        return f"({text})" if text[0] == "-" and least > _PRECEDENCE["negate"] else text
    name = "%*%" if node.op is partial_products.broadcast_product else node.record.name
    if name not in _PRECEDENCE:
        return _call_text(node)
    level = _PRECEDENCE[name]
    if len(node.args) == 1:
        text = ("-" if node.op is operators.negate else name) + expression_text(node.args[0], level + 1)
    else:
        left, right = (level + 1, level) if name == "^" else (level, level + 1)
        text = f"{expression_text(node.args[0], left)} {name} {expression_text(node.args[1], right)}"
    return f"({text})" if level < least else text


def _subscripts(bounds: tuple[Expr, ...]) -> str:
    texts = ["" if isinstance(bound, Const) and bound.value is None else expression_text(bound) for bound in bounds]
    return "[" + ", ".join(":".join(filter(None, pair)) for pair in (texts[:2], texts[2:])) + "]"


def _call_text(node: Call) -> str:
    match node:
        case Call(indexing.index, (X, *bounds)):
            return expression_text(X, len(_LEVELS)) + _subscripts(tuple(bounds))
        case Call(control.conform, (value, Const(kind), _)):
            return f"conform({expression_text(value)}, {json.dumps(describe_kind(kind))})"
        case Call(control.condition | control.defined, (value,)):
            return expression_text(value, len(_LEVELS) if node.op is control.defined else 0)
    args = list(node.args[: len(node.args) - len(node.keywords)])
    parameters = node.record.signature.parameters
    while 0 < len(args) <= len(parameters) and getattr(args[-1], "value", args) is parameters[len(args) - 1].default:
        args.pop()
    named = zip(node.keywords, node.args[len(node.args) - len(node.keywords) :], strict=True)
    texts = [*map(expression_text, args), *(f"{name}={expression_text(value)}" for name, value in named)]
    return f"{node.record.name}({', '.join(texts)})"


def _assignment(targets: tuple[str, ...], value: str) -> str:
    names = ", ".join(map(name_text, targets))
    return f"[{names}] = {value}" if len(targets) > 1 else f"{names} = {value}" if targets else value


def _indented(block: Block) -> Iterator[str]:
    return ("  " + line for statement in block for line in _lines(statement))


def _lines(statement: Statement) -> Iterator[str]:
    native = "  # leaves Python once it is hot" if getattr(statement, "native", None) else ""
    match statement:
        case Assign((target,), Call(indexing.replaced, (Var(base), value, *bounds))) if base == target:
            yield f"{name_text(target)}{_subscripts(tuple(bounds))} = {expression_text(value)}"
        case Assign():
            yield _assignment(statement.targets, expression_text(statement.value))
        case Invoke():
            arguments = ", ".join(map(expression_text, statement.args))
            yield _assignment(statement.targets, f"{statement.function.name}({arguments})")
        case If():
            yield f"if ({expression_text(statement.test)}) {{"
            yield from _indented(statement.then)
            if statement.otherwise:
                yield "} else {"
                yield from _indented(statement.otherwise)
        case While():
            yield from (line[2:] for line in _indented(statement.setup))
            yield f"while ({expression_text(statement.test)}) {{{native}"
            yield from _indented(statement.body + statement.setup)
        case For():
            values = expression_text(statement.values).replace("counted(", "seq(", 1).replace(", NULL)", ")")
            keyword = "parfor" if statement.sharing else "for"
            yield f"{keyword} ({name_text(statement.variable)} in {values}) {{{native}"
            yield from _indented(statement.body)
        case Fused() if len(statement.description[1]) == 1:
            yield from (line[2:] for line in _indented(statement.body))
            return
        case Fused():
            yield "# fused {"
            yield from _indented(statement.body)
            yield "# }"
            return
    if isinstance(statement, If | While | For):
        yield "}"


def block_text(block: Block) -> str:
    return "".join(line[2:] + "\n" for line in _indented(block))


def function_text(function: Function) -> str:
    parameters = ", ".join(name_text(name) for name, _ in function.parameters)
    head = f"{function.name} = function({parameters}) return ({', '.join(map(name_text, function.results))}) {{"
    return "\n".join([head, *_indented(function.body), "}\n"])

"""What a DML file offers to other files. It is cached, so that calling into a file does not mean parsing it."""

from typing import TYPE_CHECKING, Any, NamedTuple

from pydml.runtime import values
from pydml.runtime.casts import conform
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.signatures import REQUIRED, Parameter, Signature

if TYPE_CHECKING:
    from pydml.syntax import nodes

_SCALAR_TYPES = {
    "double": values.DOUBLE,
    "int": values.INT,
    "integer": values.INT,
    "boolean": values.BOOLEAN,
    "string": values.STRING,
    "unknown": values.SCALAR,
}
_CONTAINER_TYPES = {"matrix": values.MATRIX, "frame": values.FRAME, "list": values.LIST, "unknown": values.ANY}


class FunctionOutline(NamedTuple):
    signature: Signature
    documentation: str
    size: int  # the nodes of its syntax tree
    switches: tuple[str, ...]  # the parameters that its branches test


class Outline(NamedTuple):
    functions: dict[str, FunctionOutline]
    imports: dict[str, tuple[str, str]]  # each alias's working folder and path

    def to_plain(self) -> Any:
        """As the built-in types that marshal takes."""
        return self.imports, [
            (name, [tuple(p) for p in signature.parameters], [tuple(r) for r in signature.results], *rest)
            for name, (signature, *rest) in self.functions.items()
        ]

    @staticmethod
    def from_plain(plain: Any) -> Outline:
        def rebuilt(parameters: Any) -> tuple[Parameter, ...]:
            return tuple(Parameter(*fields) for fields in parameters)

        functions = {
            name: FunctionOutline(Signature(name, rebuilt(parameters), rebuilt(results)), *rest)
            for name, parameters, results, *rest in plain[1]
        }
        return Outline(functions, plain[0])


def outline_of(script: nodes.Script) -> Outline:
    outline = Outline({}, {})
    for function in script.functions:
        if function.name in outline.functions:
            raise function.at.error(f"there is already a function called {function.name} in this file")
        body = _nodes_in(function.body)
        outline.functions[function.name] = FunctionOutline(
            _signature(function), _comment_of(function), len(body), _switches(function, body)
        )
    for source in script.imports:
        if outline.imports.setdefault(source.alias, (source.folder, source.path))[1] != source.path:
            raise source.at.error(f"the namespace {source.alias} already stands for another file")
    return outline


def _nodes_in(root: Any) -> list[Any]:
    """The syntax tree's nodes, which are the tuples that have a place. A place itself has an anchor."""
    parts = [root]
    for part in parts:
        parts += [inner for inner in part if isinstance(inner, tuple) and not hasattr(inner, "anchor")]
    return [part for part in parts if hasattr(part, "at")]


def _switches(function: nodes.Function, body: list[Any]) -> tuple[str, ...]:
    from pydml.syntax.nodes import Binary, If, Name

    tests = [node for branch in body if isinstance(branch, If) for node in _nodes_in(branch.test)]
    # An operand of anything else is a quantity, and would make a new version of the function for each value.
    measuring = [node for node in tests if isinstance(node, Binary) and node.operator not in ("==", "!=", "&", "|")]
    quantities = {id(side) for node in measuring for side in (node.left, node.right)}
    tested = {node.name for node in tests if isinstance(node, Name) and id(node) not in quantities}
    return tuple(parameter.name for parameter in function.parameters if parameter.name in tested)


def _signature(function: nodes.Function) -> Signature:
    for group in (function.parameters, function.results):
        names = [parameter.name for parameter in group]
        for number, parameter in enumerate(group):
            if parameter.name in names[:number] and not parameter.at.source.in_library:
                raise parameter.at.error(f"{function.name}() declares {parameter.name} twice")
    parameters = tuple(Parameter(p.name, _kind(p.type), _default(p)) for p in function.parameters)
    # SystemDS leaves a fraction in a result that is declared as an integer, and its library relies on that.
    kinds = [values.INT | values.DOUBLE if (kind := _kind(r.type)) == values.INT else kind for r in function.results]
    results = tuple(Parameter(result.name, kind) for result, kind in zip(function.results, kinds, strict=True))
    return Signature(function.name, parameters, results)


def _kind(declared: nodes.Type) -> values.Kind:
    outer, inner = declared.outer.lower(), (declared.inner or "").lower()
    if outer == "tensor":
        raise declared.at.error("tensors are not supported", "keep the data in a matrix with one example to a row")
    if outer in _CONTAINER_TYPES and (inner or outer != "unknown"):
        return _CONTAINER_TYPES[outer]
    if kind := _SCALAR_TYPES.get(inner if outer == "scalar" else outer):
        return kind
    hint = "the types are int, double, boolean, string, matrix[double], frame[unknown] and list[unknown]"
    raise declared.at.error(f"{declared.at.text} is not a type", did_you_mean(outer, _SCALAR_TYPES) or hint)


def _default(parameter: nodes.Parameter) -> Any:
    from pydml.syntax.nodes import Literal

    if parameter.default is None:
        return REQUIRED
    if isinstance(parameter.default, Literal):
        try:
            return conform(parameter.default.value, _kind(parameter.type), "")
        except DMLError:
            pass  # it is reported if the default is ever used
    return None


def _comment_of(function: nodes.Function) -> str:
    """The # lines above a function, or else the block comment that opens its body."""
    import re
    from textwrap import dedent

    source = function.at.source
    above = source.lines[: source.line_of(function.at.start) - 1]
    while source.in_library and above and not above[-1].strip():
        above.pop()
    comment = []
    while above and above[-1].lstrip().startswith("#"):
        comment.append(above.pop().lstrip().lstrip("#"))
    if not comment and (block := re.compile(r"[^{]*\{\s*/\*(.*?)\*/", re.S).match(source.text, function.at.stop)):
        comment = [line.lstrip().removeprefix("*") for line in reversed(block[1].split("\n"))]
    return dedent("\n".join(reversed(comment))).strip().encode(errors="replace").decode()

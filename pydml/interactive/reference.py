"""The documentation of builtins: from the declarations of native ones, and from the files of the library's."""

import inspect
import re
import textwrap
from collections import defaultdict

from pydml.analysis.suggestions import unknown_function
from pydml.builtins.registry import Builtin, all_builtins
from pydml.modules.files import Files
from pydml.modules.library import BUILTIN_NAMES
from pydml.modules.resolver import FunctionName, Modules
from pydml.runtime import values
from pydml.runtime.numerals import scalar_text
from pydml.runtime.signatures import REQUIRED, Parameter, Signature

WIDTH = 110
REGENERATING_COMMAND = "pydml help --markdown > docs/builtins.md"
_KEYWORD_HELP = {
    "ifdef": "ifdef($name, default) -> scalar\n\nThe script's argument $name, or `default` if it was not given.",
    "if": "if (test) { ... } else { ... }\n\nThe test is a scalar or a 1 x 1 matrix.",
    "while": "while (test) { ... }\n\nThere is no break or continue.",
    "for": "for (i in 1:n) { ... }\n\nIt counts down if n is less than 1. For a step, use seq(from, to, step).",
    "parfor": "parfor (i in 1:n) { ... }\n\nA for loop whose iterations are independent, and may run in parallel.",
    "function": "f = function(matrix[double] X, int k = 1) return (double s) { ... }\n\nThe body assigns the results.",
    "source": 'source("file.dml") as name\n\nMakes the functions of the file available as name::f.',
}

_TYPE_NAMES = {
    values.ANY: "any",
    values.SCALAR: "scalar",
    values.BOOLEAN: "boolean",
    values.INT: "int",
    values.DOUBLE: "double",
    values.STRING: "string",
    values.MATRIX: "matrix",
    values.FRAME: "frame",
    values.LIST: "list",
}
_DOTTED = {"index_return", "empty_return", "lower_tail"}


def _type_text(kind: values.Kind) -> str:
    names = []
    for group, name in _TYPE_NAMES.items():
        if kind & group == group:
            names.append(name)
            kind &= ~group
    return "|".join(names)


def _parameter_text(parameter: Parameter) -> str:
    name = parameter.name.replace("_", ".") if parameter.name in _DOTTED else parameter.name
    text = f"{_type_text(parameter.kind)} {name}".rstrip()
    if parameter.default is REQUIRED or parameter.default is None:
        return text if parameter.default is REQUIRED else f"[{text}]"
    return f"{text}={_literal(parameter.default)}"


def _literal(value: values.Value) -> str:
    if isinstance(value, values.DMLList):
        return f"[{', '.join(map(_literal, value))}]" if len(value) else "list()"
    return '"{}"'.format(value.replace("\n", "\\n")) if isinstance(value, str) else scalar_text(value)


def signature_text(signature: Signature) -> str:
    """As in `rand(int rows=1, ...) -> matrix`. A parameter in brackets may be left out."""
    parts = [_parameter_text(parameter) for parameter in signature.parameters]
    if not signature.name[0].isalpha():
        names = [parameter.name for parameter in signature.parameters]
        return f" {signature.name} ".join(names) if len(names) > 1 else signature.name + names[0]
    parts += ["..."] * bool(signature.more_positional) + ["name=..."] * bool(signature.more_named)
    results = ", ".join(map(_parameter_text, signature.results))
    arrow = "" if not results else f" -> [{results}]" if len(signature.results) > 1 else f" -> {results}"
    lines = [signature.name + "("]
    for part in [*(part + ", " for part in parts[:-1]), "".join(parts[-1:]) + ")" + arrow]:
        if len(lines[-1]) + len(part) > WIDTH:
            lines.append("    ")
        lines[-1] += part
    return "\n".join(line.rstrip() for line in lines)


def _description(record: Builtin, name: str) -> str:
    aliases = [alias for alias in record.names if alias != name]
    others = f"\n\nAlso called {', '.join(aliases)}." if aliases else ""
    prose, prompt, example = inspect.cleandoc(record.function.__doc__ or "").partition("dml> ")
    return f"{prose.strip()}{others}\n\n{prompt}{example}".strip()


def _library_comment(modules: Modules, function: FunctionName) -> str:
    """The comment that follows the licence at the top of a library file, less its example for SystemDS's Python API."""
    text = modules.files.read(function.file) or ""
    opening = re.match(r"(\s*#.*\n)*", text)
    comment = (opening[0] if opening else "").rpartition("under the License.")[2]
    lines = [line.strip().lstrip("#") for line in comment.splitlines()]
    comment = textwrap.dedent("\n".join("" if re.fullmatch(r"\s*-{4,}", line) else line for line in lines))
    comment = re.sub(r"^\.\. code-block:: python\n([ \t].*\n|\n)*", "", comment + "\n", flags=re.M)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"PUT:\n+", "PUT:\n", comment)).strip()


def _layer_help(modules: Modules, name: str) -> str:
    """For "dropout" or "dropout::forward"."""
    stem, _, wanted = name.partition("::")
    if (path := modules.layer_path(stem)) is None:
        raise unknown_function(name, ())
    file = modules.find(path)
    functions = modules.outline(file).functions
    chosen = [functions[modules.member(file, wanted).name]] if wanted else functions.values()
    entries = [f"{stem}::{signature_text(f.signature)}\n{textwrap.indent(f.documentation, '  ')}" for f in chosen]
    return "\n\n".join([f'source("{path}") as {stem}', *entries])


def help_text(name: str) -> str:
    if name in _KEYWORD_HELP:
        return _KEYWORD_HELP[name]
    if record := all_builtins().get(name):
        return f"{signature_text(record.signature._replace(name=name))}\n\n{_description(record, name)}"
    modules = Modules(Files())
    entries = list(modules.library_builtin(name).values())
    if not entries:
        return _layer_help(modules, name)
    signatures = [signature_text(modules.signature(entry)._replace(name=name)) for entry in entries]
    return "\n".join([*signatures, "", _library_comment(modules, entries[0])])


def _families() -> dict[str, list[Builtin]]:
    families = defaultdict(list)
    for record in dict.fromkeys(all_builtins().values()):
        family = record.function.__module__.rpartition(".")[2].replace("_", " ").capitalize()
        families[{"Io": "Files"}.get(family, family)].append(record)
    return {title: sorted(records, key=lambda r: r.name.lower()) for title, records in sorted(families.items())}


def _wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent="  ")


def index_text() -> str:
    groups = {title: [record.name for record in records] for title, records in _families().items()}
    groups["SystemDS's library"] = BUILTIN_NAMES
    return "\n".join(_wrapped(f"{title}: {' '.join(names)}") for title, names in groups.items())


def markdown() -> str:
    families = _families()
    parts = [
        "# Builtins",
        f"<!-- Generated from the declarations in pydml/builtins by: {REGENERATING_COMMAND} -->",
        "`pydml help NAME` shows any entry. A parameter in brackets may be left out, and `a|b` takes either type.",
        " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in [*families, "The library"]),
    ]
    for title, records in families.items():
        parts.append(f"## {title}")
        for record in records:
            prose, prompt, example = _description(record, record.name).partition("dml> ")
            parts += [f"### `{record.name}`", f"```text\n{signature_text(record.signature)}\n```", prose.strip()]
            parts += [f"```text\n{prompt}{example}\n```"] * bool(example)
    parts += [
        "## The library",
        "These are written in DML and come from SystemDS, through the `library` extra. `pydml help NAME` shows the\n"
        "signature and documentation of each.",
        textwrap.fill(", ".join(f"`{name}`" for name in BUILTIN_NAMES), WIDTH),
    ]
    return "\n\n".join(parts)

"""Every file of the jar compiles, and what is reported in them is truly wrong."""

import os
import re

import pytest

from pydml.analysis.checker import find_mistakes
from pydml.analysis.frontend import Frontend
from pydml.builtins import control
from pydml.codegen.compiler import on_large_stack
from pydml.ir.nodes import Call
from pydml.ir.walk import nodes_under
from pydml.modules import library
from pydml.modules.files import INSIDE_ARCHIVE, Files
from pydml.modules.resolver import FunctionName, Modules
from pydml.syntax import parser

_ABSENT = "cannot find the file"
TRUE_FAULTS = {
    "dedup.dml": r"transformapply\(\) needs its argument meta",
    "deepWalk.dml": f"{_ABSENT} scripts/staging/",
    "sherlockNet.dml": f"{_ABSENT} scripts/staging/",
    "fm-binclass-dummy-data.dml": f"{_ABSENT} staging/",
    "fm-regression-dummy-data.dml": f"{_ABSENT} staging/",
    "ncf-dummy-data.dml": f"{_ABSENT} staging/",
    "ncf-real-data.dml": f"{_ABSENT} staging/",
    "Example-MNIST_2NN_Leaky_ReLu_Softmax.dml": f"{_ABSENT} nn/examples/mnist_2NN.dml",
    # These two call functions as they once were.
    "Example-ImageNet_AlexNet_Optimizers.dml": r"imagenet_alexnet|no function called sprintf",
    "cleaning.dml": r"bandit\(\) has no parameter mask|executePipeline\(\) needs its argument",
}


def assert_only_true_faults(found):
    false = [(file, text) for file, text in found if not re.search(TRUE_FAULTS.get(file, "$^"), text)]
    assert not false
    assert {file for file, _ in found} == set(TRUE_FAULTS)


def test_check_reports_only_true_faults(jar_files, tmp_path, monkeypatch):
    parse, parsed = parser.parse, {}

    def parse_once(source):
        if source.path not in parsed:
            parsed[source.path] = parse(source)
        return parsed[source.path]

    monkeypatch.setattr(parser, "parse", parse_once)
    for name, text in jar_files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    mistakes = on_large_stack(lambda: [mistake for name in jar_files for mistake in find_mistakes(name)])
    assert_only_true_faults([(os.path.basename(mistake.file), mistake.message) for mistake in mistakes])


def test_only_true_faults_are_left_to_fail_when_reached(jar, jar_files):
    modules = Modules(Files())
    frontend = Frontend(modules, None)

    def failures():
        for name in jar_files:
            file = jar + INSIDE_ARCHIVE + name
            functions = [frontend.function(FunctionName(file, each)) for each in modules.outline(file).functions]
            for function in [frontend.script(file), *functions]:
                for node in nodes_under(function.body):
                    if isinstance(node, Call) and node.op is control.fail:
                        yield os.path.basename(name), node.args[0].value

    assert_only_true_faults(on_large_stack(lambda: list(failures())))


def test_the_names_are_those_of_the_jar(jar_files):
    stems = {name[len("scripts/builtin/") : -len(".dml")] for name in jar_files if name.startswith("scripts/builtin/")}
    assert set(library.BUILTIN_NAMES) == stems - {"xdummy1", "xdummy2"}


@pytest.mark.parametrize("file", library.ERRATA)
def test_each_erratum_applies_once(jar_files, file):
    (text,) = (text for name, text in jar_files.items() if name.endswith("/" + file))
    assert [text.count(wrong) for wrong, _ in library.ERRATA[file]] == [1] * len(library.ERRATA[file])

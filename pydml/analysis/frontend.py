"""The steps from a file to checked IR, which are the same with and without the optimizer."""

from collections.abc import Mapping, Sequence

from pydml.analysis.expressions import errors_at
from pydml.analysis.kinds import infer_kinds
from pydml.analysis.lazy_choices import settle_choices
from pydml.analysis.limits import check_nesting
from pydml.analysis.lowering import Lowering, Report
from pydml.analysis.parfor import plan_parallel_loops
from pydml.analysis.storage import settle_storage
from pydml.ir.nodes import Function, If, Invoke
from pydml.ir.walk import statements_in
from pydml.modules.resolver import FunctionName, Modules
from pydml.runtime.errors import DMLError
from pydml.runtime.values import Kind, Scalar


def raise_at_once(error: DMLError) -> None:
    raise error


class Frontend:
    def __init__(
        self, modules: Modules, arguments: Mapping[str, Scalar] | None, report: Report = raise_at_once
    ) -> None:
        self.modules = modules
        self._arguments = arguments
        self._report = report
        self._functions: dict[FunctionName, Function] = {}
        self._opened: set[str] = set()

    def script(self, file: str, inputs: Sequence[tuple[str, Kind]] = (), outputs: Sequence[str] = ()) -> Function:
        return self._checked(self._lowering(file).script(inputs, outputs))

    def function(self, name: FunctionName) -> Function:
        if name not in self._functions:
            self._functions[name] = self._checked(self._lowering(name.file).function(name.name))
        return self._functions[name]

    def functions_called(self, caller: Function) -> list[FunctionName]:
        """Checks the user's functions that `caller` can reach, so that a mistake shows before anything has run."""
        reached: list[FunctionName] = []
        callers = [caller]
        for function in callers:
            for statement in statements_in(function.body):
                if not isinstance(statement, Invoke) or statement.function in reached:
                    continue
                if not self.modules.files.in_library(statement.function.file):
                    reached.append(statement.function)
                    callers.append(self.function(statement.function))
        return reached

    def _lowering(self, file: str) -> Lowering:
        if file not in self._opened and not self.modules.files.in_library(file):
            self._opened.add(file)
            script = self.modules.script(file)
            check_nesting(script)
            self.modules.outline(file)
            for source in script.imports:
                try:
                    with errors_at(source.at):
                        self.modules.outline(self.modules.namespace(file, source.alias))
                except DMLError as error:
                    self._report(error)
        return Lowering(self.modules, file, self._arguments, self._report)

    def _checked(self, function: Function) -> Function:
        function = infer_kinds(function)
        if any(isinstance(statement, If) and statement.is_ifelse for statement in statements_in(function.body)):
            function = infer_kinds(settle_choices(function))
        return settle_storage(plan_parallel_loops(function, self._report))

"""The %%dml cell of IPython and Jupyter, which `%load_ext pydml` brings."""

from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring

from pydml.api.values import Exporter, check_variable_name, to_dml
from pydml.interactive.display import shown
from pydml.interactive.workspace import Workspace
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.values import Value, is_matrix


def _names(words: list[str]) -> list[str]:
    return " ".join(words).replace(",", " ").split()


@magics_class
class DMLMagics(Magics):
    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self._python = shell.user_ns
        self._workspace = Workspace()
        self._was_given_sparse = False

    @magic_arguments()
    @argument("-i", "--inputs", nargs="+", action="extend", default=[], help="Python variables to copy into DML first")
    @argument("-o", "--outputs", nargs="+", action="extend", default=[], help="DML variables to copy out afterwards")
    @argument("--reset", action="store_true", help="forget the variables and functions of earlier cells")
    @no_var_expand
    @cell_magic
    def dml(self, line: str, cell: str) -> None:
        """Runs the cell as DML. Variables and functions last from one such cell to the next."""
        options = parse_argstring(self.dml, line)
        if options.reset:
            self._workspace, self._was_given_sparse = Workspace(), False
        variables = self._workspace.variables
        try:
            variables |= {name: self._input(name) for name in _names(options.inputs)}
            for value in self._workspace.execute(cell):
                print(shown(value))
            for name in _names(options.outputs):
                if name not in variables:
                    raise DMLError(f"-o {name}: the cell has no such variable", hint=did_you_mean(name, variables))
                exporter = Exporter([variables[name]])
                exporter.keeps_sparse = self._was_given_sparse
                self._python[name] = exporter.export(variables[name])
        except DMLError as error:
            # IPython shows this in the place of pydml's own stack.
            error._render_traceback_ = str(error).splitlines  # type: ignore[attr-defined]
            raise

    def _input(self, name: str) -> Value:
        check_variable_name(name)
        if name not in self._python:
            raise UsageError(f"-i {name}: there is no such Python variable")
        value = to_dml(self._python[name], f"the input {name}")
        self._was_given_sparse |= Exporter([value]).keeps_sparse
        return value.copy() if is_matrix(value) else value  # it outlives the cell, and Python may change the original

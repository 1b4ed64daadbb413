"""Compiles a function again for the constants that it branches on, such as verbose=FALSE.

With those branches gone, the statements around them form one run, and can be fused.
"""

from dataclasses import replace

from pydml.execution.units import Constants
from pydml.ir.nodes import Assign, Const, Function, Invoke, Statement
from pydml.ir.walk import map_statements, nodes_under
from pydml.modules.resolver import Modules


def specialise_calls(function: Function, written: Function, modules: Modules) -> Function:
    """Only for constants that stand in the function as it was `written`. Computed ones have no end in a recursion."""
    literals = {node.value for node in nodes_under(written.body) if isinstance(node, Const)}

    def specialised(statement: Statement) -> Statement:
        if not isinstance(statement, Invoke):
            return statement
        switches = modules.outline(statement.function.file).functions[statement.function.name].switches
        constants = tuple(
            (parameter.name, arg.value)
            for parameter, arg in zip(statement.signature.parameters, statement.args, strict=True)
            if parameter.name in switches
            and isinstance(arg, Const)
            and type(arg.value) in (bool, int, str)
            and arg.value in literals
        )
        return replace(statement, constants=constants)

    return function.with_body(map_statements(function.body, specialised))


def with_constants(function: Function, constants: Constants) -> Function:
    return function.with_body(
        [*(Assign((name,), Const(value), function.at) for name, value in constants), *function.body]
    )

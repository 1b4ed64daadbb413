"""Marks the loops that may leave Python once they are hot, with all that execution.hot_loops needs to run them."""

from dataclasses import replace
from functools import partial

from pydml.analysis.liveness import block_flow, flow_of, map_live_blocks, with_liveness
from pydml.builtins import control
from pydml.execution.hot_loops import LoopDescription
from pydml.ir.nodes import NO_NAMES, UNDEFINED, Block, Call, For, Function, Names, NativeLoop, Statement, Var, While
from pydml.ir.walk import assigned_in, nodes_under, statements_in
from pydml.optimize.assembling import assemble
from pydml.optimize.kernel_loops import describe_loop
from pydml.runtime.values import ABSENT, ANY


def mark_native_loops(function: Function) -> Function:
    return function.with_body(_block(function.body, frozenset(function.results), NO_NAMES, in_kernel_loop=False))


def _block(block: Block, live: Names, shared: Names, in_kernel_loop: bool) -> list[Statement]:
    """`shared` is what the parallel loops around it write into."""
    return [
        _marked(statement, after, shared, in_kernel_loop)
        if isinstance(statement, While | For)
        else map_live_blocks(statement, after, partial(_block, shared=shared, in_kernel_loop=in_kernel_loop))
        for statement, after in with_liveness(block, live)
    ]


def _marked(loop: While | For, live: Names, shared: Names, in_kernel_loop: bool) -> Statement:
    delivered = live
    if isinstance(loop, For) and loop.sharing:
        shared, delivered = shared.union(loop.sharing.written), live.union(loop.sharing.summed)
    inputs, outputs = _variables(loop, delivered)
    is_counted = isinstance(loop, While) or (isinstance(loop.values, Call) and loop.values.op is control.counted)
    kernel, sites = (is_counted and describe_loop(loop, inputs, outputs)) or ((), ())
    inside = partial(_block, shared=shared, in_kernel_loop=in_kernel_loop or bool(kernel))
    loop = map_live_blocks(loop, live, inside)  # type: ignore[assignment]
    assembly, steps = (is_counted and assemble(loop, list(dict.fromkeys(inputs + outputs)))) or ((), ())
    if not kernel and not assembly:
        return loop
    kinds = dict.fromkeys(inputs, 0)
    for node in nodes_under((loop,)):
        if isinstance(node, Var) and node.name in kinds:
            kinds[node.name] |= node.kind
    exposed = flow_of(loop).exposed
    certain = [name for name in inputs if name in exposed and not kinds[name] & UNDEFINED]
    description = LoopDescription(
        inputs,
        outputs,
        optional=tuple(name for name in certain if kinds[name] & ABSENT),
        shared=tuple(sorted(shared)),
        kernel=tuple(kernel),
        assembly=tuple(assembly),
        in_kernel_loop=in_kernel_loop,
        is_innermost=not any(isinstance(statement, While | For) for statement in statements_in(loop.body)),
    )
    variables = tuple(Var(name, loop.at, ANY if name in certain else ANY | UNDEFINED) for name in inputs)
    return replace(loop, native=NativeLoop(description, variables, sites, steps))


def _variables(loop: While | For, live: Names) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What its remaining iterations need, and what they leave behind."""
    exposed, killed = flow_of(loop) if isinstance(loop, While) else block_flow(loop.body)
    if isinstance(loop, For):
        exposed, killed = exposed - {loop.variable}, killed | {loop.variable}
    outputs = assigned_in((loop,)) & (exposed | live)
    return tuple(sorted(exposed | (outputs - killed))), tuple(sorted(outputs))

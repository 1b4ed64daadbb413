"""Running a sample in one configuration."""

from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from pydml import program
from pydml.codegen import compiler
from pydml.execution import hot_loops, regions
from pydml.execution.hot_loops import HotLoop, LoopDescription
from pydml.execution.linking import Hooks
from pydml.runtime import cache
from pydml.runtime.errors import DMLError
from pydml.runtime.session import Session, active_session

_NO_CACHE = SimpleNamespace(digest=cache.digest, load=lambda key: None, store=lambda key, payload: None)


class Outcome(NamedTuple):
    printed: str
    values: tuple
    error: DMLError | None


@contextmanager
def setting(owner, **values):
    before = {name: getattr(owner, name) for name in values}
    try:
        for name, value in values.items():
            setattr(owner, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(owner, name, value)


class Loops:
    on_machine = False


class KernelsOnDemand(Hooks):
    """Kernels run when Policy.eager is set, and the machine when Loops.on_machine is, whatever the clock says."""

    def __init__(self, turns_before_takeover=0):
        self._delay = turns_before_takeover

    def region(self, description):
        return lambda *args: regions.Region(description).run(*args) if regions.Policy.eager else None

    def loop(self, description, sites):
        turns = count()

        def finish(*args):
            loop = LoopDescription(*description)._replace(**{"kernel" if Loops.on_machine else "assembly": ()})
            with setting(hot_loops, Policy=SimpleNamespace(eager=True)):
                return HotLoop(loop, sites).finish(*args)

        def due():
            return (regions.Policy.eager or Loops.on_machine) and next(turns) >= self._delay

        return SimpleNamespace(enter=lambda: None, due=due, finish=finish)


class Runner:
    """Compiles a sample once, to run it in several configurations."""

    def __init__(self, sample, optimized=True, hooks=None):
        self.sample = sample
        hooks = hooks or KernelsOnDemand(len(sample.text) % 3 // 2)
        self._program = program.Program(text=sample.text, optimized=optimized, hooks=hooks)

    def unoptimized(self):
        other = Runner(self.sample, optimized=False)
        other._program.modules = self._program.modules  # parsing is a third of the cost
        return other

    def run(self, threads=1, stored=lambda name, X: X):
        """`stored` gives each input matrix its storage."""
        inputs = {
            name: stored(name, x.copy("K")) if isinstance(x, np.ndarray) else x
            for name, x in self.sample.inputs.items()
        }
        printed, values, error = [], (), None
        token = active_session.set(Session(printed.append, 1, threads))
        try:
            with setting(program, cache=_NO_CACHE), setting(compiler, on_large_stack=lambda work: work()):
                values = self._program.run(inputs, self.sample.outputs)
        except DMLError as failure:
            error = failure
        finally:
            active_session.reset(token)
        # The inputs count as results, since no run may change them.
        return Outcome("".join(printed), (*values, *inputs.values()), error)

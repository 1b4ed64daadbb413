"""The configurations that must agree, and what agreeing means."""

import re
from collections import Counter
from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from differential.excuses import excuse_for
from differential.interpreter import interpreted_code
from differential.running import Loops, Runner, setting

from pydml.distributed import TINY, Backend, Cluster, InlineWorkers
from pydml.execution import fused_pass, generated, regions
from pydml.execution.machine import host, instructions
from pydml.execution.machine.kernel import KERNEL
from pydml.execution.tracebacks import InternalError
from pydml.runtime.kernels import Policy
from pydml.runtime.lists import DMLList
from pydml.runtime.matrices import Thresholds, dense, sparse
from pydml.runtime.values import is_matrix

TOLERANCE = 1e-9
_DOUBLE = re.compile(r"(-?\d+\.\d+(?:E-?\d+)?)")
_REORDERING = ("rounding", "zero times NaN in a product")
_STORAGE = (*_REORDERING, "zero times NaN", "the sign of a zero")


class Configuration(NamedTuple):
    run: Callable  # takes the Runner of the optimized program, and gives an Outcome, or None if it does not apply
    tolerance: float = 0
    excuses: tuple = ()


def _unoptimized(runner):
    return runner.unoptimized().run()


def _compiled(runner):
    with setting(Policy, eager=True):
        return runner.run()


def _interpreted(runner):
    with (
        setting(generated, native_code=interpreted_code),
        setting(fused_pass, native_code=interpreted_code, LEAST_CELLS_TO_OVERWRITE=0),
        setting(regions, Policy=SimpleNamespace(eager=True, seconds_spent=0.0)),
    ):
        return runner.run()


def _on_machine(runner):
    """In turn, it keeps a loop to its end and hands it back after every iteration."""
    if not re.search(r"(for|while) \(", runner.sample.text):
        return None
    KERNEL.pays(float("inf"))
    worth = 10**15 if len(runner.sample.text) % 2 else -(10**15)
    with (
        setting(Loops, on_machine=True),
        setting(instructions, WORTH_OF_ENTRY=worth),
        setting(host, GREATEST_CREDIT=10**15),
    ):
        return runner.run()


def _sparse(runner):
    variant = len(runner.sample.text)
    huge_cells = Thresholds.huge_cells if variant % 2 else 1
    with setting(Thresholds, least_cells=1, density=0.8, huge_cells=huge_cells, huge_density=0.8):
        return runner.run(stored=lambda name, X: sparse(X) if (ord(name) + variant) % 3 and X.shape[1] > 1 else X)


def _threaded(runner):
    is_large = any(np.size(x) > 1000 for x in runner.sample.inputs.values() if is_matrix(x))
    return runner.run(threads=3) if is_large or "parfor" in runner.sample.text else None


def _blocked(runner):
    cluster = Cluster(InlineWorkers(), TINY)
    outcome = Runner(runner.sample, hooks=Backend(cluster).hooks).run()
    return outcome._replace(values=tuple(cluster.localized(value, "the comparison") for value in outcome.values))


def _sequential(runner):
    """A parfor draws its seeds in another way than a for does, and may be refused."""
    sample = runner.sample
    if "parfor" not in sample.text or "floor(rand" in sample.text or "not independent" in str(runner.run().error):
        return None
    return Runner(sample._replace(lines=(sample.text.replace("parfor", "for"),)), optimized=False).run()


# Each is compared with the optimized program on dense storage, one thread and no generated kernels.
CONFIGURATIONS = {
    "unoptimized": Configuration(_unoptimized, TOLERANCE, _REORDERING),
    "interpreted": Configuration(_interpreted),
    "compiled": Configuration(_compiled),
    "machine": Configuration(_on_machine),
    "sparse": Configuration(_sparse, TOLERANCE, _STORAGE),
    "threaded": Configuration(_threaded),
    "blocked": Configuration(_blocked, TOLERANCE, _STORAGE),
    "sequential": Configuration(_sequential, TOLERANCE, _REORDERING),
}
QUICK = ("unoptimized", "interpreted", "machine", "sparse", "threaded", "blocked", "sequential")


def same_value(a, b, tolerance):
    if isinstance(a, DMLList | tuple):
        return type(a) is type(b) and len(a) == len(b) and all(map(same_value, a, b, [tolerance] * len(a), strict=True))
    if isinstance(a, str) and isinstance(b, str) and tolerance and a != b:
        left, right = _DOUBLE.split(a), _DOUBLE.split(b)
        numbers = (tuple(map(float, parts[1::2])) for parts in (left, right))
        return left[::2] == right[::2] and same_value(*numbers, tolerance)
    if is_matrix(a) and is_matrix(b):
        a, b = dense(a), dense(b)
        if a.shape != b.shape or not a.dtype == b.dtype == np.float64:
            return False
    elif type(a) is not float or type(b) is not float:
        return type(a) is type(b) and a == b
    if np.all((a == b) | ((a != a) & (b != b))):
        return True
    return bool(tolerance) and np.allclose(a, b, tolerance, tolerance, equal_nan=True)


def difference(a, b, tolerance=TOLERANCE):
    """How two outcomes differ, if they do."""
    for error in (a.error, b.error):
        if isinstance(error, InternalError):
            return f"{error}"
    errors = [error and f"line {error.line}: {error.message}" for error in (a.error, b.error)]
    for left, right in [errors, (a.printed, b.printed), *zip(a.values, b.values, strict=False)]:
        if not same_value(left, right, tolerance):
            return f"{_shown(left)}\nagainst\n{_shown(right)}"
    return None


def _shown(value):
    return repr(list(value) if isinstance(value, DMLList) else dense(value) if is_matrix(value) else value)


def disagreement(sample, names=QUICK, tally=None):
    """The name of the first configuration that disagrees, and how; or None. `tally` counts what was compared."""
    tally = Counter() if tally is None else tally
    runner = Runner(sample)
    expected = runner.run()
    tally["ended in an error"] += expected.error is not None
    for name in names:
        run, tolerance, excuses = CONFIGURATIONS[name]
        if (outcome := run(runner)) is None:
            continue
        tally[name] += 1
        if found := difference(expected, outcome, tolerance):
            may_be_excused = "internal error" not in found and (tolerance or not difference(expected, outcome))
            if not (excuse := may_be_excused and excuse_for(sample, excuses, lambda a, b: not difference(a, b))):
                return name, found
            tally[f"{name}, excused by {excuse}"] += 1
    return None

"""Whether a program's results are open to the differences that the language allows between configurations.

These are judged from unoptimized runs alone, so a fault in what is being tested cannot excuse itself.
"""

import numpy as np
from differential.running import Runner

from pydml.builtins import operators, products
from pydml.builtins.registry import Pattern, _by_function
from pydml.execution.linking import Hooks

_NOISE = 1e-14


class _Watcher(Hooks):
    """Notes where a zero meets NaN or Inf, or has a sign that matters. Given `noise`, it also disturbs inexact sums."""

    def __init__(self, noise=None):
        self.seen = set()
        self._noise = noise

    def operation(self, function):
        if (record := _by_function.get(function)) is None or record.name == "stand_in":
            return function
        adds = function is products.matmul or record.pattern is Pattern.AGGREGATE
        adds |= record.name in ("sum", "mean", "trace", "cumsum", "+")

        def watched(*args, **keywords):
            result = function(*args, **keywords)
            numbers = [np.atleast_2d(arg) for arg in args if isinstance(arg, np.ndarray | float)]
            if len(args) == 2 and all(isinstance(arg, np.ndarray | float | int) for arg in args):
                self._look(function, *(np.atleast_2d(np.float64(arg)) for arg in args))
            if not (self._noise and adds and isinstance(result, np.ndarray | float)):
                return result
            if not any(_is_inexact(X).any() for X in [*numbers, np.atleast_2d(result)]):
                return result
            scale = max(np.abs(X[np.isfinite(X)]).max(initial=0) for X in numbers) if numbers else 0
            disturbed = result + (scale + np.abs(result)) * _NOISE * self._noise.uniform(-1, 1, np.shape(result))
            return float(disturbed) if isinstance(result, float) else disturbed

        return watched

    def _look(self, function, a, b):
        if function is products.matmul and ((a == 0) @ ~np.isfinite(b) | ~np.isfinite(a) @ (b == 0)).any():
            self.seen.add("zero times NaN in a product")
        scales = function in (operators.multiply, operators.divide)
        if scales and (np.isnan(function(a, b)) & ((a == 0) | (b == 0))).any():
            self.seen.add("zero times NaN")
        if function in (operators.divide, operators.integer_divide, operators.power):
            base = a if function is operators.power else b
            if ((base == 0) & np.signbit(base)).any():
                self.seen.add("the sign of a zero")


def _is_inexact(X):
    """Numbers of few binary digits add up to the same in any order."""
    digits = np.ascontiguousarray(X).view(np.int64) & 0xFFFFF
    return np.isfinite(X) & ((digits != 0) | (np.abs(X) > 2.0**40))


def excuse_for(sample, allowed, agree):
    """The first of the `allowed` excuses that applies. `agree` compares two outcomes."""
    watcher = _Watcher()
    plain = Runner(sample, False, watcher).run()
    if found := watcher.seen.intersection(allowed):
        return min(found)
    disturbed = (Runner(sample, False, _Watcher(np.random.default_rng(seed))).run() for seed in range(6))
    return "rounding" if "rounding" in allowed and not all(agree(plain, other) for other in disturbed) else None

"""Every builtin, given arguments of the wrong kind, size or value, gives a result or a DMLError."""

from random import Random

import numpy as np
import pytest
from robustness.mutation import ROUNDS, Crashes

import pydml
from pydml.builtins.registry import all_builtins
from pydml.frames.casts import to_frame
from pydml.runtime.lists import DMLList
from pydml.runtime.matrices import csr, sparse
from pydml.runtime.signatures import REQUIRED
from pydml.runtime.values import describe, kind_of

SQUARE = np.array([[4.0, 1.0], [1.0, 3.0]])
COLUMN = np.array([[2.0], [1.0]])
PLAIN = [
    1,
    2,
    2.0,
    0.5,
    True,
    False,
    SQUARE,
    COLUMN,
    COLUMN.T,
    "rows",
    "sum",
    "+",
    DMLList([1, 1, 1, 2]),
    to_frame(SQUARE),
]
ODD = [
    *[0, -1, 2**40, 2**63 - 1, -(2**63), -0.5, 1e300, np.nan, np.inf, -np.inf, "", "1 2", "%d", "é\0"],
    *[np.zeros(shape) for shape in [(0, 0), (0, 2), (2, 0), (1, 1), (2, 2), (2, 1)]],
    *[X * odd for X in (SQUARE, COLUMN) for odd in (np.nan, np.inf, -1.0, 1e15, 1e300)],
    *[np.ones((3, 2)), np.ones((1, 1)), sparse(SQUARE), csr((2, 2)), csr((0, 2))],
    *[DMLList(), DMLList([SQUARE, "a"], "xy"), DMLList([DMLList()]), DMLList([2, 2]), DMLList([-1, 0, 2**40, np.nan])],
    *[to_frame(np.zeros((0, 2))), to_frame("a")],
]


def argument(parameter, draws):
    values = ODD if draws.random() < 0.35 else PLAIN
    fitting = [value for value in values if kind_of(value) & parameter.kind]
    return draws.choice(fitting if fitting and draws.random() < 0.93 else values)


def arguments(signature, draws):
    chosen = [p for p in signature.parameters if p.default is REQUIRED or draws.random() < 0.4]
    positional = [argument(p, draws) for p in chosen if not p.by_name]
    if extra := signature.more_positional:
        positional += [argument(extra, draws) for _ in range(draws.randrange(4))]
    return positional, {p.name: argument(p, draws) for p in chosen if p.by_name}


def shown(value):
    return (
        value.tolist() if isinstance(value, np.ndarray) else list(value) if type(value) is DMLList else describe(value)
    )


@pytest.mark.parametrize("name", sorted({record.name for record in all_builtins().values()}))
def test_builtin(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crashes, draws = Crashes(), Random(name)
    for _ in range(40 * ROUNDS):
        positional, named = arguments(all_builtins()[name].signature, draws)
        with crashes.watching([name, *map(shown, positional), {key: shown(value) for key, value in named.items()}]):
            pydml.call(name, *positional, **named)
    crashes.check()

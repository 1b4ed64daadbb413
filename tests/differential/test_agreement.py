"""A seeded slice of the campaign, and checks that it can fail."""

from random import Random

import numpy as np
import pytest
from differential.agreement import QUICK, disagreement
from differential.programs import Sample, generate
from differential.running import Runner
from differential.shrinking import shrunk
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from pydml.builtins import operators, reorganize
from pydml.execution import fusion_source
from pydml.execution.fused_pass import _source_of
from pydml.execution.machine.instructions import MOVE
from pydml.optimize import machine_forms, rewrite


def assert_agrees(sample, names=QUICK):
    if found := disagreement(sample, names):
        smallest = shrunk(sample, lambda smaller: disagreement(smaller, [found[0]]))
        pytest.fail(f"optimized against {found[0]}:\n{smallest.script()}\n{disagreement(smallest, [found[0]])[1]}")


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],  # shrinking.py knows the lines of a program, and so cuts it down sooner
        suppress_health_check=list(HealthCheck),
    )


@seeded(500)
@given(st.randoms(use_true_random=True))
def test_small_programs(draws):
    assert_agrees(generate(draws))


@seeded(40)
@given(st.randoms(use_true_random=True))
def test_large_matrices(draws):
    assert_agrees(generate(draws, large=True), ["unoptimized", "sparse", "threaded"])


@pytest.mark.parametrize(("seed", "large"), [(0, False), (1, False), (7, False), (0, True), (3, True)])
def test_compiled_kernels(seed, large):
    assert_agrees(generate(Random(seed), large), ["compiled"])


def test_portable_programs_run_to_their_end():
    for seed in range(40):
        script = generate(Random(seed), portable=True).script()
        assert Runner(Sample((script,), {}, ())).run().error is None, script


def first_disagreement(names):
    samples = (generate(Random(seed)) for seed in range(300))
    return next(sample for sample in samples if disagreement(sample, names))


def test_a_wrong_rule_is_found_and_cut_down(monkeypatch):
    def commuted(node):
        return node.with_args(node.args[::-1]) if node.op is operators.subtract else None

    monkeypatch.setattr(rewrite, "SPECIALISATIONS", [commuted])
    sample = shrunk(first_disagreement(["unoptimized"]), lambda smaller: disagreement(smaller, ["unoptimized"]))
    assert " - " in sample.text
    assert len(sample.lines) <= 5


def test_a_wrong_instruction_is_found(monkeypatch):
    monkeypatch.setitem(machine_forms._FIXED, reorganize.transpose, machine_forms.Form(MOVE, (0,)))
    assert "t(" in first_disagreement(["machine"]).text


def test_a_wrong_kernel_is_found(monkeypatch):
    monkeypatch.setitem(fusion_source._IDENTITIES, "maximum", "99.0")
    sample = Sample(("u = rowMaxs(A + 1)",), {"A": np.eye(3)}, ("u",))
    _source_of.cache_clear()
    try:
        assert disagreement(sample)[0] == "interpreted"
    finally:
        _source_of.cache_clear()

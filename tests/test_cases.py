"""Every recorded case, with and without the optimizer."""

import os

import pytest
from conformance import CASES, check_case

from pydml.runtime.kernels import Policy

ALL = sorted(CASES.glob("*/*.dml"))


def name_of(case):
    return f"{case.parent.name}/{case.stem}"


every_case = pytest.mark.parametrize("case", ALL, ids=name_of)


@every_case
def test_optimized(case, tmp_path):
    check_case(case, tmp_path)


@every_case
def test_unoptimized(case, tmp_path):
    check_case(case, tmp_path, "-O0")


@pytest.mark.parametrize("case", ALL if os.environ.get("PYDML_ALL_COMPILED_CASES") else ALL[::60], ids=name_of)
def test_with_every_kernel_compiled(case, tmp_path, monkeypatch):
    monkeypatch.setattr(Policy, "eager", True)
    check_case(case, tmp_path)

"""Every recorded case, with and without the optimizer."""

import pytest
from conformance import CASES, check_case

every_case = pytest.mark.parametrize("case", sorted(CASES.glob("*/*.dml")), ids=lambda p: f"{p.parent.name}/{p.stem}")


@every_case
def test_optimized(case, tmp_path):
    check_case(case, tmp_path)


@every_case
def test_unoptimized(case, tmp_path):
    check_case(case, tmp_path, "-O0")

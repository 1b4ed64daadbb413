"""The recorded cases with tiny blocks forced. A seeded sample runs on Dask, or all with PYDML_ALL_BLOCKED_CASES=1."""

import os
import random
from contextlib import nullcontext

import pytest
from conformance import CASES, check_case

import pydml.distributed
from pydml.distributed import tiny_blocks

ALGORITHMS = ("lm", "lmCG", "l2svm", "multiLogReg", "kmeans", "pca")
ALL = sorted(
    [
        *(case for suite in ("language", "builtins", "programs") for case in CASES.glob(f"{suite}/*.dml")),
        *(case for name in ALGORITHMS for case in CASES.glob(f"library-*/{name}.dml")),
        *CASES.glob("nn/*dropout*.dml"),
    ]
)
EVERYTHING = bool(os.environ.get("PYDML_ALL_BLOCKED_CASES"))
QUICK = [case for case in ALL if case.parent.name in ("language", "builtins")]


def cases(chosen):
    return pytest.mark.parametrize("case", chosen, ids=lambda path: f"{path.parent.name}/{path.stem}")


def check_blocked(backend, case, tmp_path, monkeypatch, *options):
    monkeypatch.setattr(pydml.distributed, "connect", lambda *_: nullcontext(backend))
    check_case(case, tmp_path, "--cluster", "local", *options)


@cases(ALL)
def test_inline(case, tmp_path, monkeypatch):
    check_blocked(tiny_blocks(), case, tmp_path, monkeypatch)


@cases(ALL if EVERYTHING else random.Random(1).sample(QUICK, 40))
def test_inline_unoptimized(case, tmp_path, monkeypatch):
    check_blocked(tiny_blocks(), case, tmp_path, monkeypatch, "-O0")


@cases(ALL if EVERYTHING else random.Random(2).sample(QUICK, 12))
def test_on_dask(case, client, tmp_path, monkeypatch):
    check_blocked(tiny_blocks(client), case, tmp_path, monkeypatch)

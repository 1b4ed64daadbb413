"""Damaged input to each of our parsers gives a result or a DMLError, and nothing else."""

import re
import shutil
from random import Random

import numpy as np
import pytest
from conformance import CASES
from robustness.mutation import ROUNDS, Crashes, mutated_bytes, mutated_text

import pydml
from pydml.builtins.io import read
from pydml.codegen.compiler import compile_unit
from pydml.execution.units import Request
from pydml.program import Program

DATA = CASES / "io" / "data"


def scripts(*suites):
    return [case.read_text("utf-8", "replace") for suite in suites for case in sorted((CASES / suite).glob("*.dml"))]


def strings_like(pattern):
    literals = {text for script in scripts("frames") for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', script)}
    return sorted(text.replace('\\"', '"') for text in literals if re.match(pattern, text))


def mutants(originals, count):
    assert len(originals) > 10
    draws = Random(1)
    return (mutated_text(draws.choice(originals), draws, originals) for _ in range(count * ROUNDS))


def fuzz(attempt, inputs):
    crashes = Crashes()
    for given in inputs:
        with crashes.watching(given), np.errstate(all="ignore"):
            attempt(given)
    crashes.check()


def test_dml():
    """They are compiled and not run, since a damaged loop need not end."""

    def compile_text(text):
        program = Program(text=text)
        compile_unit(program.modules, Request(program.main), {}, optimized=True)

    originals = [re.sub(r"(?m)^#.*\n", "", text) for text in scripts("language", "optimizer", "errors")]
    fuzz(compile_text, mutants([text for text in originals if 0 < len(text) < 400], 400))


def table():
    pandas = pytest.importorskip("pandas")
    return pandas.DataFrame({"a": ["red oak", "7", None], "b": [1.5, 2.0, 9.0], "c": ["3", "12", "3"], "d": [1, 2, 2]})


def test_lambdas():
    F = table()
    lambdas = mutants(strings_like(r"[\w(), ]+->"), 1500)
    fuzz(lambda text: pydml.call("map", F[["c"]] if len(text) % 2 else F, text, len(text) % 5 // 4), lambdas)


def test_transform_specs():
    F = table()

    def round_trip(spec):
        if "algo" in spec:
            return pydml.call("tokenize", target=F[["d", "a"]], spec=spec, max_tokens=5)
        X, meta = pydml.call("transformencode", F, spec)
        pydml.call("transformapply", F, spec, meta)
        pydml.call("transformcolmap", meta, spec)
        return pydml.call("transformdecode", X, spec, meta)

    fuzz(round_trip, mutants(strings_like(r"\{.*:.*\}"), 1000))


def test_descriptions(tmp_path):
    shutil.copytree(DATA, tmp_path, dirs_exist_ok=True)
    originals = {path: path.read_text() for path in sorted(tmp_path.glob("*.mtd"))}
    draws = Random(1)

    def read_with(given):
        path, text = given
        (tmp_path / path).write_text(text)
        read(str(tmp_path / path).removesuffix(".mtd"))

    paths = draws.choices(list(originals), k=700 * ROUNDS)
    texts = [" ".join(text.split()) for text in originals.values()]
    fuzz(read_with, ((p.name, mutated_text(" ".join(originals[p].split()), draws, texts)) for p in paths))


@pytest.mark.parametrize("is_described", [True, False])
def test_binary_files(tmp_path, is_described):
    files = [path for path in sorted(DATA.glob("*.bin")) if path.is_file()]
    for path in files if is_described else ():
        shutil.copy(f"{path}.mtd", tmp_path)

    def read_damaged(given):
        name, seed = given
        (tmp_path / name).write_bytes(mutated_bytes((DATA / name).read_bytes(), Random(seed)))
        kind = "frame" if "frame" in name or "encoding" in name else "matrix"
        read(str(tmp_path / name), format="binary", data_type=kind)

    fuzz(read_damaged, ((path.name, seed) for path in files for seed in range(40 * ROUNDS)))

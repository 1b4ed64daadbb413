import math
import subprocess
import sys
import zlib
from decimal import Decimal

import numpy as np
import pytest

from pydml.builtins.random import plan_rand, rand, sample
from pydml.numerics.random import blocks, patterns, precise_maths
from pydml.numerics.random.blocks import generate_row_blocks
from pydml.runtime import kernels
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import Thresholds, dense, is_dense
from pydml.runtime.session import Session, active_session

# rows, cols, min, max, sparsity, pdf, seed and lambda, with the CRC-32 of the cells that SystemDS 3.4.0 gives.
# Normal values are rounded to single precision first, since Java's sine and cosine are not correctly rounded.
RECORDED_MATRICES = [
    ((1100, 1030, -1, 2, 1, "uniform", -5, 1), 0xA77645F2),
    ((4500, 1, 0, 1, 1, "uniform", 4611686018427387909, 1), 0xEE940BC4),
    ((2500, 7, 0, 1, 1, "normal", 3, 1), 0x2CD1ADD2),
    ((1100, 1048, 1, 1, 0.5, "uniform", 7, 1), 0x84658DD4),
    ((1100, 1003, -1, 3, 0.5, "uniform", 8, 1), 0x1F661C1E),
    ((1100, 1048, 1, 1, 0.39, "uniform", 7, 1), 0x8972B9F4),
    ((1100, 1003, -1, 3, 0.39, "uniform", 8, 1), 0xCA16FEA3),
    ((1100, 1048, 0, 1, 0.39, "normal", 9, 1), 0x7D315615),
    ((1100, 1003, -1, 3, 0.1, "uniform", 8, 1), 0x46E26DFA),
    ((1100, 1048, 1, 1, 0.001, "uniform", 7, 1), 0xDADAFF80),
    ((1100, 1003, -1, 3, 0.001, "uniform", 8, 1), 0xD87E092E),
    ((1100, 1003, -1, 3, 1e-06, "uniform", 8, 1), 0x5003920B),
    ((1003, 20, 0, 1, 1, "poisson", 5, 0.0005), 0x3DB666C5),
    ((1003, 20, 0, 1, 1, "poisson", 5, 0.5), 0x166A121D),
    ((30, 1020, 0, 1, 0.2, "poisson", 6, 0.5), 0xBC78867D),
    ((30, 1020, 0, 1, 0.2, "poisson", 6, 1), 0x02CAA176),
    ((30, 1020, 0, 1, 0.2, "poisson", 6, 39.9), 0xC72EA874),
    ((1003, 20, 0, 1, 1, "poisson", 5, 40), 0xE1A7BCBF),
    ((30, 1020, 0, 1, 0.2, "poisson", 6, 40), 0x7A40A990),
    ((1003, 20, 0, 1, 1, "poisson", 5, 45.5), 0xBA8D164C),
    ((1003, 20, 0, 1, 1, "poisson", 5, 1000), 0xB3F004EE),
    ((1003, 20, 0, 1, 1, "poisson", 5, 123456.7), 0x20EDF617),
    ((3000, 20, 0, 1, 0.1, "uniform", 1, 1), 0xBFA3C3DB),
    ((3000, 3, 0, 1, 0.1, "uniform", 1, 1), 0x20A74520),
    ((1003, 7, 2, 5, 1, "cb_uniform", 1, 1), 0xE9DBCF85),
    ((3, 1007, 0, 1, 1, "cb_normal", 1, 1), 0x81285ED3),
    ((100, 29, 1, 5, 0.3, "uniform", 8342437786441781908, 1), 0xEFA78E78),
    ((1, 2, 1, 5, 0.35, "uniform", -7217072883411460575, 1), 0xECBB4B55),
    ((10, 33, 1, 5, 0.3, "uniform", 4985290992352068127, 1), 0x02E5EFDB),
    ((2, 51, 1, 5, 0.25, "uniform", -5389457804033101259, 1), 0xA05C80A3),
    ((2, 16, 1, 5, 0.25, "uniform", 4672314605635015553, 1), 0xBE510760),
    ((3, 7, 1, 5, 0.2, "uniform", 5160355789841460069, 1), 0x2518E15F),
    ((10, 6, 1, 5, 0.25, "uniform", 8758899313920034951, 1), 0x49C46DD2),
    ((30, 25, 1, 5, 0.3, "uniform", 8063403168570224815, 1), 0xC63A5353),
    ((100, 17, 1, 5, 0.25, "uniform", 2966978109078948616, 1), 0xCCF22A19),
    ((100, 58, 1, 5, 0.35, "uniform", -4259510529416969727, 1), 0xB86BA602),
]
RECORDED_SAMPLES = [
    ((10, 4, False, 7), 0xBDEF9C2B),
    ((5000, 1500, False, 11), 0x555FB41F),
    ((2048, 2048, False, -3), 0x4921070F),
    ((1, 1, False, 1), 0xC7F813E9),
    ((300000, 5, False, 2), 0xE1B4C038),
    ((50, 3000, True, 13), 0x74AE099A),
    ((6917529027641081856, 3000, True, 1), 0x490E65AF),
    ((64, 100, True, 1), 0x9C41D936),
]


@pytest.fixture(autouse=True)
def repeatable_session():
    token = active_session.set(Session(seed=1, threads=2))
    yield
    active_session.reset(token)


def never_compile(monkeypatch):
    monkeypatch.setattr(kernels.NativeCode, "pays", lambda self, seconds: False)


@pytest.fixture(params=["compiled", "uncompiled"])
def either_way(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(kernels.Policy, "eager", True)
    else:
        never_compile(monkeypatch)


@pytest.mark.parametrize(("arguments", "checksum"), RECORDED_MATRICES)
def test_seeded_matrices_are_those_of_systemds(either_way, arguments, checksum):
    cells = dense(rand(*arguments))
    assert zlib.crc32(cells.astype(np.float32) if "normal" in arguments[5] else cells) == checksum


@pytest.mark.parametrize(("arguments", "checksum"), RECORDED_SAMPLES)
def test_seeded_samples_are_those_of_systemds(either_way, arguments, checksum):
    assert zlib.crc32(sample(*arguments)) == checksum


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-2, 3), (1, 1)])
@pytest.mark.parametrize("sparsity", [1, 0.9, 0.39, 0.05, 1e-20])
@pytest.mark.parametrize("shape", [(1, 1), (1000, 1), (16, 8), (8, 1000), (90, 91)])
def test_small_matrices_are_drawn_as_large_ones_are(shape, sparsity, low, high, monkeypatch):
    seeds = 0, -(2**63), 2**63 - 1, 77
    small = [rand(*shape, low, high, sparsity, seed=seed).tobytes() for seed in seeds]
    monkeypatch.setattr(blocks, "MOST_FIRST_DOUBLES", 0)
    assert small == [rand(*shape, low, high, sparsity, seed=seed).tobytes() for seed in seeds]


def test_normal_values_have_the_same_bits_compiled_or_not(monkeypatch):
    monkeypatch.setattr(kernels.Policy, "eager", True)
    compiled = rand(101, 1003, pdf="normal", seed=1)
    never_compile(monkeypatch)
    assert np.array_equal(rand(101, 1003, pdf="normal", seed=1), compiled)


def test_the_logarithm_is_correctly_rounded():
    x = np.concatenate([np.random.default_rng(1).random(1000), [2.0**-53, 0.5, 1 - 2.0**-53, 1.0]])
    assert precise_maths.log(x).tolist() == [float(Decimal(value).ln()) for value in x]


def test_sine_and_cosine_are_within_the_last_place():
    angles = np.linspace(0, math.tau, 10_007)[:-1] + 1e-4
    for ours, theirs in zip(precise_maths.sine_and_cosine(angles), (np.sin(angles), np.cos(angles)), strict=True):
        np.testing.assert_array_max_ulp(ours, theirs, 1)


@pytest.mark.parametrize("seed", [5, -1])
@pytest.mark.parametrize(
    ("pdf", "sparsity"), [("uniform", 1), ("uniform", 0.2), ("normal", 0.6), ("poisson", 0.01), ("cb_uniform", 1)]
)
def test_row_blocks_are_the_rows_of_the_whole(pdf, sparsity, seed):
    matrix = plan_rand(3010, 120, 0.0, 1.0, sparsity, pdf, seed, 2.0)
    parts = [dense(generate_row_blocks(matrix, start, stop)) for start, stop in [(0, 1), (1, 3), (3, 9)]]
    assert np.array_equal(np.vstack(parts), dense(matrix.generate()))


def test_a_narrow_sparse_matrix_has_the_cells_of_a_dense_one(monkeypatch):
    X = rand(50_500, 300, sparsity=0.03, seed=3)
    X.check_format()
    monkeypatch.setattr(Thresholds, "density", 0)
    assert np.array_equal(X.toarray(), rand(50_500, 300, sparsity=0.03, seed=3))


def test_a_large_sparse_matrix_is_canonical_csr():
    X = rand(20_500, 2500, sparsity=0.01, seed=3)
    assert not is_dense(X)
    assert X.indices.dtype == np.int32
    stored = X.tocoo()
    assert (np.diff(stored.row.astype(np.int64) * 2500 + stored.col) > 0).all()
    assert np.array_equal(X[:2000].toarray(), dense(rand(2000, 2500, sparsity=0.01, seed=3)))
    assert X.nnz == pytest.approx(512_500, rel=0.01)


@np.errstate(over="ignore")
def test_gaps_that_outgrow_their_room_are_drawn_again():
    seeds = np.full(4000, 6)  # one seed over and over, so that its luck adds up
    once, _ = patterns.by_gaps(seeds[:1], 10, 0.1)
    places, counts = patterns.by_gaps(seeds, 10, 0.1)
    assert len(once) > 1
    assert np.array_equal(places, np.tile(once, 4000))
    assert (counts == len(once)).all()


def test_a_tiny_last_block_leaves_the_others_as_they_are():
    assert np.array_equal(rand(1001, 2, sparsity=0.45, seed=1)[:1000], rand(1000, 2, sparsity=0.45, seed=1))


@pytest.mark.parametrize("rows", [100, 2000])
@pytest.mark.parametrize(
    ("options", "mean", "variance"),
    [
        ({"min": 2, "max": 8}, 5, 3),
        ({"min": 1, "max": 1, "sparsity": 0.2}, 0.2, 0.16),
        ({"pdf": "normal"}, 0, 1),
        ({"pdf": "cb_normal", "sparsity": 0.5}, 0, 0.5),
        ({"pdf": "poisson", "lambda_": 3}, 3, 3),
    ],
)
def test_unseeded_matrices_are_new_and_rightly_distributed(rows, options, mean, variance):
    X = rand(rows, 100, **options)
    assert X.mean() == pytest.approx(mean, abs=0.06)
    assert X.var() == pytest.approx(variance, rel=0.06)
    assert not np.array_equal(X, rand(rows, 100, **options))


def test_unseeded_blocks_have_zeros_of_their_own():
    blocks = rand(20_000, 2, sparsity=0.5, pdf="normal").reshape(20, -1) != 0
    assert len(np.unique(blocks, axis=0)) == 20


def test_a_seeded_session_repeats_unseeded_draws():
    first = rand(2, 2), rand(300, 300), sample(100, 5)
    active_session.set(Session(seed=1, threads=1))
    assert all(map(np.array_equal, first, (rand(2, 2), rand(300, 300), sample(100, 5)), strict=True))


def test_extreme_arguments():
    assert rand(0, 3, seed=1).shape == (0, 3)
    assert rand(3, 0).shape == (3, 0)
    assert not rand(5, 5, sparsity=0, pdf="normal").any()
    assert not rand(5, 5, sparsity=1e-300, seed=1).any()
    assert np.isnan(rand(2, 2, math.nan, math.nan, seed=1)).all()
    assert set(rand(9, 9, math.inf, math.inf, 0.5, seed=1).flat) == {0, math.inf}
    assert rand(1, 1, pdf="poisson", lambda_=1e12, seed=-7)[0, 0] == pytest.approx(1e12, rel=1e-4)
    assert sample(0, 0).shape == (0, 1)
    assert np.array_equal(sample(10**12, 3, 4), sample(10**12, 3, False, 4))


def test_unseeded_samples():
    assert sorted(sample(50, 50).flat) == list(range(1, 51))
    assert set(sample(3, 200, True).flat) == {1, 2, 3}
    assert not np.array_equal(sample(1000, 20, -1), sample(1000, 20, False, -1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rand(-1, 2), "-1 rows"),
        (lambda: rand(2**31, 1, sparsity=0), "most rows or columns"),
        (lambda: rand(10**9, 10**9), "GB"),
        (lambda: rand(10**9, 10**9, sparsity=1e-18), "GB"),
        (lambda: rand(sparsity=25.0), "not 25.0"),
        (lambda: rand(sparsity=math.nan), "not NaN"),
        (lambda: rand(pdf="norml"), "did you mean normal"),
        (lambda: rand(pdf="poisson", lambda_=0.0), "above 0"),
        (lambda: sample(3, 4), "4 different numbers from a population of 3"),
        (lambda: sample(3, -1), "negative"),
        (lambda: sample(0, 1, True), "there are none"),
        (lambda: sample(3, 10**15, True), "GB"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(DMLError, match=message):
        call()


def test_small_work_compiles_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PYDML_CACHE_DIR", str(tmp_path))
    program = """
import sys
from pydml.builtins.random import rand, sample
rand(300, 300, seed=1), rand(300, 300, pdf="normal", sparsity=0.2, seed=1), sample(10_000, 100, 1)
for seed in range(3000):
    rand(3, 4, seed=seed)
assert "numba" not in sys.modules and "scipy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)

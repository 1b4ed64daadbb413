import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from pydml.builtins import distinct, distributions, grouping, quantiles, statistics
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense

LAYOUTS = [np.asarray, np.asfortranarray, csr_array]


@pytest.mark.parametrize("stored", LAYOUTS)
@pytest.mark.parametrize("shape", [(4, 3), (70001, 2), (2, 70001), (300, 1500)])
def test_variances(shape, stored):
    random = np.random.default_rng(1)
    A = (1e4 + random.random(shape)) * (random.random(shape) < 0.9)
    X = stored(A)
    assert_allclose(statistics.var(X), A.var(ddof=1), 1e-11)
    assert_allclose(statistics.col_vars(X), A.var(0, ddof=1, keepdims=True), 1e-9, 1e-12)
    assert_allclose(statistics.row_vars(X), A.var(1, ddof=1, keepdims=True), 1e-9, 1e-12)
    constant = stored(np.full(shape, 0.1))
    assert statistics.var(constant) == statistics.col_sds(constant).max() == statistics.row_sds(constant).max() == 0


def test_covariance_of_long_vectors():
    x, y = np.random.default_rng(2).random((2, 200001, 1)).cumsum(1)
    assert_allclose(statistics.cov(x, y), np.cov(x.T, y.T)[0, 1], 1e-12)


def test_weights_count_as_repetitions():
    random = np.random.default_rng(3)
    for count in range(2, 12):
        x, w = random.integers(-3, 4, (count, 1)) + 0.0, random.integers(0, 4, (count, 1)) + 0.0
        w[0] = 2
        repeated, p = x.repeat(w[:, 0].astype(int), 0), np.linspace(0, 1, 5)[:, None]
        assert quantiles.median(x, w) == quantiles.median(repeated) == np.median(repeated)
        assert_allclose(quantiles.quantile(x, w, p), np.quantile(repeated, p, method="inverted_cdf"))
        quartered = np.sort(repeated.repeat(4))[len(repeated) : 3 * len(repeated)].mean()
        assert_allclose([quantiles.inter_quartile_mean(x, w), quantiles.inter_quartile_mean(repeated)], quartered)
        assert_allclose(statistics.moment(x, w, 3), ((repeated - repeated.mean()) ** 3).mean(), atol=1e-12)
        assert_allclose(statistics.cov(x, x, w), repeated.var(ddof=1))


@pytest.mark.parametrize("stored", LAYOUTS)
def test_groups_and_distinct_values(stored):
    random = np.random.default_rng(4)
    A, groups = random.integers(-2, 3, (60, 4)) + 0.0, random.integers(1, 5, (60, 1)) + 0.0
    X = stored(A)
    functions = {"sum": np.sum, "mean": np.mean, "min": np.min, "variance": lambda X, axis: X.var(axis, ddof=1)}
    for name, function in functions.items():
        expected = [function(A[groups[:, 0] == group], 0) for group in (1, 2, 3)]
        assert_allclose(dense(grouping.aggregate(X, groups, name, ngroups=3)), expected)
    assert distinct.row_count_distinct(X)[:, 0].tolist() == [len(set(row)) for row in A]
    assert distinct.col_count_distinct(X)[0].tolist() == [len(set(column)) for column in A.T]
    assert distinct.unique(X).tolist() == distinct.unique(A).tolist()
    assert distinct.count_distinct(stored(np.array([[np.nan, 0, -0.0, np.nan, 1]]))) == 3


@pytest.mark.parametrize(
    ("dist", "parameters"),
    [("normal", {"sd": 2.0}), ("exp", {}), ("chisq", {"df": 2.5}), ("f", {"df1": 3.0, "df2": 4.0}), ("t", {"df": 5.0})],
)
def test_distributions_invert(dist, parameters):
    p = np.array([[0, 0.01, 0.5, 0.9, 1]])
    with np.errstate(all="ignore"):
        points = distributions.icdf(p, dist, False, **parameters)
    assert_allclose(distributions.cdf(points, dist, False, **parameters), p, atol=1e-9)
    assert_allclose(distributions.icdf(0.9, dist, False, **parameters), points[0, 3])
    with pytest.raises(DMLError, match="from 0 to 1"):
        distributions.icdf(1.5, dist, **parameters)

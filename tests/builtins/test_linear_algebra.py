import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from pydml.builtins import decompositions, fourier, linear_algebra
from pydml.builtins.einsum import einsum
from pydml.numerics.factorizations.elimination import eliminate
from pydml.runtime.errors import DMLError
from pydml.runtime.kernels import Kernel
from pydml.runtime.matrices import dense


@pytest.mark.parametrize("size", [1, 6, 120])
def test_decompositions_multiply_back(size):
    A = np.random.default_rng(1).normal(size=(size, size))
    P, L, U = decompositions.lu(A)
    assert_allclose(P @ A, L @ U, atol=1e-11)
    assert_allclose(linear_algebra.det(A), np.linalg.det(A), 1e-10)
    H, R = decompositions.qr(A)
    for normal in H.T[::-1]:
        R = R - 2 * np.outer(normal, normal @ R) / (normal @ normal)
    assert_allclose(R, A, atol=1e-11)
    root = decompositions.matrix_square_root(A @ A.T)
    assert_allclose(root @ root, A @ A.T, atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (9, 9), (40, 40), (30, 2), (3, 12)])
def test_factorizations_give_the_same_bits_compiled_or_not(shape, monkeypatch):
    random = np.random.default_rng(4)
    # Few different values make ties and dependent columns, where signs and swaps hang on rounding.
    matrices = [random.integers(-1, 2, shape) / 3 for _ in range(10)]

    def results(compiled):
        monkeypatch.setattr(Kernel, "pays", lambda *_: compiled)
        for A in matrices:
            packed, swaps, is_singular = eliminate(A[: min(shape), : min(shape)])
            yield swaps, is_singular, packed.tobytes()
            yield [part.tobytes() for part in (*decompositions.svd(A), *decompositions.eigen(A.T @ A))]

    assert list(results(False)) == list(results(True))


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (5, 2), (2, 5)])
def test_qr_and_svd_of_any_shape(shape):
    A = np.random.default_rng(5).normal(size=shape)
    H, R = decompositions.qr(A)
    assert H.shape == R.shape == shape
    assert not np.triu(H, 1).any() and not np.tril(R, -1).any()
    assert_allclose(R.T @ R, A.T @ A)
    U, S, V = decompositions.svd(A)
    assert_allclose(U @ S @ V.T, A)


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_the_signs_of_eigenvectors_do_not_depend_on_the_scale(scale):
    A = np.cov(np.random.default_rng(6).normal(size=(6, 20)))
    assert_allclose(decompositions.eigen(A * scale)[1], decompositions.eigen(A)[1])


def test_least_squares():
    A, B = np.random.default_rng(2).normal(size=(2, 30, 4))
    assert_allclose(linear_algebra.solve(A, B), np.linalg.lstsq(A, B, rcond=None)[0])
    with pytest.raises(DMLError, match="singular"):
        linear_algebra.solve(A[:, [0, 1, 0]], B)


def test_singularity_is_told_from_bad_scaling():
    A = np.arange(1.0, 10).reshape(3, 3) / 10
    assert linear_algebra.det(A) == 0
    with pytest.raises(DMLError, match="singular"):
        linear_algebra.inv(A)
    assert_allclose(linear_algebra.inv(np.diag([1e20, 1e-20])), np.diag([1e-20, 1e20]))


@pytest.mark.parametrize(
    "equation",
    ["ij,jk->ki", "ij,ij->", "ii->i", "ij->ji", "ij,j->i", "ij,ik,kj->ij", "ij,jk->k", "ij,jk,kl->il", "ii,jk->ki"],
)
@pytest.mark.parametrize("stored", [np.asarray, csr_array])
def test_einsum(equation, stored):
    random = np.random.default_rng(3)
    arrays = [random.integers(-1, 2, [5] * len(indexes)) + 0.0 for indexes in equation.split("->")[0].split(",")]
    result = einsum(equation, *(stored(A.reshape(5, -1)) for A in arrays))
    assert_allclose(np.squeeze(result if isinstance(result, float) else dense(result)), np.einsum(equation, *arrays))


def test_stft_pads_its_last_window():
    re, im = fourier.stft(np.arange(1.0, 8).reshape(1, 7), 4, 2)
    assert_allclose((re + 1j * im).reshape(3, 4), np.fft.fft([[1, 2, 3, 4], [3, 4, 5, 6], [5, 6, 7, 0]]))

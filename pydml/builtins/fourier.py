"""Discrete Fourier transforms of any length. Each takes and gives a real and an imaginary part."""

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.runtime import memory
from pydml.runtime.casts import conform
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import INT, MATRIX, Matrix, describe


def _signal(re: Matrix, im: Matrix | None) -> np.ndarray:
    if im is not None and im.shape != re.shape:
        raise DMLError(f"the real and imaginary parts must have one shape, not be {describe(re)} and {describe(im)}")
    memory.require_room(re.shape[0], re.shape[1], 32.0 * re.shape[0] * re.shape[1])
    signal = dense(re).astype(complex, order="C")
    if im is not None:
        signal.imag = dense(im)
    return signal


def _transform_rows(signal: np.ndarray, inverse: bool) -> np.ndarray:
    transform = np.fft.ifft if inverse else np.fft.fft
    if signal.size:
        run_ranges(
            lambda start, stop: transform(signal[start:stop], out=signal[start:stop]), len(signal), signal.size * 1e-8
        )
    return signal


def _parts(spectrum: np.ndarray) -> tuple[Matrix, Matrix]:
    return spectrum.real + 0.0, spectrum.imag + 0.0


@builtin("fft", effect=Effect.NONE, fresh=True)
def fft(re: Matrix, im: Matrix | None = None, /) -> tuple[Matrix, Matrix]:
    """The two-dimensional Fourier transform."""
    return _parts(_transform_rows(_transform_rows(_signal(re, im), False).T, False).T)


@builtin("ifft", effect=Effect.NONE, fresh=True)
def ifft(re: Matrix, im: Matrix | None = None, /) -> tuple[Matrix, Matrix]:
    """The inverse of fft."""
    return _parts(_transform_rows(_transform_rows(_signal(re, im), True).T, True).T)


@builtin("fft_linearized", effect=Effect.NONE, fresh=True)
def fft_linearized(re: Matrix, im: Matrix | None = None, /) -> tuple[Matrix, Matrix]:
    """The Fourier transform of each row."""
    return _parts(_transform_rows(_signal(re, im), False))


@builtin("ifft_linearized", effect=Effect.NONE, fresh=True)
def ifft_linearized(re: Matrix, im: Matrix | None = None, /) -> tuple[Matrix, Matrix]:
    """The inverse of fft_linearized."""
    return _parts(_transform_rows(_signal(re, im), True))


@builtin("stft", effect=Effect.NONE, fresh=True)
def stft(re: Matrix, second: Matrix | int, third: int, fourth: int | None = None, /) -> tuple[Matrix, Matrix]:
    """The transforms of overlapping windows of each row, side by side: stft(re, window, overlap) or with `im` second.

    The last window is filled up with zeros.
    """
    if fourth is None:
        signal, window, overlap = _signal(re, None), conform(second, INT, "the window of stft()"), third
    else:
        signal, window, overlap = _signal(re, conform(second, MATRIX, "the imaginary part of stft()")), third, fourth
    if not 0 <= overlap < window:
        raise DMLError(f"the overlap of stft must be from 0 to less than the window of {window}, not {overlap}")
    (rows, cols), step = signal.shape, window - overlap
    frames = max(1, -((overlap - cols) // step))
    memory.require_room(rows, frames * window, 48.0 * max(1, rows) * frames * window)
    padded = np.pad(signal, ((0, 0), (0, frames * step + overlap - cols)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, window, 1)[:, ::step].copy()
    return _parts(_transform_rows(windows.reshape(-1, window), False).reshape(rows, frames * window))

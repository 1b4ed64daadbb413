"""ema: a series as its exponential smoothing, which carries on through missing values."""

import math

import numpy as np

from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.values import Dense

MODES = ("single", "double", "triple")


def _single(series: list[float], alpha: float) -> list[float]:
    smoothed = series[:1]
    for value in series[1:]:
        last = smoothed[-1]
        smoothed.append(alpha * (last if math.isnan(value) else value) + (1 - alpha) * last)
    return smoothed


def _double(series: list[float], alpha: float, beta: float) -> list[float]:
    """Holt's method: a level and a trend."""
    level, trend = series[1], series[1] - series[0]
    smoothed = [series[0], level + trend]
    for value in series[2:]:
        last, level = level, alpha * (smoothed[-1] if math.isnan(value) else value) + (1 - alpha) * (level + trend)
        trend = beta * (level - last) + (1 - beta) * trend
        smoothed.append(level + trend)
    return smoothed


def _decompose(start: Dense, period: int) -> tuple[float, float, list[float]]:
    """The level, the trend and the seasonal offsets of two periods, from their centred moving average."""
    weights = np.full(period, 1 / period) if period % 2 else np.convolve(np.full(period, 1 / period), [0.5, 0.5])
    average = np.convolve(start, weights, "valid")
    season = np.roll(start[period // 2 :][:period] - average[:period], period // 2)
    times = np.arange(1.0, len(average) + 1)
    trend = float((times - times.mean()) @ (average - average.mean()) / ((times - times.mean()) ** 2).sum())
    return float(average.mean() - trend * times.mean()), trend, (season - season.mean()).tolist()


def _triple(series: list[float], period: int, alpha: float, beta: float, gamma: float) -> list[float]:
    """Holt and Winters's additive method: a level, a trend and a season."""
    level, trend, season = _decompose(np.array(series[: 2 * period]), period)
    smoothed = [*series[:period], level + trend + season[0]]
    for at, value in enumerate(series[period:-1]):
        value = smoothed[-1] if math.isnan(value) else value
        last, level = level, alpha * (value - season[at]) + (1 - alpha) * (level + trend)
        trend = beta * (level - last) + (1 - beta) * trend
        season.append(gamma * (value - level) + (1 - gamma) * season[at])
        smoothed.append(level + trend + season[at + 1])
    return smoothed


def smooth(series: Dense, tries: int, mode: str, period: int, rates: list[float]) -> Dense:
    """`rates` are alpha, beta and gamma. For those that are NaN, the best fit of `tries` fixed draws is taken."""
    if mode not in MODES:
        raise DMLError(f"mode must be single, double or triple, not {mode!r}", hint=did_you_mean(mode, MODES))
    if tries < 1 or (mode == "triple" and period < 1):
        raise DMLError(f"search_iterations and freq must be at least 1, not {tries} and {period}")
    needed = {"single": 0, "double": 2, "triple": 2 * period}[mode]
    if len(series) < needed:
        raise DMLError(f"{mode} smoothing needs at least {needed} rows, not {len(series)}")
    values, rates = series.tolist(), rates[: MODES.index(mode) + 1]
    draws = np.random.default_rng(0)

    def attempt() -> Dense:
        chosen = [draws.random() if math.isnan(rate) else rate for rate in rates]
        if mode == "triple":
            return np.array(_triple(values, period, *chosen))
        return np.array(_single(values, *chosen) if mode == "single" else _double(values, *chosen))

    attempts = (attempt() for _ in range(tries if any(map(math.isnan, rates)) else 1))
    return min(attempts, key=lambda fit: float(np.nansum((fit - series) ** 2)))

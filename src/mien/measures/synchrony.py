"""Windowed, lagged cross-correlation as rMEA's `MEAccf` defines it, and its chance level.

Kleinbub and Ramseyer (2021). Lengths are in samples, and NaN is a missing sample.
"""

from typing import NamedTuple

import numpy as np

from mien.kernels import kernel

MOST_Z = 10.0
# rMEA asks for half of each series. Two halves may hardly meet, so this share must have both.
_LEAST_PAIRED = 0.2
# A series is shuffled in segments of a window's length, but in no fewer than this many.
_FEWEST_SEGMENTS = 4
# The shuffles of a short series resemble each other. They count as one for this many samples.
_SAMPLES_PER_SHUFFLE = 4
# Long recordings get fewer shuffles, down to the first number, to keep to this many windows in all.
_FEWEST_SHUFFLES, _MOST_SHUFFLES, _MOST_SHUFFLED_WINDOWS = 39, 199, 4000


class Windows(NamedTuple):
    length: int
    lag: int
    """The largest, in either direction."""
    step: int


class Synchrony(NamedTuple):
    value: float
    """rMEA's `grandAver`."""
    chance: float
    p_value: float
    lead: float
    """The mean over all lags at which the first leads, minus that over those of the second."""
    lead_p_value: float
    """The share of shuffles with so large a lead, for either series."""
    lag: float
    """Where the mean correlation peaks. Positive when the first series leads."""
    lag_p_value: float
    """The share of shuffles with so high a peak, at any lag."""
    by_window: np.ndarray


def cross_correlation(first: np.ndarray, second: np.ndarray, windows: Windows) -> np.ndarray:
    """Fisher's z for each window and each lag, from −`lag` to `lag`."""
    return _both_ways(first, second, windows)[0]


def _both_ways(
    first: np.ndarray, second: np.ndarray, windows: Windows
) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's z without the cells of two identical series, as in rMEA, and with them."""
    first, second = (np.asarray(own, float) for own in (first, second))
    known = np.isfinite(first).astype(float), np.isfinite(second).astype(float)
    r, identical = _correlations(np.nan_to_num(first), np.nan_to_num(second), *known, *windows)
    z = np.arctanh(r.clip(-np.tanh(MOST_Z), np.tanh(MOST_Z)))
    return np.where(identical, np.nan, z), z


def grand_average(first: np.ndarray, second: np.ndarray, windows: Windows) -> float:
    return float(_mean(abs(cross_correlation(first, second, windows))))


def synchrony(first: np.ndarray, second: np.ndarray, windows: Windows) -> Synchrony | None:
    """None if no window has enough of both series, with some change in each."""
    z, with_identical = _both_ways(first, second, windows)
    if np.isnan(z).all():
        return None
    value, by_lag = float(_mean(abs(z))), _mean(with_identical, axis=0)
    random = np.random.default_rng(0)
    count = np.clip(_MOST_SHUFFLED_WINDOWS // len(z), _FEWEST_SHUFFLES, _MOST_SHUFFLES)
    values, peaks, leads = np.empty((3, count))
    for number in range(count):
        own = cross_correlation(first, shuffled(second, windows.length, random), windows)
        values[number], peaks[number] = _mean(abs(own)), np.fmax.reduce(_mean(own, axis=0))
        leads[number] = _lead(own)
    most_distinct = len(first) / _SAMPLES_PER_SHUFFLE
    return Synchrony(
        value,
        float(_mean(values)),
        _p_value(value, values, most_distinct),
        _lead(z),
        _p_value(abs(_lead(z)), abs(leads), most_distinct),
        _peak(by_lag) - windows.lag,
        _p_value(np.nanmax(by_lag), peaks),
        _mean(abs(z), axis=1),
    )


def _lead(z: np.ndarray) -> float:
    lag = z.shape[1] // 2
    return float(_mean(abs(z[:, lag + 1 :])) - _mean(abs(z[:, :lag])))


def shuffled(series: np.ndarray, length: int, random: np.random.Generator) -> np.ndarray:
    """The known samples in segments of about `length`, in another order and backwards.

    Backwards, no segment of a short series can land within a lag of where it really was.
    Missing samples keep their places, so that chance is judged on as much data as the real value.
    """
    known = np.flatnonzero(np.isfinite(series))
    turned = np.roll(series[known[::-1]], random.integers(len(known)))
    segments = np.array_split(turned, max(len(known) // length, _FEWEST_SEGMENTS))
    mixed = series.copy()
    mixed[known] = np.concatenate([segments[n] for n in random.permutation(len(segments))])
    return mixed


def _p_value(real: float, shuffles: np.ndarray, most_distinct: float = np.inf) -> float:
    known = max(int(np.isfinite(shuffles).sum()), 1)
    count = min(known, most_distinct)
    return float((1 + count * (shuffles >= real).sum() / known) / (1 + count))


def _peak(values: np.ndarray) -> float:
    """The position of the highest value, refined by a parabola through its neighbours."""
    at = int(np.nanargmax(values))
    if 0 < at < len(values) - 1:
        before, top, after = values[at - 1 : at + 2]
        if (curvature := before - 2 * top + after) < 0:
            return float(at + (before - after) / (2 * curvature))
    return float(at)


def _mean(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """The mean of the known values, and NaN with no warning where there are none."""
    counts = np.isfinite(values).sum(axis)
    return np.nansum(values, axis) / np.where(counts, counts, np.nan)


@kernel
def _correlations(
    first: np.ndarray,
    second: np.ndarray,
    first_known: np.ndarray,
    second_known: np.ndarray,
    length: int,
    lag: int,
    step: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's r over the samples that both have, and whether those are identical.

    Unknown samples are 0, and weigh 0.
    """
    reach = length + lag
    r = np.full((max((len(first) - reach) // step + 1, 0), 2 * lag + 1), np.nan)
    identical = np.zeros(r.shape, np.bool_)
    for window in range(len(r)):
        start = window * step
        seen = min(
            first_known[start : start + reach].sum(), second_known[start : start + reach].sum()
        )
        for shift in range(-lag, lag + 1 if 2 * seen >= reach else -lag):
            i, j = start + max(-shift, 0), start + max(shift, 0)
            x, has_x = first[i : i + length], first_known[i : i + length]
            y, has_y = second[j : j + length], second_known[j : j + length]
            n = sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
            for k in range(length):
                a, b = x[k] * has_y[k], y[k] * has_x[k]
                n += has_x[k] * has_y[k]
                sum_x, sum_y = sum_x + a, sum_y + b
                sum_xx, sum_yy, sum_xy = sum_xx + a * a, sum_yy + b * b, sum_xy + a * b
            var_x, var_y = n * sum_xx - sum_x**2, n * sum_yy - sum_y**2
            varies = var_x > 1e-10 * n * sum_xx and var_y > 1e-10 * n * sum_yy
            identical[window, shift + lag] = sum_xx - 2 * sum_xy + sum_yy <= 1e-12 * sum_xx
            if varies and n >= _LEAST_PAIRED * length:
                r[window, shift + lag] = (n * sum_xy - sum_x * sum_y) / np.sqrt(var_x * var_y)
    return r, identical

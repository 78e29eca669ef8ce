"""Operations on a measurement over time. Frames may be unevenly spaced, so widths are seconds."""

from typing import Literal, NamedTuple

import numpy as np

LONGEST_BRIDGED_S = 0.25  # an event survives this long without a view of the face
_SLOWEST_STEP_S = 1.1

Side = Literal["left", "right"]


class Episode(NamedTuple):
    """An event as a detector finds it, by position in the frames that it was given."""

    onset: int
    apex: int
    offset: int
    intensity: float
    confidence: float
    side: Side | None = None


def window_mean(
    times_s: np.ndarray, values: np.ndarray, before_s: float, after_s: float
) -> np.ndarray:
    """For each frame, the mean of the frames from `before_s` earlier to `after_s` later."""
    totals = np.concatenate([np.zeros_like(values[:1]), values]).cumsum(0, np.float64)
    first = times_s.searchsorted(times_s - before_s)
    stop = times_s.searchsorted(times_s + after_s, "right")
    return ((totals[stop] - totals[first]).T / (stop - first)).T


def above(times_s: np.ndarray, values: np.ndarray, level: float) -> np.ndarray:
    """(n, 2) times from and until which the values, joined by straight lines, exceed a level."""
    edges = np.flatnonzero(np.diff(values > level, prepend=False, append=False))
    before, after = np.maximum(edges - 1, 0), np.minimum(edges, len(values) - 1)
    rises = np.where(before < after, values[after] - values[before], np.inf)
    shares = (level - values[before]) / rises
    return np.reshape(times_s[before] + shares * (times_s[after] - times_s[before]), (-1, 2))


def evenly(count: int, most: int) -> np.ndarray:
    """Up to `most` positions, evenly spread over `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(values / 2)


def unbroken(
    times_s: np.ndarray, seen: np.ndarray, tracks: np.ndarray | None = None
) -> list[np.ndarray]:
    """The positions of the `seen` frames, in runs that end where the view was lost.

    They also end with their track, as every track does at a cut.
    """
    rows = np.flatnonzero(seen)
    if not len(rows):
        return []
    pauses_s = np.diff(times_s[rows])
    lost = pauses_s > LONGEST_BRIDGED_S
    if lost.any():  # in a slow video, a missing frame is no loss
        lost &= pauses_s > min(2.5 * float(np.median(np.diff(times_s))), _SLOWEST_STEP_S)
    if tracks is not None:
        lost |= np.diff(tracks[rows]) != 0
    return np.split(rows, np.flatnonzero(lost) + 1)

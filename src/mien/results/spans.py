"""Sets of time, as sorted lists of half-open (start_s, end_s) intervals."""

from bisect import bisect_right
from collections.abc import Iterable
from math import inf

Interval = tuple[float, float]

# Times are stored to the microsecond, so anything shorter is rounding.
SLIVER_S = 2e-6


def union(intervals: Iterable[Interval]) -> list[Interval]:
    """Sort any intervals, join those that touch, and drop the empty ones."""
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1] + SLIVER_S:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        elif end - start > SLIVER_S:
            joined.append((start, end))
    return joined


def intersect(first: Iterable[Interval], second: Iterable[Interval]) -> list[Interval]:
    a, b = union(first), union(second)
    common, i, j = [], 0, 0
    while i < len(a) and j < len(b):
        common.append((max(a[i][0], b[j][0]), min(a[i][1], b[j][1])))
        if a[i][1] < b[j][1]:
            i += 1
        else:
            j += 1
    return [(start, end) for start, end in common if end - start > SLIVER_S]


def subtract(first: Iterable[Interval], second: Iterable[Interval]) -> list[Interval]:
    edges = [-inf, *(edge for interval in union(second) for edge in interval), inf]
    return intersect(first, zip(edges[::2], edges[1::2], strict=True))


def total_s(intervals: Iterable[Interval]) -> float:
    return float(sum(end - start for start, end in union(intervals)))


def holding(intervals: list[Interval], time_s: float) -> int | None:
    """Which of the sorted, disjoint `intervals` holds `time_s`, if any."""
    index = bisect_right(intervals, (time_s + SLIVER_S, inf)) - 1
    return index if index >= 0 and time_s < intervals[index][1] - SLIVER_S else None

"""Which frames were decoded, and the time that each stands for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mien.results import spans
from mien.results.events import Event, Span
from mien.results.spans import Interval


def nearest(times_s: np.ndarray, time_s: float) -> int:
    """The position of the one of the rising `times_s` that is nearest to `time_s`."""
    after = min(int(times_s.searchsorted(time_s)), len(times_s) - 1)
    before = max(after - 1, 0)
    return before if time_s - times_s[before] < times_s[after] - time_s else after


@dataclass(frozen=True)
class Timeline:
    """Rising frame numbers. Each frame stands for the time from `times_s` until `ends_s`."""

    frames: np.ndarray
    times_s: np.ndarray
    ends_s: np.ndarray

    @classmethod
    def of(
        cls, frames: np.ndarray, times_s: np.ndarray, fps: float, lost: Iterable[Span] = ()
    ) -> Self:
        """A frame lasts until the next one, or until time is `lost`."""
        ends_s = np.append(times_s[1:], times_s[-1] + 1 / fps)
        for span in lost:
            before = np.searchsorted(times_s, span.start_s - spans.SLIVER_S) - 1
            if before >= 0:
                ends_s[before] = min(ends_s[before], span.start_s)
        return cls(frames, times_s, ends_s)

    @cached_property
    def decoded(self) -> list[Interval]:
        """All the time that frames stand for."""
        return self.covered_by(self.frames)

    def covered_by(self, frames: np.ndarray) -> list[Interval]:
        """The time that some rising `frames` stand for."""
        runs = self.runs(None, "", frames, np.zeros(len(frames), int), [None])
        return [(run.start_s, run.end_s) for run in runs]

    def nearest(self, time_s: float) -> int:
        """The position in these arrays of the frame nearest to `time_s`."""
        return nearest(self.times_s, time_s)

    def snap(self, time_s: float) -> float:
        return float(self.times_s[self.nearest(time_s)])

    def extent(self, event: Event) -> Interval:
        """The time that an event fills: from its onset to the end of its offset frame."""
        return event.onset_s, float(self.ends_s[self.nearest(event.offset_s)])

    def runs(
        self,
        person: str | None,
        what: str,
        frames: np.ndarray,
        codes: np.ndarray,
        reasons: Sequence[str | None],
    ) -> list[Span]:
        """A span for each unbroken run of rising `frames` that share a reason, `reasons[code]`."""
        if not len(frames):
            return []
        at = self.frames.searchsorted(frames)
        starts_s, ends_s = self.times_s[at], self.ends_s[at]
        broken = (codes[1:] != codes[:-1]) | (starts_s[1:] > ends_s[:-1] + spans.SLIVER_S)
        firsts = np.flatnonzero(np.append(True, broken))
        lasts = np.append(firsts[1:], len(frames)) - 1
        return [
            Span(person, what, float(starts_s[first]), float(ends_s[last]), reasons[codes[first]])
            for first, last in zip(firsts, lasts, strict=True)
        ]

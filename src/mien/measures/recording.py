"""Each person's measurements at ten samples a second, whatever the video's size and rate."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mien.head.gestures import is_too_slow
from mien.measures.sources import Columns, frame_series, series_in
from mien.measures.turns import Turn, time_in, turns_of
from mien.results import Coding, Result, spans
from mien.results.reasons import lost_seconds
from mien.results.series import within
from mien.results.spans import SLIVER_S, Interval
from mien.speech import SPEAKING, SPEECH

RATE_HZ = 10
# Time with no picture is kept as missing samples up to this length, and cut beyond it.
_LONGEST_HOLE_S = 60.0
# Two people whose times in view share less than this are no pair.
_LEAST_TOGETHER_S = 2.0


@dataclass
class Samples:
    """One person's series, at the recording's samples from `first` up to `stop`."""

    first: int = 0
    stop: int = 0
    series: Columns = field(default_factory=dict)

    def between(self, name: str, first: int, stop: int) -> np.ndarray:
        values = np.full(stop - first, np.nan)
        start, end = max(first, self.first), min(stop, self.stop)
        if name in self.series and start < end:
            own = self.series[name][start - self.first : end - self.first]
            values[start - first : end - first] = own
        return values


@dataclass
class SampledRecording:
    result: Result
    coding: Coding
    persons: Mapping[str, Sequence[str]]
    """For each name in `coding`, the result's persons that it joins."""
    times_s: np.ndarray
    people: dict[str, Samples]
    series: set[str]
    """Those that the signals which ran can give."""

    @cached_property
    def turns(self) -> list[Turn]:
        """Whoever speaks and is not among `persons` counts as a voice from off screen."""
        chosen = {person for own in self.persons.values() for person in own}
        others = [
            replace(event, person=None, action=SPEECH)
            for event in self.result.coding.events
            if event.action == SPEAKING and event.person not in chosen
        ]
        return turns_of(self.coding + Coding(others), self.result.timeline)

    @cached_property
    def is_too_slow(self) -> bool:
        """Whether the frames are too far apart to show what changes in one sample's time."""
        times_s = self.result.timeline.times_s
        return len(times_s) > 1 and is_too_slow(times_s)

    @cached_property
    def any_voice(self) -> list[Interval]:
        """When anyone speaks, in view or not, and whether or not they are among `persons`."""
        events = (e for e in self.result.coding.events if e.action in (SPEAKING, SPEECH))
        return spans.union(map(self.result.timeline.extent, events))

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        order = {name: place for place, name in enumerate(self.people)}
        arrivals = sorted(self.people.items(), key=lambda item: item[1].first)
        found = []
        for place, (name, own) in enumerate(arrivals):
            for later in range(place + 1, len(arrivals)):
                other_name, other = arrivals[later]
                if other.first >= own.stop:
                    break
                if min(own.stop, other.stop) - other.first >= _LEAST_TOGETHER_S * RATE_HZ:
                    found.append(sorted((order[name], order[other_name])))
        names = list(order)
        return [(names[a], names[b]) for a, b in sorted(found)]

    def values(self, person: str, name: str, window: list[Interval]) -> np.ndarray:
        """The known samples of one series within the window."""
        own = self.people[person]
        values = own.between(name, own.first, own.stop)
        return values[np.isfinite(values) & within(window, self.times_s[own.first : own.stop])]

    def time_in(self, person: str | None, action: str) -> list[Interval]:
        return time_in(self.coding, self.result.timeline, person, action)

    def why_unseen(self, subjects: Sequence[tuple[str, str]], window: list[Interval]) -> str | None:
        """What cost some (person, action or measure) most of the window, if anything did."""
        lost = [span for subject in subjects for span in self.coding.spans_of(*subject)]
        seconds = {
            reason: spans.total_s(
                spans.intersect(((s.start_s, s.end_s) for s in lost if s.reason == reason), window)
            )
            for reason, _ in lost_seconds(lost)
        }
        if any(seconds.values()):
            return max(seconds, key=seconds.__getitem__)
        is_absent = any(
            not spans.intersect(self.coding.observable(*subject), window) for subject in subjects
        )
        return "not_in_view" if is_absent else None


def sampled(result: Result) -> SampledRecording:
    """The result's own persons. It is kept with the result, since several tables need it."""
    if "_sampled" not in vars(result):
        own = {person: [person] for person in result.coding.persons}
        vars(result)["_sampled"] = sample(result, result.coding, own)
    return vars(result)["_sampled"]


def sample(
    result: Result, coding: Coding, persons: Mapping[str, Sequence[str]]
) -> SampledRecording:
    """Sample n is of the frame on show at (n + 0.5) / `RATE_HZ`, as in the export for rMEA."""
    timeline, start_s = result.timeline, result.run["start_s"]
    stretches = spans.union(
        (a - _LONGEST_HOLE_S / 2, b + _LONGEST_HOLE_S / 2) for a, b in timeline.decoded
    )
    numbers = [
        np.arange(*np.ceil((np.array(own) - start_s) * RATE_HZ - 0.5))
        for own in spans.intersect(stretches, [(start_s, result.run["end_s"])])
    ]
    times_s = start_s + (np.concatenate([np.zeros(0), *numbers]) + 0.5) / RATE_HZ
    at = np.maximum(timeline.times_s.searchsorted(times_s + SLIVER_S) - 1, 0)
    no_picture = [(span["start_s"], span["end_s"]) for span in result.run.get("no_picture", ())]
    shown = within(spans.subtract(timeline.decoded, no_picture), times_s)
    frames, found = timeline.frames[at], defaultdict(list)
    for name, own_frames, series in frame_series(result, persons):
        found[name].append((own_frames, series))
    people = {name: _at_samples(found[name], frames, shown) for name in persons}
    return SampledRecording(result, coding, persons, times_s, people, series_in(result))


def _at_samples(
    tables: list[tuple[np.ndarray, Columns]], frames: np.ndarray, shown: np.ndarray
) -> Samples:
    """From one person's series by frame, to those at the samples, which show `frames`."""
    if not tables:
        return Samples()
    first = int(frames.searchsorted(min(own[0] for own, _ in tables)))
    stop = int(frames.searchsorted(max(own[-1] for own, _ in tables), "right"))
    samples = Samples(first, stop)
    for own, series in tables:
        rows = np.minimum(own.searchsorted(frames[first:stop]), len(own) - 1)
        is_there = (own[rows] == frames[first:stop]) & shown[first:stop]
        samples.series |= {n: np.where(is_there, v[rows], np.nan) for n, v in series.items()}
    own_series, unknown = samples.series, np.full(stop - first, np.nan)
    width_px = own_series.get("body_width_px", unknown)
    own_series["motion_energy"] = own_series.get("motion_px2", unknown) / width_px**2
    own_series["hand_speed"] = own_series.get("hand_px_s", unknown) / width_px
    if "wrist_confidence" in own_series:
        own_series["wrist_confidence"][np.isnan(own_series["hand_speed"])] = np.nan
    return samples

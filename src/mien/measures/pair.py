"""Two people's measures within part of a recording."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mien.head import LOOK_AT, NOD, OTHER_TILE
from mien.measures.columns import PAIR_MEASURES, SYNCHRONIES, PairRow
from mien.measures.person import LEAST_OBSERVED_S
from mien.measures.recording import RATE_HZ, SampledRecording
from mien.results import spans
from mien.results.series import within
from mien.results.spans import Interval
from mien.speech import SPEAKING

if TYPE_CHECKING:
    from mien.measures.synchrony import Synchrony, Windows

# Shorter series give no synchrony. In a short one, lags reach to this share of its length.
SHORTEST_SYNCHRONY_S, _LAG_SHARE = 8.0, 0.2
# A lag is given only if shuffles reach its peak no more often than this. A short series has few
# distinct shuffles, so unrelated people get one about twice as often.
LAG_SIGNIFICANCE = 0.025
_STEPS_IN_WINDOW = 3
_NO_GAP_S = 0.02
# With more than this share of the samples, a lack of synchrony is not for lack of data.
_MOSTLY = 0.5
# The spans that say why each series is missing.
_SPANS_OF = {"motion": "movement", "head_speed": NOD, "smile": "smile"}


class Paired(NamedTuple):
    """Two people's series at the same samples."""

    times_s: np.ndarray
    first: np.ndarray
    second: np.ndarray


def pair_measures(
    recording: SampledRecording, a: str, b: str, window: list[Interval]
) -> Iterator[PairRow]:
    """The measures of the signals that ran."""
    for name, (series, _) in SYNCHRONIES.items():
        if series in recording.series:
            yield from _synchrony_rows(name, recording, a, b, window)
    coded = recording.coding.actions
    if "smile" in coded:
        yield _both("shared_smiling", recording, [(a, "smile"), (b, "smile")], window)
    if "looks" in recording.result.run["signals"]:
        yield _both("mutual_gaze", recording, [(a, LOOK_AT + b), (b, LOOK_AT + a)], window)
    if "place" in recording.series:
        yield _distance(recording, a, b, window)
    if SPEAKING in coded:
        yield _overlap(recording, a, b, window)
        yield _turn_gap(recording, a, b, window)


def paired(
    recording: SampledRecording, a: str, b: str, series: str, window: list[Interval]
) -> Paired:
    """While both are about. A long stretch outside the window is cut to the longest lag."""
    people = recording.people[a], recording.people[b]
    first = max(own.first for own in people)
    stop = max(min(own.stop for own in people), first)
    times_s = recording.times_s[first:stop]
    inside = within(window, times_s)
    places = np.arange(len(inside))
    since = places - np.maximum.accumulate(np.where(inside, places, -np.inf))
    kept = (since <= _longest_lag(recording)) & (places <= places[inside].max(initial=-1))
    values = (np.where(inside, own.between(series, first, stop), np.nan)[kept] for own in people)
    return Paired(times_s[kept], *values)


def windows_for(recording: SampledRecording, count: int) -> "Windows | None":
    """Those of the settings, shortened if `count` samples don't hold one. None if too few."""
    if count < SHORTEST_SYNCHRONY_S * RATE_HZ:
        return None
    from mien.measures.synchrony import Windows

    wanted = max(round(recording.result.run["settings"].get("synchrony_window_s", 30) * RATE_HZ), 3)
    lag = _longest_lag(recording)
    if wanted + lag > count:
        lag = min(lag, round(_LAG_SHARE * count))
    length = min(wanted, count - lag)
    return Windows(length, lag, round(length / _STEPS_IN_WINDOW))


def synchrony_curves(
    recording: SampledRecording, a: str, b: str
) -> Iterator[tuple[str, np.ndarray, np.ndarray, float]]:
    for name, (series, _) in SYNCHRONIES.items():
        pair = paired(recording, a, b, series, [(-np.inf, np.inf)])
        windows = windows_for(recording, len(pair.times_s))
        if windows and (found := _synchrony(pair.first.tobytes(), pair.second.tobytes(), windows)):
            middles = (
                np.arange(len(found.by_window)) * windows.step + (windows.length + windows.lag) // 2
            )
            yield name, pair.times_s[middles], found.by_window, found.chance


def _longest_lag(recording: SampledRecording) -> int:
    return max(round(recording.result.run["settings"].get("synchrony_lag_s", 5) * RATE_HZ), 1)


@lru_cache(maxsize=32)
def _synchrony(first: bytes, second: bytes, windows: "Windows") -> "Synchrony | None":
    """Remembered, since every edit has the tables written again and few change a series."""
    from mien.measures.synchrony import synchrony

    return synchrony(np.frombuffer(first), np.frombuffer(second), windows)


def _row(
    name: str,
    value: float | None,
    observed_s: float,
    reason: str | None = None,
    **more: float,
) -> PairRow:
    known, unit = None if reason or value is None else float(value), PAIR_MEASURES[name].unit
    return PairRow(name, known, None, round(observed_s, 6), reason, unit)._replace(**more)  # type: ignore[arg-type]


def _synchrony_rows(
    name: str, recording: SampledRecording, a: str, b: str, window: list[Interval]
) -> Iterator[PairRow]:
    series = SYNCHRONIES[name][0]
    pair = paired(recording, a, b, series, window)
    both = np.isfinite(pair.first + pair.second)
    observed_s, windows = int(both.sum()) / RATE_HZ, windows_for(recording, len(both))
    found = windows and _synchrony(pair.first.tobytes(), pair.second.tobytes(), windows)
    if not (windows and found):
        unseen = recording.why_unseen([(p, _SPANS_OF[series]) for p in (a, b)], window)
        if not windows:
            reason = "too_short" if observed_s else unseen or "too_short"
        else:
            reason = "no_variation" if both.mean() > _MOSTLY else unseen or "not_together"
        yield from (_row(name + end, None, observed_s, reason) for end in ("", "_lag_s", "_lead"))
        return
    window_s = windows.length / RATE_HZ
    tested = {"chance": found.chance, "p_value": found.p_value, "window_s": window_s}
    yield _row(name, found.value, observed_s, None, **tested)
    at_chance = "no_clear_lag" if found.lag_p_value > LAG_SIGNIFICANCE else None
    tested = {"p_value": found.lag_p_value, "window_s": window_s}
    yield _row(f"{name}_lag_s", found.lag / RATE_HZ, observed_s, at_chance, **tested)
    one_sided = "no_variation" if np.isnan(found.lead) else None
    tested = {"chance": 0.0, "window_s": window_s}
    tested |= {} if one_sided else {"p_value": found.lead_p_value}
    yield _row(f"{name}_lead", found.lead, observed_s, one_sided, **tested)


def _both(
    name: str, recording: SampledRecording, subjects: list[tuple[str, str]], window: list[Interval]
) -> PairRow:
    """The share of time in which each is in their action. Chance is the product of their shares."""
    seen = window
    for subject in subjects:
        seen = spans.intersect(seen, recording.coding.observable(*subject))
    if (seen_s := spans.total_s(seen)) < LEAST_OBSERVED_S:
        return _row(name, None, seen_s, recording.why_unseen(subjects, window) or "not_together")
    first, second = (spans.intersect(recording.time_in(*subject), seen) for subject in subjects)
    chance = spans.total_s(first) * spans.total_s(second) / seen_s**2
    return _row(name, spans.total_s(spans.intersect(first, second)) / seen_s, seen_s, chance=chance)


def _distance(recording: SampledRecording, a: str, b: str, window: list[Interval]) -> PairRow:
    """Between the bodies' centres, or the faces' where bodies weren't measured."""
    part = "body" if "motion_energy" in recording.series else "face"
    x, y, width, tile = (
        paired(recording, a, b, f"{part}_{name}", window)
        for name in ("x_px", "y_px", "width_px", "tile")
    )
    distances = 2 * np.hypot(x.first - x.second, y.first - y.second) / (width.first + width.second)
    known = distances[np.isfinite(distances) & (tile.first == tile.second)]
    if len(known) >= LEAST_OBSERVED_S * RATE_HZ:
        return _row("distance", float(np.median(known)), len(known) / RATE_HZ)
    is_tiled = (abs(tile.first - tile.second) > 0).any()
    return _row("distance", None, len(known) / RATE_HZ, OTHER_TILE if is_tiled else "not_together")


def _overlap(recording: SampledRecording, a: str, b: str, window: list[Interval]) -> PairRow:
    """Mien hears two voices at once only on channels of their own. A reviewer always can."""
    result, subjects = recording.result, [(a, SPEAKING), (b, SPEAKING)]
    row = _both("overlap", recording, subjects, window)
    channels = {
        t for t, own in result.run.get("speakers", {}).items() if own["channel"] is not None
    }
    stretches = [result.assignment.stretches_of(p) for n in (a, b) for p in recording.persons[n]]
    if row.reason or all(any(s.track in channels for s in own) for own in stretches):
        return row
    for name in (a, b):
        checked = (
            s for s in result.reviewed if s.what == SPEAKING and s.person in recording.persons[name]
        )
        window = spans.intersect(window, ((span.start_s, span.end_s) for span in checked))
    row = _both("overlap", recording, subjects, window)
    return row._replace(reason="one_channel") if row.reason else row


def _turn_gap(recording: SampledRecording, a: str, b: str, window: list[Interval]) -> PairRow:
    both = _both("turn_gap_s", recording, [(a, SPEAKING), (b, SPEAKING)], window)
    # Leaving out the turns that may have overlapped would lengthen the median.
    gaps_s = [
        turn.gap_s or 0.0
        for turn in recording.turns
        if {turn.person, turn.follows} == {a, b} and spans.holding(window, turn.start_s) is not None
    ]
    reason = both.reason or (None if gaps_s else "no_turns")
    # Where overlaps can't be heard they all count as no gap, so such a median is only a bound.
    if not reason and abs(np.median(gaps_s)) <= _NO_GAP_S:
        reason = _overlap(recording, a, b, window).reason
    return _row("turn_gap_s", None if reason else float(np.median(gaps_s)), both.observed_s, reason)

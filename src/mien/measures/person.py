"""One person's measures within part of a recording."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mien.head import LOOK_AT, LOOK_AT_CAMERA, LOW_FRAME_RATE, NOD, SHAKE
from mien.measures.columns import MeasureRow, described
from mien.measures.recording import RATE_HZ, SampledRecording
from mien.measures.sources import facial_actions
from mien.results import spans
from mien.results.spans import Interval
from mien.speech import SPEAKING, UNCLEAR_SPEAKER

# Less time than this gives no value.
LEAST_OBSERVED_S = 1.0
# Nor does less than this give a rate: one blink in a second is not 60 a minute.
_LEAST_FOR_RATE_S = 3.0
# A face that never gets this intense has sides that differ only by noise.
_CLEAR_INTENSITY = 0.5
# Someone who may have spoken over others for more than this share of the time has no known share.
_MOST_UNCLEAR_SHARE = 0.2
# Where hands are out of the picture, the network puts wrists on hair, lapels and books, but with
# less than this confidence. So a wrist must reach it for this long, and in this share of its time.
_SURE_WRIST, _LEAST_SURE_S, _LEAST_SURE_SHARE = 0.8, 3.0, 0.25

# For each mean or median of a series: how it is taken, and whose spans say why it is missing.
_AVERAGES: dict[str, tuple[Callable[[np.ndarray], Any], str, str]] = {
    "motion_energy": (np.mean, "movement", "too_short"),
    "head_speed": (np.mean, NOD, "too_short"),
    "hand_speed": (np.mean, "movement", "hands_unseen"),
    "eye_opening": (np.median, "blink", "too_short"),
    "expressivity": (np.mean, "", "too_short"),
}


def person_measures(
    recording: SampledRecording, person: str, window: list[Interval]
) -> Iterator[MeasureRow]:
    """The measures of the signals that ran."""
    coded = set(recording.coding.actions)
    facial = [a for a in facial_actions(recording.result) if a in coded and a != LOOK_AT_CAMERA]
    for name, (average, what, otherwise) in _AVERAGES.items():
        if name in recording.series:
            values = recording.values(person, name, window)
            observed_s, reason = len(values) / RATE_HZ, None
            if observed_s < LEAST_OBSERVED_S:
                subjects = [(person, own) for own in ([what] if what else facial)]
                reason = recording.why_unseen(subjects, window) or otherwise
            if name == "hand_speed" and len(recording.values(person, "motion", window)):
                reason = None if _has_hands_in_view(recording, person, window) else otherwise
            if not reason and what == "movement" and recording.is_too_slow:
                reason = LOW_FRAME_RATE  # at 5 frames a second, motion energy reads a third low
            yield _row(name, None if reason else average(values), observed_s, reason)
    if "asymmetry" in recording.series:
        yield _asymmetry(recording, person, window, facial)
    if looks := [
        a for a in coded if a.startswith(LOOK_AT) and recording.coding.spans_of(person, a)
    ]:
        yield _share("looking_share", recording, person, sorted(looks), window)
    if SPEAKING in coded:
        yield _speaking_share(recording, person, window)
        yield from _turn_measures(recording, person, window)
        yield from _rates_by_state(
            recording, person, [*facial, *coded & {NOD}, *coded & {SHAKE}], window
        )


def _row(name: str, value: float | None, observed_s: float, reason: str | None) -> MeasureRow:
    known = None if value is None else float(value)
    return MeasureRow(name, known, described(name).unit, round(observed_s, 6), reason)


def _has_hands_in_view(recording: SampledRecording, person: str, window: list[Interval]) -> bool:
    is_sure = recording.values(person, "wrist_confidence", window) >= _SURE_WRIST
    return bool(is_sure.sum() >= max(_LEAST_SURE_S * RATE_HZ, _LEAST_SURE_SHARE * len(is_sure)))


def _asymmetry(
    recording: SampledRecording, person: str, window: list[Interval], facial: list[str]
) -> MeasureRow:
    differences, sums, peaks = (
        recording.values(person, f"side_{name}", window) for name in ("difference", "sum", "peak")
    )
    observed_s = len(sums) / RATE_HZ
    if (peaks >= _CLEAR_INTENSITY).sum() >= LEAST_OBSERVED_S * RATE_HZ:
        return _row("asymmetry", differences.sum() / sums.sum(), observed_s, None)
    if observed_s >= LEAST_OBSERVED_S:
        return _row("asymmetry", None, observed_s, "no_expression")
    reason = recording.why_unseen([(person, action) for action in facial], window)
    return _row("asymmetry", None, observed_s, reason or "turned_away")


def _share(
    name: str, recording: SampledRecording, person: str, actions: list[str], window: list[Interval]
) -> MeasureRow:
    """The share of time in any of the actions, while any could be observed."""
    seen = spans.intersect(
        (i for a in actions for i in recording.coding.observable(person, a)), window
    )
    if (seen_s := spans.total_s(seen)) < LEAST_OBSERVED_S:
        reason = recording.why_unseen([(person, action) for action in actions], window)
        return _row(name, None, seen_s, reason or "too_short")
    spent = spans.intersect((i for a in actions for i in recording.time_in(person, a)), seen)
    return _row(name, spans.total_s(spent) / seen_s, seen_s, None)


def _unclear_under_others(
    recording: SampledRecording, person: str, window: list[Interval]
) -> list[Interval]:
    """When the person may have spoken over someone who held the turn.

    Leaving that time out would inflate their shares and rates, since it is never their own turn.
    """
    unclear = (
        s for s in recording.coding.spans_of(person, SPEAKING) if s.reason == UNCLEAR_SPEAKER
    )
    others = ((t.start_s, t.end_s) for t in recording.turns if t.person not in (person, None))
    during = spans.intersect(((s.start_s, s.end_s) for s in unclear), others)
    return spans.subtract(
        spans.intersect(during, window), recording.coding.observable(person, SPEAKING)
    )


def _speaking_share(recording: SampledRecording, person: str, window: list[Interval]) -> MeasureRow:
    row = _share("speaking_share", recording, person, [SPEAKING], window)
    unclear_s = spans.total_s(_unclear_under_others(recording, person, window))
    if row.value is None:
        return row
    total_s = row.observed_s + unclear_s
    if unclear_s > _MOST_UNCLEAR_SHARE * total_s:
        return _row(row.measure, None, row.observed_s, UNCLEAR_SPEAKER)
    return _row(row.measure, row.value * row.observed_s / total_s, total_s, None)


def _turn_measures(
    recording: SampledRecording, person: str, window: list[Interval]
) -> Iterator[MeasureRow]:
    """A turn or a pause counts where it begins."""
    seen = spans.intersect(recording.coding.observable(person, SPEAKING), window)
    seen = spans.union(seen + _unclear_under_others(recording, person, window))
    if (seen_s := spans.total_s(seen)) < LEAST_OBSERVED_S:
        reason = recording.why_unseen([(person, SPEAKING)], window) or "too_short"
        for name in ("turn_rate", "turn_s", "pause_rate", "pause_s"):
            yield _row(name, None, seen_s, reason)
        return

    def lengths_s(intervals: list[Interval]) -> list[float]:
        return [end - start for start, end in intervals if spans.holding(seen, start) is not None]

    own = [turn for turn in recording.turns if turn.person == person]
    held = [(turn.start_s, turn.end_s) for turn in own]
    turns_s, pauses_s = lengths_s(held), lengths_s([p for turn in own for p in turn.pauses])
    held_s = spans.total_s(spans.intersect(held, seen))
    yield _row("turn_rate", 60 * len(turns_s) / seen_s, seen_s, None)
    yield _mean("turn_s", turns_s, seen_s, "no_turns")
    if held_s >= _LEAST_FOR_RATE_S:
        yield _row("pause_rate", 60 * len(pauses_s) / held_s, held_s, None)
    else:
        yield _row("pause_rate", None, held_s, "too_short" if held_s else "no_turns")
    yield _mean("pause_s", pauses_s, held_s, "no_pauses" if held_s else "no_turns")


def _mean(name: str, values: list[float], observed_s: float, if_none: str) -> MeasureRow:
    if not values:
        return _row(name, None, observed_s, if_none)
    return _row(name, sum(values) / len(values), observed_s, None)


def _rates_by_state(
    recording: SampledRecording, person: str, actions: list[str], window: list[Interval]
) -> Iterator[MeasureRow]:
    coding = recording.coding
    judged = spans.intersect(coding.observable(person, SPEAKING), window)
    own = recording.time_in(person, SPEAKING)
    states = {
        "speaking": spans.intersect(own, judged),
        "listening": spans.subtract(spans.intersect(recording.any_voice, judged), own),
    }
    unjudged = None if judged else recording.why_unseen([(person, SPEAKING)], window) or "too_short"
    for action in actions:
        observable, events = coding.observable(person, action), coding.events_of(person, action)
        for state, intervals in states.items():
            name, seen = f"{action}_rate_{state}", spans.intersect(observable, intervals)
            if (seen_s := spans.total_s(seen)) >= _LEAST_FOR_RATE_S:
                count = sum(spans.holding(seen, event.apex_s) is not None for event in events)
                yield _row(name, 60 * count / seen_s, seen_s, None)
            elif not intervals:
                yield _row(name, None, seen_s, unjudged or f"not_{state}")
            else:
                reason = recording.why_unseen([(person, action)], intervals)
                yield _row(name, None, seen_s, reason or "too_short")

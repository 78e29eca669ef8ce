"""Counts and rates, each beside the time in which it could be observed."""

from math import inf
from typing import NamedTuple

from mien.results import spans
from mien.results.edits.identities import LOOK_PREFIX
from mien.results.events import PRESENT, Coding, Event, Span, Subject, is_stay
from mien.results.spans import Interval
from mien.results.timeline import Timeline

# As with stays and looks at a person, any part of one of these is such an event too.
_CUT_TO_EPISODES = ("speaking", "speech", "look_at_camera")


class SummaryRow(NamedTuple):
    """A row of `summary.csv`; `schema.TABLES` describes the fields."""

    person: str | None
    action: str
    events: int | None
    observable_s: float
    rate_per_min: float | None
    mean_duration_s: float | None
    total_duration_s: float | None
    count_unobservable: int


def summarise(
    coding: Coding, timeline: Timeline, within: list[Interval] | None = None
) -> list[SummaryRow]:
    """A row for each person and action, over the whole recording or `within` part of it.

    An event counts where its apex is, so episodes that tile a recording share out its events. A
    stay (`present`, `in_zone`), a look or speech counts wherever it overlaps, for the time that it
    overlaps.
    """
    window = spans.union([(-inf, inf)] if within is None else within)
    actions = set(coding.actions)
    return [
        _summarise(coding, timeline, window, person, action)
        for person, action in coding.subjects
        if action in actions
    ]


class Summariser:
    """Gives rows one by one, and works out again only those that an edit has changed."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._known: dict[Subject, list[tuple[list[Event], list[Span], SummaryRow]]] = {}

    def row(self, subject: Subject, events: list[Event], tiles: list[Span]) -> SummaryRow:
        known = self._known.setdefault(subject, [])
        if row := next((row for *given, row in known if given == [events, tiles]), None):
            return row
        row = _summarise(Coding(events, tiles), self._timeline, [(-inf, inf)], *subject)
        # Two are kept: that of the coder at work, and that of the tables.
        known[:] = [(events, tiles, row), *known[:1]]
        return row


def _summarise(
    coding: Coding, timeline: Timeline, window: list[Interval], person: str | None, action: str
) -> SummaryRow:
    observable = spans.intersect(coding.observable(person, action), window)
    extents, durations_s, unseen = [], [], 0
    for event in (events := coding.events_of(person, action)):
        extents.append(timeline.extent(event))
        if is_stay(action) or action in _CUT_TO_EPISODES or action.startswith(LOOK_PREFIX):
            if inside := spans.intersect(extents[-1:], window):
                durations_s.append(spans.total_s(inside))
                unseen += not spans.intersect(inside, observable)
        elif spans.holding(window, event.apex_s) is not None:
            durations_s.append(extents[-1][1] - extents[-1][0])
            unseen += spans.holding(observable, event.apex_s) is None
    count, observable_s = len(durations_s), spans.total_s(observable)
    measured = bool(count or observable)
    # What was only ever marked by hand at single frames has no duration.
    are_moments = bool(events) and all(
        event.status == "added" and event.onset_s == event.offset_s for event in events
    )
    return SummaryRow(
        person,
        action,
        count if measured else None,
        observable_s,
        60 * (count - unseen) / observable_s if observable and action != PRESENT else None,
        sum(durations_s) / count if count and not are_moments else None,
        spans.total_s(spans.intersect(extents, window)) if measured and not are_moments else None,
        unseen,
    )

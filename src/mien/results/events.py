"""What was coded: events, and the time in which they could and could not have been seen."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from mien import signal
from mien.results import spans
from mien.results.spans import Interval

PRESENT = "present"
ZONE_PREFIX = "in_zone:"
NOT_IN_VIEW = "not_in_view"

Status = Literal["machine", "accepted", "moved", "added"]
Subject = tuple[str | None, str]


@dataclass(frozen=True, slots=True)
class Event:
    """One action. Times are those of frames, and both ends belong to the event.

    The fields mean what the columns of the same names do in `events.csv`.
    """

    person: str | None
    action: str
    onset_s: float
    apex_s: float
    offset_s: float
    intensity: float | None = None
    confidence: float | None = None
    amplitude: float | None = None
    partial: bool | None = None
    amplitude_reason: str | None = None
    status: Status = "machine"
    side: str | None = None
    cycles: float | None = None
    amplitude_deg: float | None = None


@dataclass(frozen=True, slots=True)
class Span:
    """Half-open time in which `what` could not be measured, or was if `reason` is None."""

    person: str | None
    what: str
    start_s: float
    end_s: float
    reason: str | None = None


@dataclass(frozen=True)
class Coding:
    """The events of one recording, and the spans that say when each could be observed."""

    events: list[Event] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)

    def __add__(self, other: "Coding") -> "Coding":
        return Coding(self.events + other.events, self.spans + other.spans)

    @cached_property
    def subjects(self) -> list[Subject]:
        """Each (person, action or measure) that has an event or a span, in reading order."""
        found = {(event.person, event.action) for event in self.events} | set(
            self._spans_by_subject
        )
        return sorted(found, key=lambda subject: (person_order(subject[0]), subject[1]))

    @property
    def persons(self) -> list[str]:
        return list(dict.fromkeys(person for person, _ in self.subjects if person is not None))

    @property
    def actions(self) -> list[str]:
        return sorted({what for _, what in self.subjects} - signal.measures())

    def events_of(self, person: str | None, action: str) -> list[Event]:
        """The events of one `person` and `action`, by onset. The scene's person is None."""
        return self._events_by_subject.get((person, action), [])

    def spans_of(self, person: str | None, what: str) -> list[Span]:
        return self._spans_by_subject.get((person, what), [])

    def observable(self, person: str | None, what: str) -> list[Interval]:
        """The (start_s, end_s) spans in which an action or a measure could be seen."""
        own = self.spans_of(person, what)
        return spans.union((span.start_s, span.end_s) for span in own if span.reason is None)

    def covering(self, coded: Interval, lost: Iterable[Span] = ()) -> "Coding":
        """The same coding with spans that tile `coded` for every subject.

        Where spans overlap, `lost` time wins, then observed time, then any other reason. Time
        that no span covers is `not_in_view`.
        """
        tiled, lost = [], list(lost)
        for person, what in self.subjects:
            own = sorted(self.spans_of(person, what), key=_precedence)
            by_reason: dict[str | None, list[Interval]] = defaultdict(list)
            for span in [*lost, *own, Span(person, what, *coded, NOT_IN_VIEW)]:
                by_reason[span.reason].append((span.start_s, span.end_s))
            free, pieces = [coded], []
            for reason, intervals in by_reason.items():
                pieces += [Span(person, what, *i, reason) for i in spans.intersect(free, intervals)]
                free = spans.subtract(free, intervals)
            tiled += sorted(pieces, key=lambda span: span.start_s)
        order = sorted(self.events, key=lambda e: (e.onset_s, person_order(e.person), e.action))
        return Coding(order, tiled)

    @cached_property
    def _events_by_subject(self) -> dict[Subject, list[Event]]:
        groups = defaultdict(list)
        for event in sorted(self.events, key=lambda event: event.onset_s):
            groups[event.person, event.action].append(event)
        return groups

    @cached_property
    def _spans_by_subject(self) -> dict[Subject, list[Span]]:
        groups = defaultdict(list)
        for span in self.spans:
            groups[span.person, span.what].append(span)
        return groups


def is_stay(action: str) -> bool:
    """Whether an action tells where someone is, so that any part of its event is an event too."""
    return action == PRESENT or action.startswith(ZONE_PREFIX)


def person_order(person: str | None) -> tuple[bool, str]:
    """A sort key that puts person 9 before person 10, and nobody last."""
    return person is None, re.sub(r"\d+", lambda digits: digits[0].zfill(9), person or "")


def _precedence(span: Span) -> tuple[bool, bool, str]:
    return span.reason is not None, span.reason == NOT_IN_VIEW, span.reason or ""

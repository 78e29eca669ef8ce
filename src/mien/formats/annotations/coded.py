"""One coder's work on one recording, whichever tool it came from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

from mien.errors import MienError
from mien.formats.parsing.times import EVERYTHING
from mien.results import spans
from mien.results.events import Event, Span, person_order
from mien.results.spans import Interval
from mien.results.timeline import Timeline

# As `Span.what`: the span holds for every action.
ANY_ACTION = ""
# A player counts from the start of the file, which may be its sound. Mien counts from the first
# of its frames.
Clock = Literal["player", "frames"]


class CodedEvent(NamedTuple):
    """One event of a `person` and `action`, from `onset_s` to `offset_s` in the video.

    One that was marked at a moment has `onset_s == offset_s`. `apex_s` is its peak, if coded.
    """

    person: str | None
    action: str
    onset_s: float
    offset_s: float
    apex_s: float | None = None

    @classmethod
    def of(cls, event: Event, person: str | None) -> Self:
        return cls(person, event.action, event.onset_s, event.offset_s, event.apex_s)


@dataclass(frozen=True)
class ReadOptions:
    """What a user tells Mien about their file."""

    codes: Mapping[str, str] = field(default_factory=dict)
    """From a code, a tier or `TIER/CODE` to an action. An empty action leaves it out."""
    persons: Mapping[str, str] = field(default_factory=dict)
    """From a subject or a tier to a person. An empty person leaves them out."""
    coded: Sequence[Interval] | None = None
    """The spans that the coder watched."""
    observation: str | None = None
    """Which recording, in a file that holds several."""
    reviewed_only: bool = False
    """Whether only the reviewed spans of a result count as coded."""
    clock: Clock | None = None
    """What the file's times count from, if its format doesn't tell."""

    def __post_init__(self) -> None:
        if self.clock not in (None, *get_args(Clock)):
            raise MienError(f"clock must be player or frames, not {self.clock!r}")
        try:
            is_sound = all(float(start) < float(end) for start, end in self.coded or ())
        except (TypeError, ValueError):
            is_sound = False
        if not is_sound:
            raise MienError(f"coded must be a list of (start_s, end_s), not {self.coded!r}")


@dataclass(frozen=True)
class CodedEvents:
    """One coder's events for one recording, and what is known of the time that they coded."""

    source: Path
    events: list[CodedEvent]
    """Each has a `person`, `action`, `onset_s`, `offset_s` and perhaps an `apex_s`."""
    subjects: list[tuple[str | None, str]]
    """Each person and action that the coder looked for, found or not."""
    coded: list[Span] | None = None
    """What the coder watched, if that is known. A span with no person holds for everyone."""
    unobservable: list[Span] = field(default_factory=list)
    within: Sequence[Interval] = (EVERYTHING,)
    """A further bound on what was coded, which comes from outside the file."""
    timeline: Timeline | None = None
    """The frames, if this is a result. Then it says nothing of a subject that it doesn't list."""

    @property
    def says_what_was_coded(self) -> bool:
        return self.coded is not None

    @property
    def actions(self) -> list[str]:
        """Those that the coder looked for, found or not."""
        return sorted({action for _, action in self.subjects})

    @property
    def persons(self) -> list[str]:
        """Everyone whom the coder names."""
        return sorted({p for p, _ in self.subjects if p is not None}, key=person_order)

    def events_of(self, person: str | None, action: str) -> list[CodedEvent]:
        """The events of one `person` and `action`, by onset. None is for those with no person."""
        return self._events.get((person, action), [])

    def observed(self, person: str | None, action: str) -> list[Interval]:
        """The time in which the coder would have marked the action, had it happened."""
        keys = {(person, action)}
        if self.timeline is None:
            keys |= {(None, action), (person, ANY_ACTION), (None, ANY_ACTION)}
        coded = [i for key in keys for i in self._spans.get((True, *key), [])]
        hidden = [i for key in keys for i in self._spans.get((False, *key), [])]
        watched = self.within if self.coded is None else spans.intersect(coded, self.within)
        return spans.subtract(watched, hidden)

    def limited_to(self, coded: Sequence[Interval]) -> Self:
        everything = [Span(None, ANY_ACTION, *EVERYTHING)]
        return replace(
            self,
            coded=everything if self.coded is None else self.coded,
            within=spans.intersect(self.within, coded),
        )

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Give persons other names, and leave out those whose new name is empty."""

        def name(person: str | None) -> str | None:
            return None if person is None else names.get(person, person)

        def moved(own: list[Span]) -> list[Span]:
            return [replace(s, person=name(s.person)) for s in own if name(s.person) != ""]

        return replace(
            self,
            events=[e._replace(person=name(e.person)) for e in self.events if name(e.person) != ""],
            subjects=list(dict.fromkeys((name(p), a) for p, a in self.subjects if name(p) != "")),
            coded=None if self.coded is None else moved(self.coded),
            unobservable=moved(self.unobservable),
        )

    @cached_property
    def _events(self) -> dict[tuple[str | None, str], list[CodedEvent]]:
        groups = defaultdict(list)
        for event in sorted(self.events, key=lambda event: (event.onset_s, event.offset_s)):
            groups[event.person, event.action].append(event)
        return groups

    @cached_property
    def _spans(self) -> dict[tuple[bool, str | None, str], list[Interval]]:
        groups = defaultdict(list)
        for is_coded, own in ((True, self.coded or []), (False, self.unobservable)):
            for span in own:
                groups[is_coded, span.person, span.what].append((span.start_s, span.end_s))
        return groups

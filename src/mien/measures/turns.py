"""Turns at talk, from `speaking` and `speech` events."""

from dataclasses import dataclass, field

from mien.results import Coding, Timeline, spans
from mien.results.spans import Interval
from mien.speech import SPEAKING, SPEECH

# A longer silence is a lapse in the talk: it is neither a pause nor a gap between turns.
LAPSE_S = 5.0
# A shorter silence is no pause, and a shorter voice of nobody's within a turn doesn't end it.
_BRIEF_S = 0.75


@dataclass
class Turn:
    person: str | None
    start_s: float
    end_s: float
    follows: str | None = None
    """Whose turn came before, if `gap_s` is known or there was no silence between the two."""
    gap_s: float | None = None
    pauses: list[Interval] = field(default_factory=list)


def time_in(coding: Coding, timeline: Timeline, person: str | None, action: str) -> list[Interval]:
    return spans.union(map(timeline.extent, coding.events_of(person, action)))


def turns_of(coding: Coding, timeline: Timeline) -> list[Turn]:
    """Speech that lies wholly within another's, such as "mm", takes no turn.

    A turn goes on through a short time in which its speaker could not be observed, and through
    the voice that then seemed to be nobody's.
    """
    speakers = [(person, SPEAKING) for person in coding.persons] + [(None, SPEECH)]
    bouts = [(own, p) for p, action in speakers for own in time_in(coding, timeline, p, action)]
    observable = {person: coding.observable(person, action) for person, action in speakers}

    def is_seen(person: str | None, start_s: float, end_s: float) -> bool:
        at = spans.holding(observable[person], start_s)
        return at is not None and observable[person][at][1] >= end_s - spans.SLIVER_S

    turns: list[Turn] = []
    for (start_s, end_s), person in sorted(bouts, key=lambda bout: (bout[0][0], -bout[0][1])):
        if turns and end_s <= turns[-1].end_s:
            continue
        if len(turns) > 1 and (turns[-2].person, turns[-1].person) == (person, None):
            is_prompt = start_s - turns[-2].end_s <= LAPSE_S
            is_brief = turns[-1].end_s - turns[-1].start_s < _BRIEF_S
            if is_prompt and (is_brief or not is_seen(person, turns[-1].start_s, turns[-1].end_s)):
                turns.pop()
        turn, last = Turn(person, start_s, end_s), turns[-1] if turns else None
        if last and start_s - last.end_s <= LAPSE_S:
            between = sorted((last.end_s - 2 * spans.SLIVER_S, start_s))
            is_silence = is_seen(person, *between) and is_seen(last.person, *between)
            if last.person == person:
                last.pauses += [(last.end_s, start_s)] * (
                    is_silence and start_s - last.end_s >= _BRIEF_S
                )
                last.end_s = end_s
                continue
            if is_silence:
                turn.follows, turn.gap_s = last.person, start_s - last.end_s
            elif start_s <= last.end_s + spans.SLIVER_S:
                turn.follows = last.person
        turns.append(turn)
    return turns

"""Correct a result, or code it by hand. Each step is saved at once."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from mien import signal
from mien.errors import MienError
from mien.results import spans
from mien.results.edits.changes import Change, EventKind, checked_name
from mien.results.edits.identities import target_of
from mien.results.edits.pointing import Pointer, person_name
from mien.results.edits.scheme import Code
from mien.results.edits.session import Draft, Session
from mien.results.edits.wording import about, clock, who
from mien.results.events import Event, Subject, is_stay
from mien.results.spans import Interval

MOST_CORNERS = 200
_LEAST_AREA_PX2 = 50  # less is a slip of the mouse, which `mien code` would refuse
# Two swaps of the same people this near in time cancel each other.
_SAME_SWAP_S = 1.0

_log = logging.getLogger(__name__)


class Editor(Session):
    """One coder's edits to a result.

    Events and persons are those of `result`, which always shows the edits so far. An event may
    also be given as its row of a table. A step that doesn't fit raises `MienError` and changes
    nothing. `as_coder` gives the editor of another coder.
    """

    def accept(self, event: Event | Any) -> None:
        """Say that an event is right, so that it stands in any later run."""
        with self._step() as draft:
            event = draft.at.event(event)
            self._place(draft, "accept", event, event)
            draft.said = f"Accepted {about(event)}"

    def reject(self, event: Event | Any) -> None:
        """Say that an event did not happen."""
        with self._step() as draft:
            event = draft.at.event(event)
            draft.changes.append(self._about(draft.at, "reject", event, was=event.status))
            draft.said = f"{'Removed' if event.status == 'added' else 'Rejected'} {about(event)}"

    def move(self, event: Event | Any, onset_s: float, offset_s: float) -> None:
        """Give an event other ends. An event that it then touches is shortened, as in `add`."""
        with self._step() as draft:
            event = draft.at.event(event)
            onset_s, offset_s = draft.at.frame_times(onset_s, offset_s)
            apex_s = min(max(event.apex_s, onset_s), offset_s)
            moved = Event(event.person, event.action, onset_s, apex_s, offset_s)
            self._place(draft, "move", moved, event, was_s=(event.onset_s, event.offset_s))
            draft.said = f"Moved {about(event)} to {clock(onset_s)}–{clock(offset_s)}"

    def add(
        self, person: str | None, action: str, onset_s: float, offset_s: float | None = None
    ) -> None:
        """Add an event, with its apex in the middle, or with no `offset_s` a moment.

        An event that it touches is shortened. One of the machine's that it mostly covers is
        replaced. It may neither cover a confirmed event nor lie inside any.
        """
        with self._step() as draft:
            event = self._new_event(draft.at, person, action, onset_s, offset_s)
            self._place(draft, "add", event, None)
            draft.said = f"Added {about(event)}"

    def mark_reviewed(
        self,
        start_s: float,
        end_s: float,
        person: str | None = None,
        actions: str | Iterable[str] | None = None,
    ) -> None:
        """Say that the events now between `start_s` and `end_s` are right, and are all of them.

        That holds for one `person` and the named `actions`, or by default for all of each.
        """
        with self._step() as draft:
            named = [actions] if isinstance(actions, str) else actions
            subjects = self._subjects(draft.at, person, named)
            self._review(draft, subjects, [draft.at.span(start_s, end_s)])

    def record(
        self,
        reviewed: Mapping[Subject, Sequence[Interval]],
        events: Sequence[Event] = (),
        said: str | None = None,
    ) -> None:
        """In one edit, add `events`, and mark spans as reviewed for each (person, action)."""
        with self._step() as draft:
            for e in events:
                event = self._new_event(draft.at, e.person, e.action, e.onset_s, e.offset_s)
                draft.changes.append(self._about(draft.at, "add", event))
            groups: dict[tuple[Interval, ...], list[Subject]] = {}
            for (person, action), own in reviewed.items():
                subject = person and draft.at.person(person), self.action_named(action)
                windows = spans.union(draft.at.span(*window) for window in own)
                groups.setdefault(tuple(windows), []).append(subject)
            for windows_s, subjects in groups.items():
                self._review(draft, subjects, windows_s)
            draft.said = said or draft.said

    def name(self, person: str, name: str) -> None:
        """Name a person. Giving someone another person's name merges the two, with a warning."""
        with self._step() as draft:
            person, name = draft.at.person(person), checked_name(name)
            self._require_author("name", person, f"the name {person}")
            anchors = draft.at.spread(person)
            draft.said, draft.tells_counts = f"Named {who(person)} {name}", False
            if is_taken := name != person and name in self.result.assignment.persons:
                draft.changes.append(self._merge(draft.at, name, person))
                draft.said = f"Merged {who(person)} with {who(name)}, who had that name"
            draft.changes.append(Change("name", person, anchors, name=name))
        if is_taken:
            _log.warning("%s. Undo that if they are two people.", draft.said)

    def merge(self, person: str, other: str) -> None:
        """Make two people one. They are called as `person` is, unless only `other` has a name."""
        with self._step() as draft:
            person, other = draft.at.person(person), draft.at.person(other)
            if person == other:
                raise MienError(f"Can't merge {who(person)} with themselves.")
            draft.changes.append(self._merge(draft.at, person, other))
            if other in draft.at.people.named and person not in draft.at.people.named:
                person, other = other, person
            self._require_author("name", other, f"the name {other}")
            draft.said = f"Merged {who(other)} into {who(person)}"

    def split(self, person: str, time_s: float) -> None:
        """From `time_s` on, make a person someone else: `3` becomes `3_part2`."""
        with self._step() as draft:
            person, time_s = draft.at.person(person), draft.at.frame_times(time_s, time_s)[0]
            after, *before = draft.at.either_side(person, time_s)
            if not before:
                raise MienError(f"Person {person} is not in view before {time_s:.2f} s.")
            draft.changes.append(Change("split", person, (after,), tuple(before), start_s=time_s))
            later = self.result.assignment.new_name(person)
            draft.said = f"Split {who(person)}, who is {later} from {clock(time_s)} on"

    def swap(self, person: str, other: str, time_s: float) -> None:
        """From `time_s` on, exchange two people."""
        with self._step() as draft:
            pair = draft.at.person(person), draft.at.person(other)
            time_s = draft.at.frame_times(time_s, time_s)[0]
            self._refuse_to_reverse(draft.at, "swap", set(pair), time_s)
            first, second = (draft.at.either_side(own, time_s) for own in pair)
            draft.changes.append(Change("swap", pair[0], first, second, start_s=time_s))
            draft.said = f"Swapped {who(pair[0])} and {who(pair[1])} from {clock(time_s)} on"

    def drop(self, person: str) -> None:
        """Take a person out of every table."""
        with self._step() as draft:
            person = draft.at.person(person)
            anchors, seen = draft.at.spread(person), spans.union(draft.at.seen(person))
            change = Change("drop", person, anchors, start_s=seen[0][0], end_s=seen[-1][1])
            draft.changes.append(change)
            draft.said = f"Dropped {who(person)}"

    def define(
        self,
        action: str,
        key: str | None = None,
        *,
        moment: bool = False,
        meaning: str | None = None,
    ) -> None:
        """Add an `action` to code by hand, with its `key` and its `meaning` in the review page.

        A `moment` has no duration.
        """
        self.define_all([Code(action, key, bool(moment), meaning)])

    def define_all(self, ethogram: Iterable[Code]) -> None:
        with self._step() as draft:
            codes = [checked_code(c._replace(action=self.action_named(c.action))) for c in ethogram]
            every = self.tables.codings.scheme.codes | {code.action: code for code in codes}
            for code in codes:
                self._require_author("define", code.action, f"the action {code.action}")
                for other in every.values():
                    if code.key and other.key == code.key and other.action != code.action:
                        raise MienError(f"The key {code.key} is taken by {other.action}.")
                fields: dict[str, Any] = {"key": code.key, "moment": code.moment}
                fields |= {"name": code.meaning, "own": self._is_own(code.action)}
                draft.changes.append(Change("define", actions=(code.action,), **fields))
            draft.said = f"Defined {', '.join(code.action for code in codes)}"

    def mark_episode(self, name: str, start_s: float, end_s: float) -> None:
        """Mark a span as an episode, or as one more part of it."""
        with self._step() as draft:
            name, (start_s, end_s) = checked_name(name), draft.at.span(start_s, end_s)
            if name.casefold() == "whole":
                raise MienError("The tables use the name whole for the whole recording.")
            self._require_author("episode", name, f"the episode {name}")
            draft.changes.append(Change("episode", name=name, start_s=start_s, end_s=end_s))
            draft.said = f"Marked {clock(start_s)}–{clock(end_s)} as the episode {name}"

    def draw_area(
        self, name: str, corners: Iterable[Iterable[float]], *, excluded: bool = False
    ) -> None:
        """Draw a zone, or with `excluded` an area to ignore, through `corners`: (x, y) in pixels.

        The next `mien code` measures with it.
        """
        with self._step() as draft:
            name, kind = checked_name(name), "excluded area" if excluded else "zone"
            self._require_author("excluded" if excluded else "zone", name, f"the {kind} {name}")
            polygon = _polygon(corners, self.tables.run["width"], self.tables.run["height"])
            change = Change("excluded" if excluded else "zone", name=name, corners=polygon)
            draft.changes.append(change)
            draft.said = f"Drew the {kind} {name}"

    def remove(self, kind: Literal["episode", "zone", "excluded"], name: str) -> None:
        """Remove an episode or an area that you made."""
        with self._step() as draft:
            is_known = (kind, name) in self.tables.codings.scheme.authors
            if kind not in ("episode", "zone", "excluded") or not is_known:
                raise MienError(f"No {kind} called {name!r} was made by an edit.")
            self._require_author(kind, name, name)
            draft.changes.append(Change(kind, name=name, remove=True))
            draft.said = f"Removed the {kind.replace('excluded', 'excluded area')} {name}"

    def use_for_tables(self, *coders: str) -> None:
        """Choose whose codings feed the tables; with nobody, the machine's alone.

        Each coder decides over those before them, wherever they have judged or reviewed.
        """
        with self._step() as draft:
            chosen = tuple(dict.fromkeys(map(self.tables.coder_named, coders)))
            draft.changes.append(Change("use", coders=chosen))
            draft.said = f"The tables now follow {', then '.join(chosen) or 'the machine alone'}"

    def _is_own(self, action: str) -> bool:
        is_machines = action in self.tables.machine_actions or is_stay(action) or target_of(action)
        return action in self.tables.codings.scheme.own_actions or not is_machines

    def action_named(self, given: object) -> str:
        """The action of that name, in the spelling that it has already."""
        name, scheme = checked_name(given), self.tables.codings.scheme
        known = [*sorted(scheme.own_actions), *self.tables.machine_actions]
        if name in signal.measures():
            raise MienError(f"{name} is the name of a measure, and can't be an action's.")
        alike = (a for a in known if _plain(a) == _plain(name))
        return name if name in known else next(alike, name)

    def _new_event(
        self, at: Pointer, person: object, action: str, onset_s: float, offset_s: float | None
    ) -> Event:
        onset_s, offset_s = at.frame_times(onset_s, onset_s if offset_s is None else offset_s)
        apex_s = self.result.timeline.snap((onset_s + offset_s) / 2)
        named = person_name(person)
        return Event(
            named and at.person(named), self.action_named(action), onset_s, apex_s, offset_s
        )

    def _place(
        self, draft: Draft, kind: EventKind, event: Event, old: Event | None, **fields: Any
    ) -> None:
        touched = [e for e in self.result.corrected.judgements.touching(event) if e is not old]
        fields |= {"beside": bool(touched), "was": old.status if old else "machine"}
        draft.changes.append(self._about(draft.at, kind, event, **fields))
        if not is_stay(event.action):
            draft.placed, draft.touched = event, touched

    def _about(self, at: Pointer, kind: EventKind, event: Event, **fields: Any) -> Change:
        if event.person is not None and is_stay(event.action):
            fields["who"] = at.across(event.person, self.result.timeline.extent(event))
        elif event.person is not None:
            fields["who"] = (at.nearest(event.person, event.apex_s),)
        if target := target_of(event.action):
            fields["other"] = (at.nearest(at.person(target), event.apex_s),)
        fields |= {"start_s": event.onset_s, "apex_s": event.apex_s, "end_s": event.offset_s}
        own = self._is_own(event.action)
        return Change(kind, event.person, actions=(event.action,), own=own, **fields)

    def _subjects(self, at: Pointer, person: object, named: Iterable[str] | None) -> list[Subject]:
        persons = [*self.tables.coding.persons, None] if person is None else [at.person(person)]
        if named is None and self.blind:
            raise MienError("Name the actions that you coded in this span.")
        if named is None:
            coding = self.result.coding
            actions = set(coding.actions)
            return [
                (p, action) for p, action in coding.subjects if p in persons and action in actions
            ]
        known = {*self.tables.machine_coding.subjects, *self.result.coding.subjects}
        of_people = {action for own, action in known if own is not None}
        of_scene = {action for own, action in known if own is None}
        # An action that Mien doesn't code is one that people do, not the scene.
        return [
            (own, action)
            for action in map(self.action_named, named)
            for own in persons
            if (
                action in of_scene if own is None else action in of_people or action not in of_scene
            )
            if own is None or own != target_of(action)
        ]

    def _review(self, draft: Draft, subjects: list[Subject], windows: Sequence[Interval]) -> None:
        at, standing = draft.at, self.result.corrected.judgements.standing
        # Those that are confirmed already too, or undoing that would leave them rejected.
        inside = [
            event
            for subject in subjects
            for event in standing.get(subject, [])
            if event.status != "added"
            if (
                spans.intersect([self.result.timeline.extent(event)], windows)
                if is_stay(event.action)
                else spans.holding(list(windows), event.apex_s) is not None
            )
        ]
        draft.changes += [self._about(at, "accept", event, was=event.status) for event in inside]
        accepted = [event for event in inside if event.status == "machine"]
        groups: dict[tuple[str | None, bool, str | None], list[str]] = {}
        for person, action in subjects:
            groups.setdefault((person, self._is_own(action), target_of(action)), []).append(action)
        for (person, own, target), actions in groups.items():
            for start_s, end_s in windows:
                fields: dict[str, Any] = {"start_s": start_s, "end_s": end_s, "own": own}
                if person is not None:
                    fields["who"] = at.across(person, (start_s, end_s))
                    fields["seen_s"] = tuple(spans.union(at.seen(person)))
                if target is not None:
                    fields["other"] = at.across(at.person(target), (start_s, end_s))
                draft.changes.append(Change("reviewed", person, actions=tuple(actions), **fields))
        names = list(dict.fromkeys(action for _, action in subjects))
        draft.said = (
            f"Marked {spans.total_s(windows):.1f} s as reviewed for "
            f"{', '.join(names) if len(names) <= 6 else f'{len(names)} actions'} of "
            f"{', '.join(dict.fromkeys(who(person) for person, _ in subjects))}"
            + f". Events accepted with it: {len(accepted)}"
            * bool(accepted)
        )

    def _merge(self, at: Pointer, person: str, other: str) -> Change:
        self._refuse_to_reverse(at, "split", {person, other})
        return Change("merge", person, at.spread(person), at.spread(other))

    def _require_author(self, kind: str, name: str, words: str) -> None:
        """Refuse to change what another coder has made."""
        author = self.tables.codings.scheme.authors.get((kind, name), self.coder)
        if author != self.coder:
            raise MienError(f"Only {author}, who made {words}, can change it.")

    def _refuse_to_reverse(
        self, at: Pointer, kind: str, pair: set[str], time_s: float | None = None
    ) -> None:
        """Refuse to reverse another coder's split or swap of these two people."""
        for edit in self.tables.codings.standing:
            change = edit.changes[0]
            if change.kind == kind and edit.coder != self.coder:
                is_near = time_s is None or abs(time_s - change.start_s) < _SAME_SWAP_S
                if is_near and at.people.persons_under(change.who + change.other) == pair:
                    raise MienError(
                        f"That would reverse a {kind} by {edit.by}. Ask them to undo it."
                    )


def checked_code(code: Code) -> Code:
    """An entry of an ethogram, with its key in capitals."""
    key = code.key.strip().upper() if isinstance(code.key, str) else code.key
    if key and not (isinstance(key, str) and len(key) == 1 and key.isalnum()):
        raise MienError(f"The key of {code.action} must be one letter or digit, not {code.key!r}.")
    meaning = " ".join(str(code.meaning or "").split())[:2000]
    return Code(checked_name(code.action), key or None, code.moment, meaning or None)


def _plain(action: str) -> str:
    return action.casefold().replace(" ", "_")


def _polygon(corners: Any, width: int, height: int) -> tuple[tuple[float, float], ...]:
    try:
        x, y = np.array(list(corners), float).round(1).T
        area_px2 = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
        is_inside = min(x.min(), y.min()) >= 0 and x.max() <= width and y.max() <= height
    except (TypeError, ValueError):
        area_px2, is_inside = 0, False
    if not (is_inside and area_px2 > _LEAST_AREA_PX2 and len(x) <= MOST_CORNERS):
        raise MienError(
            f"An area needs 3 to {MOST_CORNERS} corners (x, y) that enclose part of the "
            f"{width}×{height} picture, in pixels."
        )
    return tuple(zip(x.tolist(), y.tolist(), strict=True))

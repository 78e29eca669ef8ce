"""Which of a result's persons each participant is. Where that isn't plain, nobody is."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from mien.formats.annotations.vocabulary import same_name
from mien.formats.selection import ExportSelection
from mien.phrases import listed
from mien.results import Result, spans
from mien.results.events import ZONE_PREFIX
from mien.results.series import within
from mien.results.spans import Interval
from mien.results.storage.columns import numpy_columns
from mien.study.sheet.entries import Entry, Member

# A place is a seat if someone is there for this share of the time in which anyone is in view.
SEATED_SHARE = 0.5
# Someone else who is there for this share of a sitter's time is as likely to be the participant.
RIVAL_SHARE = 0.5
# Below this share of it, they are passing by.
PASSING_SHARE = 0.2
# Someone sits at a place if they are within reach of it for this share of their time.
STAYING_SHARE = 0.8
# Someone belongs to a zone if they are in it for this share of their time.
IN_ZONE_SHARE = 0.5
# Neighbours have seats if each keeps to their side for this share, which allows for leaning over.
OWN_SIDE_SHARE = 0.9
# Two tracks of one person can both be in view for a moment, but only for a small part of either.
HANDOVER_S, HANDOVER_SHARE = 1.0, 0.25
# How far from the picture's centre line, in its widths, a lone sitter is plainly on one side.
OFF_CENTRE = 0.05

_FIX = "Name them in the result, or give zones"


@dataclass
class SeatAssignment:
    persons: dict[str, list[str]] = field(default_factory=dict)
    """For each participant who was found, the result's persons that they are."""
    problems: dict[str, str] = field(default_factory=dict)
    """Why each of the others was not."""
    notes: dict[str, str] = field(default_factory=dict)
    """What deserves a look, about some who were."""


class _UnclearError(Exception):
    pass


@dataclass(frozen=True)
class _Track:
    person: str
    times_s: np.ndarray
    centres_px: np.ndarray
    reach_px: float
    in_view: list[Interval]
    has_face: bool

    @cached_property
    def seconds(self) -> float:
        return spans.total_s(self.in_view)

    @cached_property
    def home_px(self) -> np.ndarray:
        return np.median(self.centres_px, axis=0)

    def share_near(self, other: "_Track") -> float:
        distances_px = np.abs(self.centres_px - other.home_px).max(axis=1)
        return float(np.mean(distances_px <= other.reach_px))


# Tracks that follow one another, the longest first.
_Place = list[_Track]


def selection_of(
    result: Result, entry: Entry, seating: SeatAssignment, *, by_role: bool = False
) -> ExportSelection:
    """The recording with each participant under their name or role, in the sheet's order."""
    if not entry.members:
        return ExportSelection.of(result)
    persons = {
        member.label if by_role else member.participant: seating.persons[member.participant]
        for member in entry.members
        if member.participant in seating.persons
    }
    return ExportSelection(result, persons, entry.excluded)


def assign_seats(result: Result, entry: Entry) -> SeatAssignment:
    """A name that the user gave in the result comes first, then the zone, then the seat."""
    seating = SeatAssignment()
    if not entry.members:
        return seating
    named = {
        same_name(person): person
        for person in result.coding.persons
        if person not in result.machine_coding.persons
    }
    tracks, by_name = _tracks(result, entry), {}
    faces_above = {track.person: host for track in tracks if (host := _face_above(track, tracks))}
    lasting = [t.person for t in tracks if t.seconds >= PASSING_SHARE * tracks[0].seconds]
    tracks = [track for track in tracks if track.person not in faces_above]
    for member in entry.members:
        keys = {same_name(member.participant), same_name(member.role)} & named.keys()
        if keys:
            by_name[member.participant] = sorted(named[key] for key in keys)
    for member in entry.members:
        others: list[str] = []
        try:
            if not (persons := by_name.get(member.participant, [])):
                sitter, *others = _sitter_and_others(_find(result, entry, member, tracks, by_name))
                persons = [sitter]
        except _UnclearError as why:
            seating.problems[member.participant] = str(why)
            continue
        seating.persons[member.participant] = persons
        if len(persons) > 1:
            seating.notes[member.participant] = (
                f"persons {listed(persons)} have their name and their role, and are counted as one"
            )
        elif others:
            seating.notes[member.participant] = (
                f"person {others[0]} has that place for a short while, and is left out. "
                f"If that is person {persons[0]} again, merge them"
            )
        elif left_out := [person for person in lasting if faces_above.get(person) in persons]:
            seating.notes[member.participant] = (
                f"person {left_out[0]} is in the same place with no face, and is left out"
            )
    _refuse_doubles(seating, set(by_name))
    return seating


def _find(
    result: Result,
    entry: Entry,
    member: Member,
    tracks: list[_Track],
    by_name: dict[str, list[str]],
) -> _Place:
    if not tracks:
        raise _UnclearError("nobody is in view")
    if member.zone:
        there = [t for t in tracks if _share_in(result, entry, member.zone, t) >= IN_ZONE_SHARE]
        place = _only_one(there, f"in the zone {member.zone}")
    elif member.seat:
        place = _seat(tracks, member.seat, entry, result.run["width"])
    elif len(entry.members) - len(by_name) == 1:
        taken = {person for persons in by_name.values() for person in persons}
        place = _only_one([track for track in tracks if track.person not in taken], "in view")
    else:
        raise _UnclearError("the sheet gives no seat or zone, and nobody has this name or role")
    return place


def _sitter_and_others(place: _Place) -> list[str]:
    """Mien joins someone who comes back by their looks, so a second person may be a stranger."""
    sitter, *others = place
    if sum(track.seconds for track in others) >= PASSING_SHARE * sitter.seconds:
        raise _UnclearError(
            f"persons {listed([track.person for track in place])} follow one another there. "
            "Merge them if they are one, name the participant, or exclude the other's time"
        )
    return [track.person for track in place]


def _refuse_doubles(seating: SeatAssignment, named: set[str]) -> None:
    claims = defaultdict(list)
    for participant, persons in seating.persons.items():
        for person in persons:
            claims[person].append(participant)
    for person, participants in claims.items():
        for participant in set(participants) - named if len(participants) > 1 else ():
            seating.persons.pop(participant, None)
            seating.notes.pop(participant, None)
            seating.problems[participant] = f"person {person} fits {listed(participants)}. {_FIX}"


def _tracks(result: Result, entry: Entry) -> list[_Track]:
    """Where each person is in the time that the study counts, the longest in view first."""
    timeline = result.timeline
    episodes = [interval for own in entry.episodes.values() for interval in own]
    window = spans.subtract(episodes or [(-np.inf, np.inf)], entry.excluded)
    rows: dict[tuple[str, str], list[np.ndarray]] = defaultdict(list)
    names = ["frame", "time_s", "x_px", "y_px", "width_px"]
    for table in ("faces", "people"):
        for batch in result.batches(table, ["person", *names]):
            piece = numpy_columns(batch)
            values = np.column_stack([piece[name] for name in names])
            keep = within(window, piece["time_s"]) & np.isfinite(values).all(axis=1)
            for person in set(piece["person"][keep]) - {None}:
                rows[person, table].append(values[keep & (piece["person"] == person)])
    tracks = []
    for person in result.coding.persons:
        faces, bodies = (
            np.concatenate([np.zeros((0, 5)), *rows[person, table]])
            for table in ("faces", "people")
        )
        # A face's centre is steadier than a body's, and its seat is about two faces wide.
        own, widths = (faces, 1.0) if 2 * len(faces) >= len(bodies) else (bodies, 0.5)
        if len(own):
            in_view = timeline.covered_by(np.union1d(faces[:, 0], bodies[:, 0]).astype(int))
            reach_px = widths * float(np.median(own[:, 4]))
            tracks.append(_Track(person, own[:, 1], own[:, 2:4], reach_px, in_view, own is faces))
    return sorted(tracks, key=lambda track: -track.seconds)


def _face_above(track: _Track, tracks: list[_Track]) -> str | None:
    """The person whose face is just above a faceless track, which may well be part of them."""
    for other in () if track.has_face else tracks:
        is_near = other.has_face and abs(track.home_px[0] - other.home_px[0]) <= other.reach_px
        both_s = spans.total_s(spans.intersect(track.in_view, other.in_view)) if is_near else 0
        if both_s >= STAYING_SHARE * track.seconds:
            return other.person
    return None


def _in_view(place: _Place) -> list[Interval]:
    return spans.union(interval for track in place for interval in track.in_view)


def _follows(track: _Track, place: _Place) -> bool:
    both_s = spans.total_s(spans.intersect(track.in_view, _in_view(place)))
    return both_s <= min(HANDOVER_S, HANDOVER_SHARE * track.seconds)


def _only_one(tracks: list[_Track], where: str) -> _Place:
    if not tracks:
        raise _UnclearError(f"nobody stays {where}")
    place, others = tracks[:1], _Place()
    for track in tracks[1:]:
        (place if _follows(track, place) else others).append(track)
    if spans.total_s(_in_view(others)) >= RIVAL_SHARE * spans.total_s(_in_view(place)):
        persons = listed([place[0].person, others[0].person])
        raise _UnclearError(f"persons {persons} are both {where}. Give a seat, or name them")
    return place


def _share_in(result: Result, entry: Entry, zone: str, track: _Track) -> float:
    """By the body, where it has stays in the zone, and otherwise by the face."""
    from mien.people.zones import Zone

    zones = {**result.run["settings"]["zones"], **entry.zones}
    name = next((name for name in zones if same_name(name) == same_name(zone)), None)
    if name is None:
        raise _UnclearError(f"there is no zone {zone}")
    stays = map(result.timeline.extent, result.coding.events_of(track.person, ZONE_PREFIX + name))
    area = Zone(name, tuple((x, y) for x, y in zones[name]))
    by_face = area.contains(*track.centres_px.T)
    return float(np.mean(within(spans.union(stays), track.times_s) | by_face))


def _seat(tracks: list[_Track], seat: str, entry: Entry, width_px: int) -> _Place:
    places: list[_Place] = []
    for track in tracks:
        near = (p for p in places if track.share_near(p[0]) >= STAYING_SHARE and _follows(track, p))
        if (place := next(near, None)) is None:
            places.append(place := [])
        place.append(track)
    held = sorted(((spans.total_s(_in_view(p)), p) for p in places), key=lambda own: -own[0])
    seated = [own for own in held if own[0] >= SEATED_SHARE * spans.total_s(_in_view(tracks))]
    wanted = [member.seat for member in entry.members if member.seat]
    fewest = {"left": 2, "right": 2, "middle": 3}
    count = max(len(wanted), *(fewest.get(own) or int(own) for own in wanted))
    rivals = [own for own in held[count:] if seated and own[0] >= RIVAL_SHARE * seated[-1][0]]
    is_alone = len(held) == 1 or held[1][0] < PASSING_SHARE * held[0][0]
    if len(entry.members) == len(seated) == 1 and is_alone and seat in fewest:
        side = seated[0][1][0].home_px[0] / width_px - 0.5
        if seat == ("left" if side < -OFF_CENTRE else "right" if side > OFF_CENTRE else "middle"):
            return seated[0][1]
    if len(seated) != count or rivals or (seat == "middle" and count % 2 == 0):
        found = len(held[:count]) + len(rivals) if rivals else len(seated)
        raise _UnclearError(f"the seats call for {count} sitters, and Mien sees {found}. {_FIX}")
    row = sorted((place for _, place in seated), key=lambda place: place[0].home_px[0])
    for left, right in pairwise(row):
        _check_sides(left, right)
    return row[({"left": 1, "middle": count // 2 + 1, "right": count}.get(seat) or int(seat)) - 1]


def _check_sides(left: _Place, right: _Place) -> None:
    """Two neighbours must be apart, and each must keep to their own side."""
    first, second = left[0], right[0]
    between_px = (first.home_px[0] + second.home_px[0]) / 2
    apart = second.home_px[0] - first.home_px[0] > min(first.reach_px, second.reach_px) / 2
    xs_left, xs_right = (np.concatenate([t.centres_px[:, 0] for t in p]) for p in (left, right))
    on_own_side = min(np.mean(xs_left < between_px), np.mean(xs_right > between_px))
    if not apart or on_own_side < OWN_SIDE_SHARE:
        persons = listed([first.person, second.person])
        raise _UnclearError(f"persons {persons} don't keep to a left and a right seat. {_FIX}")

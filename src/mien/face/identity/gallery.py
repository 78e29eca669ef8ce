"""Who is who: the tracks that belong together, and those that are nobody."""

import bisect
import math
from collections.abc import Iterable

import numpy as np

from mien.face.identity.appearance import SAME
from mien.face.identity.appearance import distance as appearance_distance
from mien.face.identity.liveness import Liveness
from mien.face.shape.online_fit import GeometryFitter
from mien.networks.crops import Window

_POSE_CELL_DEG = 10.0
RETURNING = 0.35
"""The distance within which a face that is back in its place, at its size, is the same person's.

That is so after a hand has passed, and at a jump cut. Strangers who take each other's place in one
studio come as close as 0.36, and a false join is worse than a split."""
# It must be back too soon for a change of seats or, after a cut, at once.
_RETURN_S, _AT_ONCE_S = 3.0, 0.25
_SAME_SIZE = 0.2  # as the logarithm of a ratio
_MOST_VIEWS = 48
_REMEMBERED = 64
_LEAST_CLEAR_S = 0.4  # patterns fool the networks for less
_ESTABLISHED_S = 20.0  # someone seen for longer is no more worth remembering


class AppearanceGallery:
    """How someone looks: for each pose, the first appearance and the latest."""

    def __init__(self) -> None:
        self._views: dict[tuple[int, int, bool], np.ndarray] = {}
        self.appearances = np.zeros((0, 0), np.float32)

    def add(self, appearance: np.ndarray, view_deg: tuple[float, float]) -> None:
        yaw, pitch = _cell(view_deg)
        self._keep({(yaw, pitch, (yaw, pitch, False) in self._views): appearance})

    def take(self, other: "AppearanceGallery") -> None:
        self._keep({(yaw, pitch, True): view for (yaw, pitch, _), view in other._views.items()})

    def distance(self, appearance: np.ndarray) -> float:
        return appearance_distance(self.appearances, appearance) if self._views else math.inf

    def _keep(self, views: dict[tuple[int, int, bool], np.ndarray]) -> None:
        kept = [item for item in self._views.items() if item[0] not in views]
        self._views = dict([*kept, *views.items()][-_MOST_VIEWS:])
        self.appearances = np.array(list(self._views.values()))


def _cell(view_deg: tuple[float, float]) -> tuple[int, int]:
    return round(view_deg[0] / _POSE_CELL_DEG), round(view_deg[1] / _POSE_CELL_DEG)


class Identity:
    """`stays` holds the start, end and number of each of this person's tracks, in order."""

    def __init__(
        self, track: int, time_s: float, place: Window, shot: int, fitter: GeometryFitter
    ) -> None:
        self.stays = [(time_s, time_s, track)]
        self.place, self.shot = place, shot
        self.fitter: GeometryFitter | None = fitter
        self.gallery, self.liveness = AppearanceGallery(), Liveness()
        self.clear_s = 0.0
        """For how long the mesh was sure of this face."""

    @property
    def number(self) -> int:
        return self.stays[0][2]

    def seen(self, time_s: float, place: Window) -> None:
        start_s, _, track = self.stays[-1]
        self.stays[-1], self.place = (start_s, time_s, track), place

    def met(self, other: "Identity") -> bool:
        """Whether both were ever in view at once."""
        few, many = sorted((self.stays, other.stays), key=len)
        for start_s, end_s, _ in few:
            before = bisect.bisect_right(many, (end_s, math.inf, 0))
            if before and many[before - 1][1] >= start_s:
                return True
        return False

    def is_real(self, video_s: float) -> bool:
        """False for a pattern that fooled the networks briefly, and for a picture of a face."""
        return self.clear_s >= min(_LEAST_CLEAR_S, video_s / 2) and not self.liveness.is_picture


class IdentityGallery:
    """Everyone seen so far. The latest to have left can be recognised when they return."""

    def __init__(self) -> None:
        self.everyone: dict[int, Identity] = {}
        self._absent: list[Identity] = []

    def enter(self, person: Identity) -> None:
        self.everyone[person.number] = person

    def leave(self, person: Identity) -> None:
        self._absent.append(person)
        if len(self._absent) > _REMEMBERED:
            # The briefly seen go first, so that a crowd doesn't push out someone who sat there.
            older = self._absent[: _REMEMBERED // 2]
            forgotten = min(older, key=lambda other: min(other.clear_s, _ESTABLISHED_S))
            self._absent.remove(forgotten)
            forgotten.gallery, forgotten.fitter = AppearanceGallery(), None
            forgotten.liveness.forget_pictures()

    def recognise(self, person: Identity, appearance: np.ndarray) -> Identity:
        """The absent person whom `person` turns out to be, with both their stays, or `person`.

        `appearance` may also hold several, one in each column.
        """
        alike = [
            other
            for other in self._absent
            if other.gallery.distance(appearance) < _allowed(other, person)
            and not other.met(person)
        ]
        if any(a.met(b) for n, a in enumerate(alike) for b in alike[:n]):
            # Two who were in view together look alike, so only their places can tell them apart.
            alike = [other for other in alike if _near(other.place, person.place)]
            if len(alike) > 1:
                return person
        if not alike:
            return person
        return self.merge(min(alike, key=lambda other: other.gallery.distance(appearance)), person)

    def merge(self, known: Identity, person: Identity) -> Identity:
        """Make `person` part of someone `known` from earlier, who is then no longer absent."""
        self._absent = [other for other in self._absent if other is not known]
        for number in {known.number, person.number}:
            self.everyone.pop(number, None)
        known.stays, known.place = sorted(known.stays + person.stays), person.place
        known.gallery.take(person.gallery)
        known.clear_s += person.clear_s
        known.shot = person.shot
        known.liveness = (
            person.liveness if person.liveness.alive > known.liveness.alive else known.liveness
        )
        known.fitter = max(known.fitter, person.fitter, key=lambda one: one.offered if one else -1)
        self.enter(known)
        return known

    def people(self, video_s: float = math.inf) -> dict[int, int]:
        """For each track of a real person, in order, the first track of that person."""
        return _by_track(person for person in self.everyone.values() if person.is_real(video_s))

    def pictures(self) -> dict[int, int]:
        """The same for the faces that were clearly seen, and are pictures."""
        return _by_track(person for person in self.everyone.values() if person.liveness.is_picture)

    def focal_lengths_px(self) -> dict[int, float]:
        """By first track, each focal length that differs from the one that was assumed."""
        fitters = {
            number: person.fitter for number, person in self.everyone.items() if person.fitter
        }
        found = {number: fitter.focal_px() for number, fitter in fitters.items()}
        return {n: px for n, px in found.items() if px != fitters[n].geometry.camera.focal_px}


def _by_track(persons: Iterable[Identity]) -> dict[int, int]:
    return dict(sorted((track, person.number) for person in persons for *_, track in person.stays))


def _allowed(absent: Identity, present: Identity) -> float:
    away_s = present.stays[-1][0] - absent.stays[-1][1]
    is_soon = 0 < away_s < (_RETURN_S if absent.shot == present.shot else _AT_ONCE_S)
    is_same_size = abs(math.log(absent.place.side / present.place.side)) < _SAME_SIZE
    return RETURNING if is_soon and is_same_size and _near(absent.place, present.place) else SAME


def _near(a: Window, b: Window) -> bool:
    return math.dist(a[:2], b[:2]) < a.side / 2

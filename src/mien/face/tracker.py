"""Follow every face through a video."""

import math
from collections.abc import Iterable, Sequence

from mien.face.face import Face
from mien.face.foresight import lanes
from mien.face.head import FaceSettings
from mien.face.person import Roster
from mien.face.search import SWEEP_S, Search, covers
from mien.face.still import new_looks
from mien.face.stride import Stride
from mien.face.track import Track
from mien.video import Frame
from mien.video.frame import Box

_MISSED_S = 2.0


class FaceTracker:
    """Give it a video's frames in order. The same frames always give the same faces."""

    def __init__(self, settings: FaceSettings | None = None) -> None:
        self._settings = settings or FaceSettings()
        self._search, self._roster, self._lanes = Search(), Roster(), lanes()
        self._tracks: list[Track] = []
        self._track_count = 0
        self._missed: list[tuple[float, Box]] = []
        self._first_s, self._last_s = math.inf, -math.inf
        self._size = (0, 0)

    def update(
        self, frame: Frame, hints: Iterable[Box] = (), coming: Sequence[Frame] = ()
    ) -> list[Face]:
        """The faces in `frame`, oldest track first. `hints` are boxes in which a head is likely.

        Given the frames that are `coming` next, other threads begin on them. No result changes.
        """
        time_s, size = frame.time_s, (frame.width, frame.height)
        self._first_s, self._last_s = min(self._first_s, time_s), time_s
        followed = self._follow(frame, coming) if size == self._size else {}
        self._size = size
        ended = [track for track in self._tracks if track not in followed]
        for track in ended:
            track.end()
        self._missed = [(time_s, track.look.box) for track in ended] + [
            miss for miss in self._missed if time_s - miss[0] < _MISSED_S
        ]

        known = [stride.look.sighting.next_window for stride in followed.values()]
        places = [*(box for _, box in self._missed), *hints]
        detections = self._search.update(frame, known, places, urgent=bool(ended))
        for look in new_looks(frame, detections, known):
            track = Track(self._track_count, look, frame, self._roster, self._settings)
            followed[track] = Stride(look)
            self._track_count += 1
        self._tracks = list(followed)

        moving = time_s - self._search.stirred_s <= SWEEP_S
        moving = moving or any(track.person.life.alive for track in self._tracks)
        return [
            track.update(stride, frame, beside_motion=moving) for track, stride in followed.items()
        ]

    def people(self) -> dict[int, int]:
        """For each track so far, the first track of the same person, in the order of the tracks.

        Tracks that are nobody, such as a poster or a pattern, are left out. A person's tracks never
        overlap in time.
        """
        video_s = self._last_s - self._first_s
        real = [person for person in self._roster.everyone.values() if person.is_real(video_s)]
        return dict(sorted((track, person.number) for person in real for *_, track in person.stays))

    def focal_lengths_px(self) -> dict[int, float]:
        """For each person, by first track, the focal length that their turning points to.

        Poses keep to one camera as they stream, since a change would look like a movement.
        `pose.refocused` carries them over to this one. Empty if the focal length was given.
        """
        if self._settings.focal_length_px:
            return {}
        people = self._roster.everyone.items()
        return {number: person.fitter.focal_px() for number, person in people if person.fitter}

    def _follow(self, frame: Frame, coming: Sequence[Frame]) -> dict[Track, Stride]:
        """The tracks that go on."""
        followed: dict[Track, Stride] = {}
        for track in self._tracks:
            stride = track.foresight.take(frame, coming, self._lanes)
            if not stride or not track.continues_in(stride, frame):
                continue
            followed[track] = stride
            # When one head passes behind another, both tracks end up on the front one.
            window = stride.look.sighting.next_window
            rivals = [
                one
                for one, its in followed.items()
                if covers(its.look.sighting.next_window, window)
            ]
            if len(rivals) > 1:
                rivals.sort(
                    key=lambda one: one.person.gallery.distance(followed[one].look.appearance)
                )
                for loser in rivals[1:]:
                    del followed[loser]
        return followed

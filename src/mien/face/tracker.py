"""Follow every face through a video."""

import math
from collections.abc import Iterable, Sequence

from mien.face.detection.confirmation import covers, new_observations
from mien.face.detection.schedule import SWEEP_S, DetectionSchedule
from mien.face.face import Face
from mien.face.identity.gallery import IdentityGallery
from mien.face.landmarks.keyframes import TrackStep
from mien.face.landmarks.observation import Observation
from mien.face.networks.blazeface import Detection
from mien.face.settings import FaceSettings
from mien.face.track import FaceTrack
from mien.networks.crops import Window
from mien.shots import Framing
from mien.video import Frame
from mien.video.frame import Box

_SOUGHT_S = 2.0  # for this long a lost face is sought where it was


class FaceTracker:
    """Give it a video's frames in order. The same frames always give the same faces."""

    def __init__(self, settings: FaceSettings | None = None) -> None:
        self._settings = settings or FaceSettings()
        self._schedule, self._identities = DetectionSchedule(), IdentityGallery()
        self._tracks: list[FaceTrack] = []
        self._track_count = 0
        self._lost: list[tuple[float, Window]] = []
        self._first_s, self._last_s = math.inf, -math.inf
        self._steady = Framing.steady(0, 0)

    def update(
        self,
        frame: Frame,
        hints: Iterable[Box] = (),
        coming: Sequence[Frame] = (),
        framing: Framing | None = None,
    ) -> list[Face]:
        """The faces in `frame`, oldest track first. `hints` are boxes in which a head is likely.

        Given the frames that are `coming` next, it works in batches: quicker, with the same result.
        `framing`, from `mien.shots.ShotTracker`, tells of tiles, cuts, light and camera motion.
        Without it the picture is taken to be that of one fixed camera.
        """
        time_s = frame.time_s
        self._first_s, self._last_s = min(self._first_s, time_s), time_s
        resized = self._steady.tiles[0].box[2:] != (frame.width, frame.height)
        if resized:
            self._steady = Framing.steady(frame.width, frame.height)
        framing = framing or self._steady
        followed = {} if resized else self._follow(frame, coming, framing)
        ended = [track for track in self._tracks if track not in followed]
        for track in ended:
            track.end()
        just_lost = [track.window for track in ended]
        self._lost = [(time_s, window) for window in just_lost] + [
            lost for lost in self._lost if time_s - lost[0] < _SOUGHT_S
        ]

        known = [step.observation.mesh_output.next_window for step in followed.values()]
        detections = self._schedule.update(
            frame,
            known,
            [window for _, window in self._lost],
            hints,
            urgent=bool(ended) or framing.cut,
        )
        # A face that outlasts a cut may be too small or too far turned for the detector.
        detections += [Detection(track.window, 0.0) for track in ended if track.may_go_on]
        for observation in new_observations(frame, detections, known):
            tile = framing.tile_at(*observation.mesh_output.next_window[:2])
            track = FaceTrack(
                self._track_count, observation, frame, tile, self._identities, self._settings
            )
            followed[track] = TrackStep(observation)
            self._track_count += 1
        self._tracks = list(followed)

        moving = time_s - self._schedule.motion_s <= SWEEP_S
        moving = moving or any(track.person.liveness.alive for track in self._tracks)
        return [track.update(step, frame, beside_motion=moving) for track, step in followed.items()]

    @property
    def observations(self) -> list[Observation]:
        """What lies behind each face that `update` last gave."""
        return [track.observation for track in self._tracks]

    def people(self) -> dict[int, int]:
        """For each track so far, the first track of the same person, in the order of the tracks.

        Tracks that are nobody, such as a poster or a pattern, are left out. A person's tracks never
        overlap in time.
        """
        return self._identities.people(self._last_s - self._first_s)

    def pictures(self) -> dict[int, int]:
        """The same for the faces that were clearly seen, and are pictures."""
        return self._identities.pictures()

    def focal_lengths_px(self) -> dict[int, float]:
        """For each person, by first track, the focal length that their turning points to.

        Poses keep to one camera as they stream, since a change would look like a movement.
        `camera.refocused` carries them over to this one. Only those that differ from it are given.
        """
        return {} if self._settings.focal_length_px else self._identities.focal_lengths_px()

    def finish(self) -> IdentityGallery:
        """End every track, and give all that is known of those who were seen."""
        while self._tracks:
            self._tracks.pop(0).end()
        return self._identities

    def _follow(
        self, frame: Frame, coming: Sequence[Frame], framing: Framing
    ) -> dict[FaceTrack, TrackStep]:
        """The tracks that go on, each with its step into `frame`."""
        followed: dict[FaceTrack, TrackStep] = {}
        for track in self._tracks:
            step = track.prefetcher.take(frame, coming)
            if not step or not track.continues_in(step, frame, framing):
                continue
            followed[track] = step
            # When one head passes behind another, both tracks end up on the front one.
            window = step.observation.mesh_output.next_window
            rivals = [
                other
                for other, its in followed.items()
                if covers(its.observation.mesh_output.next_window, window)
            ]
            if len(rivals) > 1:
                rivals.sort(
                    key=lambda one: one.person.gallery.distance(
                        followed[one].observation.appearance
                    )
                )
                for loser in rivals[1:]:
                    del followed[loser]
        return followed

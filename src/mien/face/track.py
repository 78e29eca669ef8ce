"""One face, followed for as long as it stays in view and stays the same face."""

import math
from collections import deque

import numpy as np

from mien.face import likeness, visibility
from mien.face.balance import Balance
from mien.face.face import COVERED, FROZEN, TOO_SMALL, Face, Reasons, measure
from mien.face.fitter import GeometryFitter
from mien.face.foresight import Foresight
from mien.face.head import FaceSettings, Head
from mien.face.look import Look
from mien.face.person import Person, Roster
from mien.face.pose import Camera
from mien.face.stall import Stall
from mien.face.stride import Stride, first_trace
from mien.video import Frame

# One minus the correlation of two patches in a row. Below the first there was no cut.
_SMOOTH_CHANGE, _RESTLESS_CHANGE = 0.05, 0.08
_JUMP_FACTOR = 6.0
# A head that is restless or well turned may differ from itself by up to `_STRANGER`.
_STRANGER, _FRONTAL_DEG, _TURNED_DEG = 0.55, 20.0, 45.0
_COMPARABLE_DEG, _SAME_POSE_DEG, _DISSOLVE_S = 35.0, 15.0, 1.5
_UNTOUCHED_LEVELS, _UNTOUCHED_SHARE = 5.0, 0.12
_REVIEW_S, _PROBATION_S = 0.3, 1.0
_UNCOVERED_MARGIN, _WORN_S = -1.5, 5.0
_FITTING_YAW_DEG, _FITTING_PITCH_DEG = 45.0, 35.0
_ALL_FROZEN = Reasons(*[FROZEN] * len(Reasons._fields))


class Track:
    def __init__(
        self,
        number: int,
        look: Look,
        frame: Frame,
        roster: Roster,
        settings: FaceSettings,
    ) -> None:
        self.number, self.look, self._roster = number, look, roster
        camera = Camera.for_picture(frame.width, frame.height, settings.focal_length_px)
        self.foresight = Foresight(first_trace(look, frame, camera), settings.whole_mesh_s)
        self._balance = Balance()
        fitter = GeometryFitter(self._balance.anchors(look, frame.time_s), camera, frame.time_s)
        self.person = Person(number, frame.time_s, look.sighting.next_window, fitter)
        roster.enter(self.person)
        self.person = roster.recognise(self.person, look.appearance)
        # A shape that was fitted through another camera, before a change of size, is no use.
        known = self.person.fitter
        self.person.fitter = known if known and known.geometry.camera == camera else fitter
        self._head, self._stall = Head(self.person.fitter, settings), Stall(frame, look.box)
        self._usual_change = 0.0
        self._time_s, self._reviewed_s = frame.time_s, -math.inf
        self._covered = (visibility.cover_margins(look) > 0).tolist()
        self._covered_since_s = -math.inf
        self._on_probation: deque[tuple[float, np.ndarray, tuple[float, float]]] = deque()
        self._last_clear: tuple[Look, tuple[float, float]] | None = None

    def continues_in(self, stride: Stride, frame: Frame) -> bool:
        """False if this may be somebody else: after a cut, a dissolve, or a slip of the mesh."""
        look, change = stride.look, stride.change
        if change > _SMOOTH_CHANGE and not stride.is_smooth:
            if self._is_cut(look, frame):
                return False
            if change > _JUMP_FACTOR * self._usual_change:
                self._head.restart()
        self._usual_change += (change - self._usual_change) / 4
        if frame.time_s - self._reviewed_s >= _REVIEW_S and self._has_dissolved(look, frame.time_s):
            self._on_probation.clear()
            self._last_clear = None
            return False
        return True

    def end(self) -> None:
        for _, appearance, view_deg in self._on_probation:
            self.person.gallery.add(appearance, view_deg)
        if self._last_clear:
            self.person.gallery.add(self._last_clear[0].appearance, self._last_clear[1])
        self._roster.leave(self.person)

    def _has_dissolved(self, look: Look, time_s: float) -> bool:
        """Whether, in a second or so and with no turn or cover, it has become another face."""
        view_deg = self._head.pose.view_deg()
        return (
            math.hypot(*view_deg) < _COMPARABLE_DEG
            and look.sighting.logit > visibility.SURE_LOGIT
            and visibility.cover_margins(look).max() < _UNCOVERED_MARGIN
            and self.person.gallery.distance(look.appearance) > _STRANGER
            and any(
                time_s - then_s < _DISSOLVE_S
                and math.dist(view_deg, then_deg) < _SAME_POSE_DEG
                and likeness.distance(appearance, look.appearance) > _STRANGER
                for then_s, appearance, then_deg in self._on_probation
            )
        )

    def _is_cut(self, look: Look, frame: Frame) -> bool:
        angle_deg = math.hypot(*self._head.pose.view_deg())
        turn = (angle_deg - _FRONTAL_DEG) / (_TURNED_DEG - _FRONTAL_DEG)
        doubt = min(1.0, max(turn, self._usual_change / _RESTLESS_CHANGE))
        allowed = likeness.SAME + doubt * (_STRANGER - likeness.SAME)
        if likeness.distance(self.look.appearance, look.appearance) < allowed:
            return False
        if self.person.gallery.distance(look.appearance) < likeness.SAME:
            return False
        # Something that suddenly covers part of a face leaves the rest of it as it was.
        changes = self._stall.changes(frame)
        quiet, loud = changes[len(changes) // 4], changes[-3]
        untouched = quiet < max(_UNTOUCHED_LEVELS, _UNTOUCHED_SHARE * loud)
        return not (untouched and (any(self._covered) or visibility.cover_margins(look).max() > 0))

    def update(self, stride: Stride, frame: Frame, *, beside_motion: bool) -> Face:
        look, time_s, head = stride.look, frame.time_s, self._head
        elapsed_s = max(0.0, time_s - self._time_s)
        self.look, self._time_s = look, time_s
        anchors = self._balance.anchors(look, time_s)
        head.update(anchors, stride.flow, time_s)
        view_deg = head.pose.view_deg()

        person = self.person
        person.seen(time_s, look.sighting.next_window)
        person.beside_motion_s += elapsed_s * beside_motion
        self._stall.update(frame, look.box, had_life=person.life.expressed)
        self._update_cover(look, time_s)
        reasons = visibility.reasons_for(look, view_deg, self._covered, (frame.width, frame.height))
        sure = look.sighting.logit > visibility.SURE_LOGIT and reasons.pose not in (
            COVERED,
            TOO_SMALL,
        )
        person.clear_s += elapsed_s * sure
        if self._stall.frozen:
            reasons = _ALL_FROZEN
        elif sure and not reasons.pose and self._is_as_usual(time_s):
            self._learn(look, anchors, view_deg, time_s)
        life = self.person.life
        who = self.number, self.person.number, life.alive or life.shifted
        return measure(look, head.fitter.geometry, head.pose, reasons, *who)

    def _update_cover(self, look: Look, time_s: float) -> None:
        margins = zip(visibility.cover_margins(look).tolist(), self._covered, strict=True)
        covered = [margin > (_UNCOVERED_MARGIN if was else 0) for margin, was in margins]
        if any(covered) and not any(self._covered):
            self._covered_since_s = time_s
        self._covered = covered

    def _is_as_usual(self, time_s: float) -> bool:
        """Nothing is in front of the face, except what is worn: dark glasses or a mask."""
        return not any(self._covered) or time_s - self._covered_since_s > _WORN_S

    def _learn(
        self, look: Look, anchors: np.ndarray, view_deg: tuple[float, float], time_s: float
    ) -> None:
        self._last_clear = look, view_deg
        self.person.life.update(look, view_deg, time_s)
        frontal = abs(view_deg[0]) < _FITTING_YAW_DEG and abs(view_deg[1]) < _FITTING_PITCH_DEG
        if frontal and look.is_whole:
            self._head.fitter.offer(anchors, look.sighting.points, view_deg, time_s)
        if time_s - self._reviewed_s < _REVIEW_S:
            return
        self._reviewed_s = time_s
        self.person = self._roster.recognise(self.person, look.appearance)
        # A new appearance waits, lest a slow change to somebody else is learned step by step.
        gallery, waiting = self.person.gallery, self._on_probation
        if not len(gallery.appearances):
            gallery.add(look.appearance, view_deg)
        waiting.append((time_s, look.appearance, view_deg))
        while time_s - waiting[0][0] >= _PROBATION_S:
            gallery.add(*waiting.popleft()[1:])

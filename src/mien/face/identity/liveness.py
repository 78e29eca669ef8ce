"""Signs of life: what tells a person, even one who is asleep or hardly moves, from a picture."""

import math

from mien.face.identity.flatness import Flatness
from mien.face.landmarks.indices import INNER_LIPS, LEFT_BROW, MOUTH_CORNERS, RIGHT_BROW
from mien.face.landmarks.observation import Observation

_SMOOTHING_S, _WARM_UP_S, _LONGEST_STEP_S = 0.12, 0.2, 1.0
_FRONTAL_DEG, _SMALL_TURN_DEG = 30.0, 15.0
# How far each sign must range, on top of so many times its own jitter.
_LIPS_MM, _MOUTH_MM, _BROWS_MM, _TURN_DEG, _SHIFT_MM, _OPENING = 2.5, 6.0, 2.5, 6.0, 1.5, 0.1
_JITTERS = 2.0
# A blink takes eyes that were open by more than the second to this share of their opening.
_BLINK_SHARE, _LEAST_OPENING = 0.55, 0.15
# Portraits have open eyes, so a face whose eyes are mostly shut is someone asleep.
_SHUT_OPENING, _ASLEEP_S = 0.12, 0.4
# Parallax counts past both of these, which noise and compression don't reach in a photograph.
_PARALLAX_MM, _PARALLAX_PX = 0.8, 0.5
# It is sought after this share of the time watched so far, kept between these bounds.
_PARALLAX_WAIT, _SHORTEST_WAIT_S, _LONGEST_WAIT_S = 0.15, 0.2, 0.9
_LEAST_CHANGE = 0.35  # of `Comparison.change`, which reaches 0.25 in a compressed photograph
# Breathing or a tremor shifts a head again and again, and a fluke or a passer-by only now and then.
# So shifts are counted, and each comparison keeps this share of the count.
_SHIFTS_KEPT, _SOME_SHIFTS, _LIVING_SHIFTS = 0.97, 1.5, 2.5
# A face with no sign of life is a picture: soon if it keeps its place while other things move,
# and otherwise only after this long.
_FIXED_PICTURE_S, _ANY_PICTURE_S = 0.8, 20.0


class Liveness:
    """What a face has been seen to do. The flags only ever turn on."""

    def __init__(self) -> None:
        self.expressed = False
        """By its landmarks, it has blinked, spoken or changed its expression."""
        self.shifted = False
        """It has moved against its surroundings."""
        self._changed = False  # its expression or pose, and the pixels agree
        self._watched_s = self._fixed_s = self._shut_s = self._opening = 0.0
        self._time_s, self._compared_s = math.inf, -math.inf
        self._forget_expression()
        self._place = [_Sign(_SHIFT_MM), _Sign(_SHIFT_MM)]
        self._mm_per_px = 0.0
        self._flatness = Flatness()
        self._is_flat: bool | None = None
        self._shifts, self._keeps_shifting = 0.0, False

    @property
    def alive(self) -> bool:
        asleep = self._shut_s > max(_ASLEEP_S, self._watched_s / 2)
        return self._changed or asleep or self._keeps_shifting

    @property
    def is_picture(self) -> bool:
        fixed = not self.shifted and self._fixed_s >= _FIXED_PICTURE_S
        return not self.alive and (fixed or self._watched_s >= _ANY_PICTURE_S)

    def update(
        self,
        observation: Observation,
        view_deg: tuple[float, float],
        time_s: float,
        *,
        eyes_seen: bool,
        beside_motion: bool,
        camera_moving: bool,
    ) -> None:
        """Takes only frames in which nothing is passing in front of the face.

        `beside_motion` says that something else in the picture is moving.
        """
        if self.expressed and self._changed:
            return
        elapsed_s = min(max(0.0, time_s - self._time_s), _LONGEST_STEP_S)
        self._time_s = time_s
        self._watched_s += elapsed_s
        self._watch_expression(observation, view_deg, elapsed_s, eyes_seen=eyes_seen)
        if self._changed or self._keeps_shifting:
            return
        wait_s = min(max(_PARALLAX_WAIT * self._watched_s, _SHORTEST_WAIT_S), _LONGEST_WAIT_S)
        if time_s - self._compared_s >= wait_s:
            self._compared_s = time_s
            self._watch_parallax(observation, camera_moving=camera_moving)

        # Before a blank wall there is no parallax, but a fixed camera still shows a shift.
        self._mm_per_px = self._mm_per_px or observation.reading.mm_per_px
        left, top, width, height = observation.box
        centre_mm = (left + width / 2) * self._mm_per_px, (top + height / 2) * self._mm_per_px
        if camera_moving or self._is_flat:
            self._place = [_Sign(_SHIFT_MM), _Sign(_SHIFT_MM)]
        self.shifted |= _any_ranged(self._place, centre_mm, elapsed_s)
        if beside_motion and (self._is_flat or not camera_moving):
            self._fixed_s += elapsed_s

    def take(self, other: "Liveness") -> None:
        """Add what the same face was seen to do at another time."""
        self.expressed |= other.expressed
        self.shifted |= other.shifted
        self._changed |= other._changed
        self._keeps_shifting |= other._keeps_shifting
        self._watched_s += other._watched_s
        self._fixed_s += other._fixed_s
        self._shut_s += other._shut_s

    def forget_pictures(self) -> None:
        """Free the reference view, and keep what was concluded."""
        self._flatness = Flatness()

    def _forget_expression(self) -> None:
        self._lips = _Sign(_LIPS_MM)
        self._features = [_Sign(_MOUTH_MM), _Sign(_BROWS_MM), _Sign(_OPENING)]
        self._angles = [_Sign(_TURN_DEG), _Sign(_TURN_DEG)]

    def _watch_expression(
        self,
        observation: Observation,
        view_deg: tuple[float, float],
        elapsed_s: float,
        *,
        eyes_seen: bool,
    ) -> None:
        mm, opening = observation.reading.landmarks_mm, sum(observation.reading.openings) / 2
        self._shut_s += elapsed_s * (eyes_seen and opening < _SHUT_OPENING)
        spoke = blinked = False
        # The mesh reads a face differently as the head turns far, even a statue's.
        if math.hypot(*view_deg) < _FRONTAL_DEG:
            spoke = self._lips.update(mm[INNER_LIPS[1], 1] - mm[INNER_LIPS[0], 1], elapsed_s)
            blinked = self._opening > _LEAST_OPENING and opening < _BLINK_SHARE * self._opening
            self._opening += (elapsed_s if self._opening else 1) * (opening - self._opening)
        mouth = mm[MOUTH_CORNERS[1], 0] - mm[MOUTH_CORNERS[0], 0]
        brows = (mm[LEFT_BROW[2], 1] + mm[RIGHT_BROW[2], 1]) / 2
        changed = _any_ranged(self._features, (mouth, brows, opening), elapsed_s)
        turned = _any_ranged(self._angles, view_deg, elapsed_s)
        steady = all(sign.range < _SMALL_TURN_DEG for sign in self._angles)
        self.expressed |= spoke or blinked or (changed and steady)
        # The mesh can waver between two readings of a small picture, so the pixels must agree.
        if (spoke or blinked or changed or turned) and not self._changed:
            self._changed = self._flatness.compare(observation).change > _LEAST_CHANGE
            if not self._changed:
                self._forget_expression()

    def _watch_parallax(self, observation: Observation, *, camera_moving: bool) -> None:
        shift_px = self._flatness.compare(observation).shift_px
        least_px = max(_PARALLAX_PX, _PARALLAX_MM / observation.reading.mm_per_px)
        self._is_flat = None if shift_px is None else shift_px < least_px
        self._shifts = _SHIFTS_KEPT * self._shifts + (self._is_flat is False)
        if self._is_flat is False:
            self.shifted |= self._shifts > _SOME_SHIFTS
            # To a moving camera, a photograph on a desk shifts against the wall behind it too.
            self._keeps_shifting = self._shifts > _LIVING_SHIFTS and not camera_moving
            self.forget_pictures()
            self._flatness.compare(observation)


class _Sign:
    """Whether a measurement has ranged further than `least`, once its jitter is allowed for."""

    def __init__(self, least: float) -> None:
        self._least = least
        self._low, self._high = math.inf, -math.inf
        self._last = self._smooth = self._travel = self._age_s = 0.0
        self._count = 0

    @property
    def range(self) -> float:
        return self._high - self._low

    def update(self, value: float, elapsed_s: float) -> bool:
        self._travel += abs(value - self._last) if self._count else 0.0
        self._last = value
        self._count += 1
        self._age_s += elapsed_s
        share = max(min(0.5, elapsed_s / _SMOOTHING_S), 1 / self._count)
        self._smooth += share * (value - self._smooth)
        if self._age_s >= _WARM_UP_S:
            self._low, self._high = min(self._low, self._smooth), max(self._high, self._smooth)
        return bool(self.range > self._least + _JITTERS * self._travel / self._count)


def _any_ranged(signs: list[_Sign], values: tuple[float, ...], elapsed_s: float) -> bool:
    ranged = [sign.update(value, elapsed_s) for sign, value in zip(signs, values, strict=True)]
    return any(ranged)

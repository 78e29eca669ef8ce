"""Signs of life: what tells a person from a poster."""

import math

from mien.face.landmarks import INNER_LIPS, LEFT_BROW, MOUTH_CORNERS, RIGHT_BROW
from mien.face.look import Look

_SMOOTHING_S = 0.12
_WARM_UP_S = 0.2
_LONGEST_STEP_S = 1.0
_FRONTAL_DEG = 30.0
# How far each sign must range, on top of so many times its own jitter.
_LIPS_MM, _MOUTH_MM, _BROWS_MM, _TURN_DEG, _SHIFT_MM = 2.5, 6.0, 2.5, 6.0, 1.5
_JITTERS = 2.0
_BLINK_SHARE, _LEAST_OPENING = 0.55, 0.15


class Life:
    """What a face has been seen to do. The three flags only ever turn on."""

    def __init__(self) -> None:
        self.spoke_or_blinked = self.alive = self.shifted = False
        self._signs: list[_Sign] = []
        self.watched_s = self._opening = 0.0
        self._time_s = 0.0

    def update(self, look: Look, view_deg: tuple[float, float], time_s: float) -> None:
        """Takes only looks in which nothing covers the face."""
        if self.spoke_or_blinked:
            return
        mm, (left, top, width, height) = look.reading.landmarks_mm, look.box
        values = (
            mm[INNER_LIPS[1], 1] - mm[INNER_LIPS[0], 1],
            mm[MOUTH_CORNERS[1], 0] - mm[MOUTH_CORNERS[0], 0],
            (mm[LEFT_BROW[2], 1] + mm[RIGHT_BROW[2], 1]) / 2,
            *view_deg,
            left + width / 2,
            top + height / 2,
        )
        opening = sum(look.openings) / 2
        if not self._signs:
            shift_px = _SHIFT_MM / look.reading.mm_per_px
            ranges = _LIPS_MM, _MOUTH_MM, _BROWS_MM, _TURN_DEG, _TURN_DEG, shift_px, shift_px
            self._signs = list(map(_Sign, values, ranges))
            self._opening, self._time_s = opening, time_s
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        self.watched_s += min(elapsed_s, _LONGEST_STEP_S)
        lips, *others, right, down = (
            sign.update(float(value), elapsed_s)
            for sign, value in zip(self._signs, values, strict=True)
        )
        blinked = self._opening > _LEAST_OPENING and opening < _BLINK_SHARE * self._opening
        self._opening += min(1.0, elapsed_s) * (opening - self._opening)
        # The mesh reads lids and lips differently as a head turns, even a statue's.
        self.spoke_or_blinked = (lips or blinked) and math.hypot(*view_deg) < _FRONTAL_DEG
        self.alive |= lips or blinked or any(others)
        self.shifted |= right or down


class _Sign:
    """Whether a measurement has ranged further than `least`, once its jitter is allowed for."""

    def __init__(self, value: float, least: float) -> None:
        self._least = least
        self._last = self._smooth = value
        self._low, self._high = math.inf, -math.inf
        self._travel = self._age_s = 0.0
        self._count = 0

    def update(self, value: float, elapsed_s: float) -> bool:
        self._count += 1
        self._age_s += elapsed_s
        self._travel += abs(value - self._last)
        self._last = value
        share = max(min(0.5, elapsed_s / _SMOOTHING_S), 1 / self._count)
        self._smooth += share * (value - self._smooth)
        if self._age_s >= _WARM_UP_S:
            self._low, self._high = min(self._low, self._smooth), max(self._high, self._smooth)
        return self._high - self._low > self._least + _JITTERS * self._travel / self._count

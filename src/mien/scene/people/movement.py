"""Motion energy: the area whose brightness has changed over the last tenth of a second.

A fixed time, where MEA takes one frame, keeps the measure the same at any frame rate.
"""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from mien.kernels import kernel
from mien.scene.people.blobs import NOBODY
from mien.scene.people.contact import distance_to
from mien.scene.people.records import CAMERA_MOVE, FIRST_FRAME, MEASURED
from mien.scene.view import SceneView

LAG_S = 0.1

# A change counts from this many grey levels or standard deviations of noise, whichever is more,
# plus a share of the local contrast, since codecs and shake disturb edges most.
_LEAST_CHANGE, _NOISE_SDS, _CONTRAST_SHARE = 10.0, 5.0, 0.2
# Light is judged in blocks. A block has moved if this many pixels change as no light would.
_BLOCK, _LEAST_PIXELS = 8, 4
_BLACK = 16
# Beyond this shift within the lag, in working pixels, the camera's movement hides the people's.
_MOST_SHIFT = 1.5
# A frame from longer ago than this says nothing about movement now.
_STALE_S = 2.5


@dataclass
class _Past:
    time_s: float
    luma: np.ndarray
    owners: np.ndarray
    log_gain: float
    camera_px: complex


class Movement:
    """Keeps the last few pictures, and finds what has moved since one of them."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._past: deque[_Past] = deque()
        self._log_gain, self._camera_px = 0.0, 0j
        self._difference = np.empty(shape, np.uint8)
        self._moved = np.empty((shape[0] * shape[1], 2), np.int32)

    def remember(self, view: SceneView, owners: np.ndarray) -> None:
        """Call for every frame. `owners` is kept, and may still be filled in."""
        past = self._past
        if view.cut or (past and not 0 < view.time_s - past[-1].time_s < _STALE_S):
            past.clear()
        self._log_gain += math.log(view.gain)
        self._camera_px += complex(*view.shift_px)
        past.append(_Past(view.time_s, view.luma.copy(), owners, self._log_gain, self._camera_px))
        while len(past) > 2 and past[0].time_s + past[1].time_s < 2 * (view.time_s - LAG_S) - 1e-4:
            past.popleft()

    @property
    def earlier_owners(self) -> np.ndarray:
        return self._past[0].owners

    def find(self, noise: float) -> tuple[np.ndarray, float, int]:
        """The (x, y) of moved pixels, the motion energy of one, and why none could be found."""
        then, now = self._past[0], self._past[-1]
        shift, gain = now.camera_px - then.camera_px, math.exp(now.log_gain - then.log_gain)
        if then is now or abs(shift) > _MOST_SHIFT:
            return self._moved[:0], math.nan, FIRST_FRAME if then is now else CAMERA_MOVE
        before = then.luma
        if abs(shift) > 0.1:
            warp = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
            before = cv2.warpAffine(before, warp, before.shape[::-1], None, 1, cv2.BORDER_REPLICATE)
        cv2.absdiff(now.luma, before, self._difference)
        least = max(_LEAST_CHANGE, _NOISE_SDS * noise)
        count = _find_moved(now.luma, before, self._difference, gain, least, self._moved)
        return self._moved[:count], LAG_S / (now.time_s - then.time_s) / before.size, MEASURED


@kernel
def _find_moved(
    now: np.ndarray,
    then: np.ndarray,
    difference: np.ndarray,
    gain: float,
    least: float,
    moved: np.ndarray,
) -> int:
    """List the pixels that changed, in blocks where no change of light would explain it."""
    height, width = now.shape
    peaks, count = np.empty(width, np.uint8), 0
    for top in range(0, height, _BLOCK):
        bottom = min(top + _BLOCK, height)
        for x in range(width):
            peaks[x] = 0
        for y in range(top, bottom):
            row = difference[y]
            for x in range(width):
                peaks[x] = max(peaks[x], row[x])
        for left in range(0, width, _BLOCK):
            right, peak = min(left + _BLOCK, width), 0
            for x in range(left, right):
                peak = max(peak, peaks[x])
            if peak > least:
                count = _test_block(now, then, left, top, right, bottom, gain, least, moved, count)
    return count


@kernel
def _test_block(
    now: np.ndarray,
    then: np.ndarray,
    left: int,
    top: int,
    right: int,
    bottom: int,
    gain: float,
    least: float,
    moved: np.ndarray,
    count: int,
) -> int:
    sum_now = sum_then = sum_both = sum_square = 0
    for y in range(top, bottom):
        for x in range(left, right):
            a, b = np.int64(then[y, x]), np.int64(now[y, x])
            sum_now, sum_then = sum_now + b, sum_then + a
            sum_both, sum_square = sum_both + a * b, sum_square + a * a
    size = (bottom - top) * (right - left)
    mean_now, mean_then = sum_now / size, sum_then / size
    # Light scales a block's contrast by something between 1 and the ratio of its brightness.
    ratio = max(mean_now - _BLACK, 4.0) / max(mean_then - _BLACK, 4.0)
    slope = (sum_both - sum_now * mean_then) / (sum_square - sum_then * mean_then + 1)
    slope = min(max(slope, min(ratio, 1.0)), max(ratio, 1.0))

    height, width = now.shape
    found, unexplained = count, 0
    for y in range(top, bottom):
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(left, right):
            a, b = float(then[y, x]), float(now[y, x])
            change = abs(b - _BLACK - gain * (a - _BLACK))
            limit = least + 0.3 * abs(gain - 1) * a
            if change <= limit:
                continue
            back, on = max(x - 1, 0), min(x + 1, width - 1)
            edge_then = abs(float(then[y, on]) - then[y, back]) + abs(
                float(then[down, x]) - then[up, x]
            )
            edge_now = abs(float(now[y, on]) - now[y, back]) + abs(float(now[down, x]) - now[up, x])
            limit += _CONTRAST_SHARE * min(edge_then, edge_now)
            if change > limit:
                moved[found, 0], moved[found, 1] = x, y
                found += 1
                unexplained += abs(b - mean_now - slope * (a - mean_then)) > 0.7 * limit
    return found if unexplained >= _LEAST_PIXELS else count


@kernel
def share_movement(
    bodies: np.ndarray,
    moved: np.ndarray,
    owners: np.ndarray,
    earlier_owners: np.ndarray,
    since_s: float,
    counts: np.ndarray,
    doubtful: np.ndarray,
) -> None:
    """Count each moved pixel for the body and part that is on it, or that has just left it.

    A pixel that could as well be a neighbour's counts for nobody, and is `doubtful` for both.
    """
    for index in range(len(bodies)):
        doubtful[index] = 0
        for part in range(counts.shape[1]):
            counts[index, part] = 0
    for pixel in range(len(moved)):
        x, y = np.int64(moved[pixel, 0]), np.int64(moved[pixel, 1])
        code = owners[y, x] or earlier_owners[y, x]
        index, earlier = (code >> 2) - 1, (earlier_owners[y, x] >> 2) - 1
        if index == NOBODY or index >= len(bodies):
            continue
        sure = True
        if bodies[index].touched_s >= since_s or earlier not in (index, NOBODY):
            reach = 2 * distance_to(bodies, index, x, y) + 0.05 * bodies[index].height
            for other in range(len(bodies)):
                rival = bodies[other]
                if other == index or not rival.track:
                    continue
                near = rival.touched_s >= since_s and distance_to(bodies, other, x, y) < reach
                if near or other == earlier:
                    doubtful[other] += 1
                    sure = False
        if sure:
            counts[index, code & 3] += 1
        else:
            doubtful[index] += 1

"""Motion energy: the area whose brightness has changed over the last tenth of a second.

A fixed time, where MEA takes one frame, keeps the measure the same at any frame rate.
"""

import math
from collections import deque
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

import cv2
import numpy as np

from mien.kernels import inline_kernel, kernel
from mien.people.records import CAMERA_MOVE, FIRST_FRAME, MEASURED
from mien.scene.foreground.run_length import Record, widen
from mien.scene.view import SceneView
from mien.shots.framing import IDENTITY, Framing, Tile, longest_step_s
from mien.video.frame import BLACK

LAG_S = 0.1
MOVED = np.dtype([("x", np.int16), ("y", np.int16), ("then", np.int16), ("now", np.int16)])

# A change counts from this many grey levels or times the background's unrest, if that is more,
# plus a share of the local contrast, since codecs and shake disturb edges most.
_LEAST_CHANGE, _UNRESTS, _CONTRAST_SHARE = 10.0, 5.5, 0.2
# That share sets the least shift of an edge that counts. It is for a working picture of the first
# size, and follows the picture's side down to the second, so the shift is the same in the scene.
_USUAL_PIXELS, _FEWEST_PIXELS = 320 * 240, 224 * 126
# A change of light may differ from place to place by this share of itself.
_UNEVEN_LIGHT = 0.3
# Light is judged in blocks. A block has moved if this many pixels change as no light would.
_BLOCK, _LEAST_PIXELS = 8, 4
# Shifts of the camera within the lag, in working pixels. Under the first it is taken to be still.
# Under the second the shift may be an error, so a pixel must have changed with and without it.
_LEAST_SHIFT, _SURE_SHIFT = 0.1, 1.5
# Beyond this share of the tile's longer side within the lag, blur hides the people's movement.
_MOST_SHIFT = 0.05
# A frame from longer ago than this says nothing about movement now.
_STALE_S = 2.5
_PERIOD_STEPS = 5  # the usual period is the median of so many steps between frames
_RECENT_S = 0.2
# A frame this near to the wanted time is used as it is.
_ON_TIME_S = 0.005
# A key frame doubles the background's unrest, adds this many grey levels, and changes this share.
_JUMP_LEVELS, _JUMP_SHARE = 0.5, 0.3

_Block = tuple[np.uint32, ...]  # left, top, right and bottom
_Light = tuple[int, int, int, int]  # gain, least change, the gain's unevenness, contrast share
_NOTHING = np.empty(0, MOVED)


@dataclass
class _Past:
    time_s: float
    luma: np.ndarray
    owners: np.ndarray
    log_gain: float
    camera: np.ndarray
    """(3, 3): from the tile's first frame to this one, in the tile's working pixels."""
    unrest: float | None = None
    is_jump: bool = False
    """The whole picture changed at once, as it does at a key frame."""


class Change(NamedTuple):
    """What has moved in one tile."""

    moved: np.ndarray
    """The `MOVED` pixels, at their places in the whole working picture."""
    earlier_owners: np.ndarray
    energy_of_pixel: float
    reason: int
    """Why nothing could be measured, or `MEASURED`."""


def tile_area(tile: Tile, scale: int, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns that lie wholly in a tile, in a picture `scale` times smaller."""
    left, top, width, height = tile.box
    rows = slice(-(-top // scale), min((top + height) // scale, shape[0]))
    return rows, slice(-(-left // scale), min((left + width) // scale, shape[1]))


class MotionEnergy:
    """Finds what has moved in each tile, net of its camera's motion and of its light."""

    def __init__(self) -> None:
        self._tiles: dict[int, _TileMotion] = {}

    def update(self, view: SceneView, framing: Framing, busy: np.ndarray) -> None:
        """Call for every frame. `busy` is a uint16 map that is 0 on the background."""
        tiles = {}
        for tile in framing.tiles:
            area, own = tile_area(tile, view.scale, view.luma.shape), self._tiles.get(tile.id)
            tiles[tile.id] = own if own and own.area == area else _TileMotion(area)
            tiles[tile.id].remember(view, tile, busy)
        self._tiles = tiles

    def find(self, tile: Tile) -> Change:
        """What has moved in the latest frame. It lasts until the next."""
        return self._tiles[tile.id].find()

    def set_owners(self, owners: np.ndarray) -> None:
        """Keep the latest frame's map, in place of `busy`, for a later `earlier_owners`."""
        for tile in self._tiles.values():
            tile.past[-1].owners = owners


class _TileMotion:
    def __init__(self, area: tuple[slice, slice]) -> None:
        self.area = rows, columns = area
        self.past: deque[_Past] = deque()
        self._steps_s: deque[float] = deque(maxlen=_PERIOD_STEPS)
        self._corner = np.array([columns.start, rows.start])
        width, height = columns.stop - columns.start, rows.stop - rows.start
        self._corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
        self._moved = np.empty(width * height + 1, MOVED)
        self._log_gain, self._camera, self._reason = 0.0, np.eye(3), FIRST_FRAME
        self._change: Change | None = None

    def remember(self, view: SceneView, tile: Tile, owners: np.ndarray) -> None:
        past = self.past
        self._reason = CAMERA_MOVE if tile.motion is None and past else FIRST_FRAME
        if (past and self._is_break(view.time_s - past[-1].time_s)) or tile.motion is None:
            past.clear()
        elif tile.motion is not IDENTITY and (tile.motion != IDENTITY).any():
            step = np.vstack([tile.motion, (0, 0, 1)])
            step[:2, 2] = step[:2, 2] / view.scale + step[:2, :2] @ self._corner - self._corner
            self._camera = step @ self._camera
        self._log_gain += math.log(tile.gain)
        luma = np.ascontiguousarray(view.luma[self.area])
        past.append(_Past(view.time_s, luma, owners, self._log_gain, self._camera))
        while len(past) > 4 and past[0].time_s < view.time_s - _RECENT_S:
            past.popleft()
        self._change = None

    def _is_break(self, step_s: float) -> bool:
        """Whether a step is too long to show how much moves in `LAG_S`, as one over a hole is."""
        self._steps_s.append(step_s)
        return not 0 < step_s <= min(longest_step_s(median_low(self._steps_s)), _STALE_S)

    def find(self) -> Change:
        self._change = self._change or self._find()
        return self._change

    def _find(self) -> Change:
        *earlier, now = self.past
        if earlier:
            gain = math.exp(now.log_gain - earlier[-1].log_gain)
            busy = np.ascontiguousarray(now.owners[self.area])
            now.unrest, spread = _unrest(now.luma, self._aligned(earlier[-1], now)[0], busy, gain)
            usual = [past.unrest for past in earlier if past.unrest is not None]
            is_sudden = len(usual) > 1 and now.unrest > 2 * max(usual) + _JUMP_LEVELS
            now.is_jump = is_sudden and spread > _JUMP_SHARE
        if now.is_jump:
            # What a key frame changes can't be told from movement, so the frame before stands in.
            now = earlier.pop()
        if not earlier:
            return Change(_NOTHING, now.owners, math.nan, self._reason)
        then, before, share_before = _looked_back(now, earlier)
        (aligned, shift), gain = self._aligned(then, now), math.exp(now.log_gain - then.log_gain)
        if shift > _MOST_SHIFT * max(now.luma.shape):
            return Change(_NOTHING, then.owners, math.nan, CAMERA_MOVE)
        unaligned, owners, lag_s = then.luma, then.owners, now.time_s - then.time_s
        if before:
            # Area grows more slowly than time, so neither frame would do. Some rows of blocks come
            # from each, which makes the area their mean. The quarter keeps ties from rounding.
            rows = (np.arange(len(aligned)) // _BLOCK * share_before + 0.25) % 1 < share_before
            relight = math.exp(then.log_gain - before.log_gain)
            aligned = _with_rows(aligned, self._aligned(before, now)[0], rows, relight)
            unaligned = _with_rows(unaligned, before.luma, rows, relight) if shift else aligned
            owners, lag_s = owners.copy(), LAG_S
            owners[self.area][rows] = before.owners[self.area][rows]
        share = _CONTRAST_SHARE * math.sqrt(max(now.owners.size, _FEWEST_PIXELS) / _USUAL_PIXELS)
        least = max(_LEAST_CHANGE, _UNRESTS * (now.unrest or 0.0))
        moved = self._moved[: _find_moved(now.luma, aligned, gain, least, share, self._moved)]
        if _LEAST_SHIFT < shift < _SURE_SHIFT:
            unshifted = gain * (unaligned[moved["y"], moved["x"]] - np.float32(BLACK)) + BLACK
            moved = moved[np.abs(moved["now"] - unshifted) > least]
        if self._corner.any():
            moved["x"] += self._corner[0]
            moved["y"] += self._corner[1]
        return Change(moved, owners, LAG_S / lag_s / now.owners.size, MEASURED)

    def _aligned(self, then: _Past, now: _Past) -> tuple[np.ndarray, float]:
        """An earlier picture as the camera would show it now, and how far its corners have moved.

        What it didn't show is taken from the later picture, and so hasn't changed.
        """
        if then.camera is now.camera:
            return then.luma, 0.0
        warp = (now.camera @ np.linalg.inv(then.camera))[:2]
        shift = float(np.hypot(*(warp @ self._corners - self._corners[:2])).max())
        if shift <= _LEAST_SHIFT:
            return then.luma, shift
        size, aligned = now.luma.shape[::-1], now.luma.copy()
        cv2.warpAffine(then.luma, warp, size, aligned, borderMode=cv2.BORDER_TRANSPARENT)
        return aligned, shift


def _looked_back(now: _Past, earlier: list[_Past]) -> tuple[_Past, _Past | None, float]:
    """The frame of `LAG_S` ago. If that time lies between two: the later one, the one before it,
    and how far toward that one it lies, from 0 to 1."""
    wanted_s, then = now.time_s - LAG_S, earlier.pop()
    while earlier and not then.is_jump and earlier[-1].time_s > wanted_s - _ON_TIME_S:
        then = earlier.pop()
    if not earlier or then.is_jump or then.time_s < wanted_s + _ON_TIME_S:
        return then, None, 0.0
    before, step_s = earlier[-1], then.time_s - earlier[-1].time_s
    share = (then.time_s - wanted_s) / step_s
    if step_s > LAG_S:
        return before if share > 0.5 else then, None, 0.0
    return then, before, share


def _with_rows(luma: np.ndarray, other: np.ndarray, rows: np.ndarray, gain: float) -> np.ndarray:
    """A copy whose `rows` are those of `other`, lit by `gain`."""
    mixed = cv2.addWeighted(other, gain, other, 0, BLACK * (1 - gain))
    mixed[~rows] = luma[~rows]
    return mixed


@kernel
def _unrest(
    now: np.ndarray, then: np.ndarray, owners: np.ndarray, gain: float
) -> tuple[float, float]:
    """Over a sample of the background: the mean small change, and the share that changed at all."""
    total = changed = count = 0.0
    for y in range(2, now.shape[0], 7):
        for x in range(2, now.shape[1], 7):
            free = owners[y, x] == 0
            change = abs(float(now[y, x]) - BLACK - gain * (float(then[y, x]) - BLACK))
            total += free * min(change, 12.0)
            changed += free * (change > 0.9)
            count += free
    return total / max(count, 1.0), changed / max(count, 1.0)


@kernel
def _find_moved(
    now: np.ndarray, then: np.ndarray, gain: float, least: float, share: float, moved: np.ndarray
) -> int:
    """List the pixels that changed, in blocks where no change of light would explain it."""
    height, width = now.shape
    # Whole numbers, in 256ths, keep the inner loops short.
    uneven = _UNEVEN_LIGHT * abs(gain - 1)
    light = int(256 * gain), int(256 * least), int(256 * uneven), int(256 * share)
    peaks, count = np.empty(width, np.uint8), 0
    for top in range(0, height, _BLOCK):
        bottom = min(top + _BLOCK, height)
        for x in range(width):
            peaks[x] = 0
        for y in range(top, bottom):
            new, old = now[y], then[y]
            for x in range(width):
                peaks[x] = max(peaks[x], np.uint8(max(new[x], old[x]) - min(new[x], old[x])))
        x = 0
        while x < width:
            if peaks[x] <= least:
                x += 1
                continue
            left = x - x % _BLOCK
            x = min(left + _BLOCK, width)
            block = np.uint32(left), np.uint32(top), np.uint32(x), np.uint32(bottom)
            stop = _list_changes(now, then, block, light, moved, count)
            if stop - count >= _LEAST_PIXELS:
                count = count if _is_light(now, then, block, light, moved, count, stop) else stop
    return count


@inline_kernel
def _list_changes(
    now: np.ndarray, then: np.ndarray, block: _Block, light: _Light, moved: np.ndarray, start: int
) -> int:
    """List a block's changed pixels in `moved` from `start`. Returns where they stop."""
    (left, top, right, bottom), (height, width) = block, now.shape
    listed = kept = start
    for y in range(top, bottom):
        for x in range(left, right):
            pixel = moved[np.uint32(listed)]
            pixel.x, pixel.y, pixel.then, pixel.now = x, y, then[y, x], now[y, x]
            listed += _excess(pixel, light) > 0
    for n in range(start, listed):
        pixel = moved[np.uint32(n)]
        row, column = np.uint32(pixel.y), np.uint32(pixel.x)
        up, down = np.uint32(max(pixel.y - 1, 0)), np.uint32(min(pixel.y + 1, height - 1))
        back, on = np.uint32(max(pixel.x - 1, 0)), np.uint32(min(pixel.x + 1, width - 1))
        edge_then = abs(widen(then[row, on]) - widen(then[row, back]))
        edge_then += abs(widen(then[down, column]) - widen(then[up, column]))
        edge_now = abs(widen(now[row, on]) - widen(now[row, back]))
        edge_now += abs(widen(now[down, column]) - widen(now[up, column]))
        is_clear = _excess(pixel, light) > light[3] * min(edge_then, edge_now)
        moved[np.uint32(kept)] = pixel
        kept += is_clear
    return kept


@inline_kernel
def _excess(pixel: Record, light: _Light) -> int:
    """How far a pixel's change passes the least that counts."""
    gain, least, uneven, _ = light
    return (
        abs(256 * (pixel.now - BLACK) - gain * (pixel.then - BLACK)) - least - uneven * pixel.then
    )


@inline_kernel
def _is_light(
    now: np.ndarray,
    then: np.ndarray,
    block: _Block,
    light: _Light,
    moved: np.ndarray,
    start: int,
    stop: int,
) -> bool:
    """Whether a change of light on a block explains nearly all of `moved[start:stop]`."""
    (left, top, right, bottom), (_, least, uneven, _) = block, light
    sum_now = sum_then = sum_both = sum_square = 0
    for y in range(top, bottom):
        for x in range(left, right):
            a, b = widen(then[y, x]), widen(now[y, x])
            sum_now, sum_then = sum_now + b, sum_then + a
            sum_both, sum_square = sum_both + a * b, sum_square + a * a
    size = widen(bottom - top) * widen(right - left)
    mean_now, mean_then = sum_now / size, sum_then / size
    # Light scales a block's contrast by something from 1 to the ratio of its brightness.
    ratio = max(mean_now - BLACK, 4.0) / max(mean_then - BLACK, 4.0)
    slope = (sum_both - sum_now * mean_then) / (sum_square - sum_then * mean_then + 1)
    slope = min(max(slope, min(ratio, 1.0)), max(ratio, 1.0))
    unexplained = 0
    while start < stop and unexplained < _LEAST_PIXELS:
        pixel, start = moved[start], start + 1
        residual = pixel.now - mean_now - slope * (pixel.then - mean_then)
        unexplained += 256 * abs(residual) > least + uneven * pixel.then
    return unexplained < _LEAST_PIXELS

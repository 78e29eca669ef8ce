"""Follows the tiles of a video, and each tile's camera and light, from frame to frame."""

import math
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np

from mien.shots import blocks, camera
from mien.shots.changes import Change, CutDetector, FreezeDetector, LightMeter, summarise
from mien.shots.framing import IDENTITY, Framing, PixelBox, Tile
from mien.shots.layout import Layout, find_layout
from mien.video.frame import Frame

# Between searches for tiles: at first or after a great change, and at most while all stays put.
_SOON_S, _SELDOM_S = 0.5, 8.0
_PROBATION_S = 1.0  # for so long, new seams are checked in every frame in which a camera moves
_UPHEAVAL = 0.25  # the change in one frame that may be tiles sliding to new places
_SAME_BOX = 0.04  # of a tile's side: how far its edges may seem to move

_BLANK_LEVELS = 2.5  # the standard deviation of a picture with nothing in it
_FLASH_S = 0.5  # a picture that is blank for longer is no longer a change of light

# The share of the pattern that follows the camera's motion: under which a large shift is tried,
# under which the motion is unknown, and over which a sudden change is a knock and no cut.
_DOUBTFUL, _LOST, _KNOCKED = 0.5, 0.25, 0.55
_CLEARLY_BETTER = 0.2  # than chance, which a search among many shifts has on its side
# In thumbnail pixels: a shift that is the camera's though it comes once, and a slow drift.
_KNOCK_PX, _DRIFT_PX = 0.3, 0.4
_DRIFT_S = 0.5
# Where under this share of the blocks has a pattern, the wall's shading is checked this often. Once
# it has moved, the camera counts as moving for this long.
_PLAIN, _SHADING_S, _SHADING_HOLD_S = 0.75, 0.25, 1.2
# A camera that has rested so long is checked only this often, or at a change that may be a cut.
_REST_S, _FIT_S, _SLIGHT = 1.0, 0.15, 0.1
# The share of the last `_MOVING_S` or so in which the camera moved, to start and to stop moving.
_MOVING_S, _STARTS, _STOPS = 0.3, 0.4, 0.08

_NO_MOTION = np.zeros(4)


class _Comparison(NamedTuple):
    change: Change
    motion: np.ndarray
    following: float
    widespread: bool

    @property
    def shift_px(self) -> float:
        """How far the motion takes a point halfway to the thumbnail's edge, at most."""
        right, down, zoom, turn = self.motion.tolist()
        return math.hypot(right, down) + math.hypot(zoom, turn) * blocks.THUMBNAIL_PIXELS**0.5 / 4


def _compare(before: np.ndarray, after: np.ndarray, expected: np.ndarray) -> _Comparison:
    matches = blocks.match_blocks(before, after, expected, True)
    height, width = after.shape
    return _Comparison(
        Change(*summarise(matches)), *camera.fit_motion(matches, width, height, expected)
    )


def _is_blank(picture: np.ndarray) -> bool:
    return bool(cv2.meanStdDev(picture)[1][0, 0] < _BLANK_LEVELS)


class _TileTracker:
    """One tile. `picture` is the part of its `box` that lies inside any bars."""

    def __init__(self, box: PixelBox, picture: PixelBox, frame: Frame) -> None:
        self.box, self.shot = box, -1
        self.look_at(picture, frame)
        self.has_changed = False
        self._time_s = self._seen_s = self._fitted_s = self._stirred_s = frame.time_s
        self._moved, self._shading_moved_s = 0.0, -math.inf
        self._moving = False
        self._cuts, self._freezes = CutDetector(frame.time_s), FreezeDetector(frame.time_s)
        self._light = LightMeter()

    def look_at(self, picture: PixelBox, frame: Frame) -> None:
        self.picture, self._expected = picture, _NO_MOTION
        self._before = self._anchor = blocks.thumbnail(frame.y, picture)
        self._anchor_s, self._has_seen = frame.time_s, not _is_blank(self._before)
        self._shading, self._shading_s = blocks.with_even_contrast(self._before), frame.time_s

    def update(self, frame: Frame) -> Tile:
        time_s, after = frame.time_s, blocks.thumbnail(frame.y, self.picture)
        step_s, was_blank, self._time_s = time_s - self._time_s, self._seen_s < self._time_s, time_s
        # What follows a blank is compared with what came before it, so a flash is no cut.
        if _is_blank(after):
            flash = self._has_seen and time_s - self._seen_s < _FLASH_S
            return Tile(
                self.shot, self.box, motion=None, camera_moving=self._moving, light_change=flash
            )
        before, self._before, self._seen_s = self._before, after, time_s
        if not self._has_seen:
            self._has_seen = True
            return Tile(self.shot, self.box, motion=None, light_change=True)

        found = self._match(before, after, time_s)
        self.has_changed = found.change.change > _UPHEAVAL
        gain, light_change = self._light.update(found.change, step_s)
        light_change |= was_blank
        # A camera that stops short is knocked too.
        knocked = (found.widespread or self._moving) and found.following > _KNOCKED
        unbroken = not (was_blank or self._freezes.stalled(time_s))
        cut = self._cuts.update(found.change, time_s, unbroken=unbroken) and not knocked
        frozen_frames = self._freezes.update(found.change, time_s, explained=cut or light_change)
        if cut:
            self._light, self._moved, self._moving = LightMeter(), 0.0, False
            self._stirred_s, self._shading_moved_s = time_s, -math.inf
            return Tile(self.shot, self.box, cut=True, motion=None)
        motion = self._follow_camera(found, before, after, step_s, light_change)
        flags = light_change, self._freezes.frozen, frozen_frames
        return Tile(self.shot, self.box, False, motion, self._moving, gain, *flags)

    def _match(self, before: np.ndarray, after: np.ndarray, time_s: float) -> _Comparison:
        """Compare two frames, with no more search than their difference calls for."""
        at_rest = time_s - self._stirred_s > _REST_S and not self._freezes.stalled(time_s)
        if at_rest and time_s - self._fitted_s < _FIT_S:
            change = Change(*summarise(blocks.match_blocks(before, after, _NO_MOTION, False)))
            if change.change < _SLIGHT and not self._cuts.may_be_jump(change.change):
                return _Comparison(change, _NO_MOTION, 1.0, False)
        self._fitted_s = time_s
        found = _compare(before, after, self._expected)
        if found.following < _DOUBTFUL:
            shifted = _compare(before, after, blocks.large_shift(before, after))
            if shifted.following > found.following + _CLEARLY_BETTER:
                return shifted
        return found

    def _follow_camera(
        self,
        found: _Comparison,
        before: np.ndarray,
        after: np.ndarray,
        step_s: float,
        light_change: bool,
    ) -> np.ndarray | None:
        # A fixed camera whose view is blocked or relit has not thereby moved.
        lost = found.following < _LOST and self._moving and not light_change
        fade = math.exp(-min(step_s, _MOVING_S / 3) / _MOVING_S)
        self._moved = fade * self._moved + (1 - fade) * (found.widespread or lost)
        knocked = found.widespread and found.shift_px > _KNOCK_PX
        is_plain = found.change.pattern < _PLAIN
        by_shading = is_plain and self._has_shading_moved(after)
        if knocked or self._has_drifted(after):
            self._moved = max(self._moved, 2 * _STARTS)
        self._moving = by_shading or self._moved > (_STOPS if self._moving else _STARTS)
        if self._moving or found.widespread:
            self._stirred_s = self._time_s
        if not self._moving:
            self._expected = _NO_MOTION
            return IDENTITY
        if lost:
            return None
        if is_plain:
            # The little pattern that there is may be the people's, and the first fit is to that.
            evened = blocks.with_even_contrast(before), blocks.with_even_contrast(after)
            found = _compare(*evened, self._expected)
        self._expected = found.motion
        return camera.as_matrix(found.motion, self.picture, after.shape)

    def _has_drifted(self, after: np.ndarray) -> bool:
        """Whether the camera pans or zooms too slowly for one frame to show it."""
        if self._time_s - self._anchor_s < _DRIFT_S:
            return False
        found = _compare(self._anchor, after, _NO_MOTION)
        self._anchor, self._anchor_s = after, self._time_s
        return found.widespread and found.shift_px > _DRIFT_PX

    def _has_shading_moved(self, after: np.ndarray) -> bool:
        """Whether a wall that is too plain for one frame to show it has lately moved."""
        if self._time_s - self._shading_s >= _SHADING_S:
            before, self._shading = self._shading, blocks.with_even_contrast(after)
            found, self._shading_s = _compare(before, self._shading, _NO_MOTION), self._time_s
            if found.widespread and found.shift_px > _KNOCK_PX:
                self._shading_moved_s = self._time_s
        return self._time_s < self._shading_moved_s + _SHADING_HOLD_S


class ShotTracker:
    """Give it every frame of a video or a stream, in order. It never looks ahead."""

    def __init__(self) -> None:
        self._tiles: list[_TileTracker] = []
        self._layout = self._proposed = Layout(())
        self._searched_s, self._pause_s = -math.inf, _SOON_S
        self._numbers, self._laid_out_s = count(), -math.inf

    def update(self, frame: Frame) -> Framing:
        found = {tile: tile.update(frame) for tile in self._tiles}
        cut = any(tile.cut for tile in found.values())
        # After a blank, the first picture is as new as after a cut.
        opening = any(tile.motion is None and tile.light_change for tile in found.values())
        if any(tile.has_changed for tile in self._tiles):
            self._pause_s = _SOON_S
        # A room's edges may pass for seams in one frame. Then they move off with the camera.
        is_doubted = frame.time_s < self._laid_out_s + _PROBATION_S
        is_doubted = is_doubted and any(tile.camera_moving for tile in found.values())
        at_once = cut or opening or (is_doubted and not self._layout.holds(frame.y))
        # In a frozen picture any two searches agree, and new tiles wouldn't know of the freeze.
        is_frozen = bool(found) and all(tile.frozen for tile in found.values())
        if at_once or (frame.time_s - self._searched_s >= self._pause_s and not is_frozen):
            all_cut = all(tile.cut for tile in found.values())
            self._follow_layout(frame, at_once=at_once, afresh=all_cut)
        tiles = []
        for tracker in self._tiles:
            tile = found.get(tracker) or Tile(-1, tracker.box, cut, None if cut else IDENTITY)
            if tile.cut or tile.id < 0:
                tracker.shot = next(self._numbers)
                tile = replace(tile, id=tracker.shot)
            tiles.append(tile)
        return Framing(tuple(tiles))

    def _follow_layout(self, frame: Frame, *, at_once: bool, afresh: bool) -> None:
        """Take a new layout at a cut, or once two searches in a row have found it."""
        self._searched_s = frame.time_s
        proposed, layout = self._proposed, find_layout(frame.y)
        self._proposed, settled = layout, _is_same(layout, self._layout) and not at_once
        self._pause_s = min(2 * self._pause_s, _SELDOM_S) if settled else _SOON_S
        if not afresh:
            if _is_same(layout, self._layout) or not (at_once or _is_same(layout, proposed)):
                return
            no_more_tiles = len(layout.boxes) <= len(self._layout.boxes)
            if no_more_tiles and self._layout.seams and self._layout.holds(frame.y):
                return
        self._layout, earlier, self._tiles = layout, self._tiles, []
        self._laid_out_s = frame.time_s
        for picture in layout.boxes:
            box = picture if layout.seams else (0, 0, frame.width, frame.height)
            tile = next((each for each in earlier if _is_same_box(each.box, box)), None)
            if tile:
                tile.look_at(picture, frame)
            self._tiles.append(tile or _TileTracker(box, picture, frame))


def _is_same_box(one: PixelBox, other: PixelBox) -> bool:
    return all(abs(one[n] - other[n]) <= _SAME_BOX * one[2 + n % 2] for n in range(4))


def _is_same(one: Layout, other: Layout) -> bool:
    return len(one.boxes) == len(other.boxes) and all(map(_is_same_box, one.boxes, other.boxes))

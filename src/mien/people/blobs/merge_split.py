"""A few times a second, join two bodies that are one person and split one that is two."""

from collections import Counter
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from mien.people.blobs.abandoned import Leftovers
from mien.people.blobs.claims import start_body
from mien.people.blobs.height_prior import expected_height
from mien.people.owners import owner_of
from mien.scene.foreground.run_length import NOBODY

_EVERY_S = 0.25  # regrouping runs in Python, and people part and meet slowly
# Bodies with this much room between them, as a share of the larger's size, are apart.
_APART, _NEAR = 0.3, 0.15
# Someone who was followed alone is believed to be a person of their own for up to this long, and
# for less if they have under this share of their neighbour's area.
_BELIEVED_S, _FULLY_BELIEVED = 3.0, 0.25
# Two are side by side if they have under this share of the narrower one's columns in common.
_STACKED = 0.5
# Against the person expected in their place, two pieces of one have at most this area and height.
_MOST_AREA, _MOST_HEIGHT = 1.3, 1.25
# Up to this many persons' area, a piece with under this share of one is a scrap of its neighbour.
_GROUP_AREA, _SCRAP_AREA = 3.0, 0.3
# Where no height is expected, two are peers if each has this share of their joint height, and the
# smaller this share of the larger's pixels. Peers are one only under this width over height.
_PEER_HEIGHT, _PEER_AREA, _WIDEST = 0.6, 0.35, 0.45
# Nobody is more slender than this, in height over width. A piece with under this share of the
# joint height is a head or feet, however slender the two are.
_SLENDEREST, _END_HEIGHT = 4.2, 0.3
# Heads are sought in a blob with this many rows or more, and this width over height.
_LEAST_ROWS, _LEAST_WIDTH = 24, 0.5
# As shares of the blob's height: how low a crown may lie, the depth under it at which the head's
# width is taken, the range of that width, the pixels under it, and the room between two heads.
_LOWEST_CROWN, _CROWN_DEPTH, _HEAD_WIDTH = 0.25, 0.08, (0.07, 0.2)
_BODY_DEPTH, _HEADS_APART = 0.6, 0.18
# A body is split once it has looked like several people this many times in a row.
_PATIENCE = 2


class _Outline(NamedTuple):
    left: float
    top: float
    right: float
    foot: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.foot - self.top

    def around(self, other: "_Outline") -> "_Outline":
        low, high = map(min, self[:2], other[:2]), map(max, self[2:], other[2:])
        return _Outline(*low, *high)


class _Body(NamedTuple):
    row: int
    outline: _Outline
    # The rest are fields of `BODY`.
    id: int
    proven: bool
    merged: bool
    pixels: int
    area: float
    alone_s: float


class Regrouper:
    """Edits the tracker's `bodies` between frames."""

    def __init__(self, bodies: np.ndarray, stature: np.ndarray, last_track: np.ndarray) -> None:
        self._bodies, self._stature, self._last_track = bodies, stature, last_track
        self._outlines = bodies[["left", "top", "right", "bottom"]]
        self._states = bodies[list(_Body._fields[2:])]
        self._apart_s: dict[tuple[int, int], float] = {}
        self._doubts: Counter[int] = Counter()
        self._leftovers = Leftovers()
        self._due_s = -np.inf

    def update(self, used: int, sightings: np.ndarray, owners: np.ndarray, now_s: float) -> None:
        if now_s < self._due_s:
            return
        self._due_s = now_s + _EVERY_S
        for body_id in self._leftovers.find(sightings, now_s, _EVERY_S):
            self._bodies["id"][self._bodies["id"] == body_id] = 0
        rows = zip(self._outlines[:used].tolist(), self._states[:used].tolist(), strict=True)
        every = (_Body(row, _Outline(*box), *state) for row, (box, state) in enumerate(rows))
        found = [body for body in every if body.id]
        found.sort(key=lambda body: body.area, reverse=True)
        if not self._join_pieces(found, now_s):
            self._split_groups(found, owners, now_s)

    def _join_pieces(self, found: list[_Body], now_s: float) -> bool:
        """Join what looks like one person, unless the two have lately been seen apart."""
        apart_s = {}
        joined: set[int] = set()
        for large, small in combinations(found, 2):
            pair = min(large.id, small.id), max(large.id, small.id)
            a, b = large.outline, small.outline
            gap = max(a.left - b.right, b.left - a.right, a.top - b.foot, b.top - a.foot)
            size = max(a.height, a.width, b.height)
            apart_s[pair] = now_s if gap > _APART * size else self._apart_s.get(pair, -np.inf)
            if gap > _NEAR * size or joined & {*pair} or not (large.pixels and small.pixels):
                continue
            # The longer someone has been followed on their own, the longer they are believed.
            believed_s = min(small.alone_s, _BELIEVED_S)
            believed_s *= min(small.area / large.area / _FULLY_BELIEVED, 1)
            if now_s - apart_s[pair] > believed_s and self._are_one(large, small):
                joined |= {*pair}
                self._bodies[small.row]["id"] = 0
                self._bodies[large.row]["proven"] |= small.proven
                self._reshape(large.row, a.around(b), large.pixels + small.pixels)
        self._apart_s = apart_s
        return bool(joined)

    def _are_one(self, large: _Body, small: _Body) -> bool:
        """Whether two neighbours have the size or the shape of one person."""
        a, b = large.outline, small.outline
        both = a.around(b)
        beside = a.width + b.width - both.width < _STACKED * min(a.width, b.width)
        if beside and not (large.merged and small.merged):
            return False
        if expected := expected_height(self._stature, float(both.foot)):
            whole = self._stature["fill"][0] * expected**2
            pixels = large.pixels + small.pixels
            if pixels < _MOST_AREA * whole and both.height < _MOST_HEIGHT * expected:
                return True
            if large.area + small.area < _GROUP_AREA * whole:
                return small.area < _SCRAP_AREA * whole and small.merged
        shorter = min(a.height, b.height)
        if shorter > _PEER_HEIGHT * both.height and small.pixels > _PEER_AREA * large.pixels:
            return both.width < _WIDEST * both.height
        return both.height < _SLENDEREST * both.width or shorter < _END_HEIGHT * both.height

    def _split_groups(self, found: list[_Body], owners: np.ndarray, now_s: float) -> None:
        doubts: Counter[int] = Counter()
        for body in found:
            if not body.proven:
                continue
            members = _members(body, owners)
            if len(members) > 1:
                doubts[body.id] = self._doubts[body.id] + 1
            if doubts[body.id] < _PATIENCE:
                continue
            area, first = body.area / len(members), self._bodies[body.row]
            # Whoever leads came into view first, and keeps the id.
            vx, vy = first["vx"], first["vy"]
            members.sort(key=lambda outline: -vx * outline.left - vy * outline.foot)
            self._reshape(body.row, members[0], area)
            for outline in members[1:]:
                row = start_body(self._bodies.view(np.recarray), self._last_track, now_s)
                if row != NOBODY:
                    self._reshape(row, outline, area)
                    for name in ("vx", "vy", "proven", "merged"):
                        self._bodies[row][name] = first[name]
        self._doubts = doubts

    def _reshape(self, row: int, outline: _Outline, area: float) -> None:
        body = self._bodies[row]
        body["x"], body["y"] = outline.left + outline.width / 2, outline.top + outline.height / 2
        body["width"], body["height"], body["area"] = outline.width, outline.height, area
        body["reshaped"] = True


def _members(body: _Body, owners: np.ndarray) -> list[_Outline]:
    """The people in one body's pixels, told by their heads."""
    left, top, right, foot = map(int, body.outline)
    if not (body.pixels and top and right - left > _LEAST_WIDTH * (foot - top)):
        return []
    own = owner_of(owners[top:foot, left:right]) == body.row
    borders, members = borders_between_heads(own), []
    for start, stop in pairwise([0, *borders, right - left] if borders else []):
        rows = top + np.flatnonzero(own[:, start:stop].any(axis=1))
        members.append(_Outline(left + start, rows[0], left + stop, rows[-1] + 1))
    return members


def borders_between_heads(silhouette: np.ndarray) -> list[int]:
    """The columns that divide a tightly cut silhouette between the heads along its top.

    A head is a peak of about a head's width with a body's depth of pixels under it, which a raised
    hand is not.
    """
    height = len(silhouette)
    if height < _LEAST_ROWS:
        return []
    filled = silhouette.sum(axis=0, dtype=np.int16)
    tops = np.where(filled, silhouette.argmax(axis=0), height).tolist()
    heads, stop = [], 0
    for x in range(1, len(tops) - 1):
        if x < stop or not tops[x - 1] > tops[x] <= min(tops[x + 1], _LOWEST_CROWN * height):
            continue
        start, end = x, x + 1
        while start and tops[x] <= tops[start - 1] < tops[x] + _CROWN_DEPTH * height:
            start -= 1
        while end < len(tops) and tops[x] <= tops[end] < tops[x] + _CROWN_DEPTH * height:
            end += 1
        peak = start and end < len(tops) and min(tops[start - 1], tops[end]) > tops[x]
        is_head_wide = _HEAD_WIDTH[0] < (end - start) / height < _HEAD_WIDTH[1]
        if peak and is_head_wide and filled[start:end].max() > _BODY_DEPTH * height:
            heads.append((start + end) // 2)
            stop = end
    return [(a + b) // 2 for a, b in pairwise(heads) if b - a > _HEADS_APART * height]

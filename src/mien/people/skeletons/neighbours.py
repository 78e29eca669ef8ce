"""Keeps neighbours out of a close-up's crop.

The body network's crop has room for a whole body. In a close-up that is larger than the picture, so
it takes in whoever is near, and the network fits one body to several heads, or none.
"""

import math
from typing import NamedTuple

import numpy as np

from mien.body.network import Pose
from mien.shots.framing import Tile
from mien.video.frame import Box

# Under these log odds, a pose is worth a try with the neighbours shown otherwise.
SURE_LOGIT = 1.0
# A crop is a close-up's from this many heights of the tile on: the body wouldn't fit in.
_CLOSE_UP = 1.25
# Heads are one person's within this share of a crop, which is about ten faces high.
_SAME_HEAD = 0.08
# A neighbour's crop is at least this share of one's own. The network ignores smaller people.
_LEAST_SIZE = 0.5
_MEMORY_S = 5.0  # longer than the pauses between the network's runs on someone still


class Head(NamedTuple):
    x: float
    y: float
    crop_px: float
    """The side of the crop for its body."""
    body: int | None = None
    """The number of the body, if one is followed."""

    def is_same(self, other: "Head") -> bool:
        if self.body is not None and self.body == other.body:
            return True
        return math.dist(self[:2], other[:2]) < _SAME_HEAD * max(self.crop_px, other.crop_px)


def logit_within(pose: Pose, own: Box) -> float:
    """A pose's log odds of being the person in the area `own`: none if it took another's head."""
    inside = pose.joints[0] - own[:2]
    is_own = pose.area == own or ((inside >= 0) & (inside < own[2:])).all()
    return pose.logit if is_own else -math.inf


class Neighbours:
    """The heads that were lately seen in close-up, whether or not a body was found for them."""

    def __init__(self) -> None:
        self._seen: list[tuple[Head, int, float]] = []

    def note(self, head: Head, tile: Tile, now_s: float) -> None:
        if head.crop_px > _LEAST_SIZE * _CLOSE_UP * tile.box[3]:
            self._seen = [
                (other, shot, at_s)
                for other, shot, at_s in self._seen
                if now_s < at_s + _MEMORY_S and not (shot == tile.id and head.is_same(other))
            ]
            self._seen.append((head, tile.id, now_s))

    def areas(self, head: Head, tile: Tile) -> list[Box]:
        """The tile and, if it differs, its part that ends halfway to each neighbour of `head`."""
        start, stop = np.array(tile.box[:2], float), np.add(tile.box[:2], tile.box[2:], dtype=float)
        others = [
            other
            for other, shot, _ in self._seen
            if shot == tile.id
            and other.crop_px > _LEAST_SIZE * head.crop_px
            and not head.is_same(other)
        ]
        if not others or head.crop_px < _CLOSE_UP * tile.box[3]:
            return [tile.box]
        for other in others:
            way = np.subtract(other[:2], head[:2])
            axis = np.abs(way).argmax()
            middle = head[:2][axis] + way[axis] / 2
            if way[axis] > 0:
                stop[axis] = min(stop[axis], middle)
            else:
                start[axis] = max(start[axis], middle)
        (left, top), (width, height) = start.tolist(), (stop - start).tolist()
        return [tile.box, (left, top, width, height)]

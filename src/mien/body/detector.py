"""Where people may be, by BlazePose's detector. It looks for heads, and guesses the body below."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mien import models
from mien.networks.crops import Crop, Window, exposure_gain
from mien.networks.litert import Network
from mien.video.frame import Box, Frame

_SIZE = 224
_GRIDS = ((28, 2), (14, 2), (7, 6))  # cells along a side, and anchors in a cell
_LEAST_LOGIT = -0.8
# The landmark network was trained on crops this many times the circle around the body.
_MARGIN = 1.25
# Each level of a sweep has windows this many times smaller than the picture's longer side.
_ZOOMS = (1.0, 2.0, 3.6)
_LEAST_OVERLAP = 0.25
_MOST_OVERHANG = 1.15  # one window does for a side that is up to this many times its own
# Enlarging a picture more than this shows the detector nothing new.
_MOST_ENLARGEMENT = 2.0


class Proposal(NamedTuple):
    window: Window
    """Where the landmark network should look."""
    head: Window
    logit: float


def body_window(hips: np.ndarray, crown: np.ndarray) -> Window:
    """The crop for a body, from the middle of its hips and a point on the circle around it."""
    right, down = (crown - hips).tolist()
    side = 2 * _MARGIN * math.hypot(right, down)
    return Window(float(hips[0]), float(hips[1]), side, math.atan2(right, -down))


def blank_outside(crop: np.ndarray, frame: Frame, window: Window, area: Box, black: float) -> None:
    """Black out what lies outside `area` in a crop, so that no body crosses a tile's edge."""
    left, top, width, height = area
    if width < frame.width or height < frame.height:
        back, size = cv2.invertAffineTransform(window.matrix(len(crop))), len(crop)
        square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        inner = (square * (width, height) + (left - 0.5, top - 0.5)) @ back[:, :2].T + back[:, 2]
        outer = square * (size + 2) - 1
        cv2.fillPoly(
            crop, [np.rint(line).astype(np.int32) for line in (outer, inner)], (black,) * 3
        )


def sweep_windows(area: Box) -> Iterator[tuple[int, Window]]:
    """Squares that cover an area at each level of zoom, coarsest first, with their levels."""
    left, top, width, height = area
    for level, zoom in enumerate(_ZOOMS):
        side = max(width, height) / zoom
        if level and side * _MOST_ENLARGEMENT < _SIZE:
            return
        for y in _centres(height, side):
            for x in _centres(width, side):
                yield level, Window(left + x, top + y, side)


def _centres(length: float, side: float) -> list[float]:
    if length < _MOST_OVERHANG * side:
        return [length / 2]
    count = 1 + math.ceil((length - side) / ((1 - _LEAST_OVERLAP) * side))
    return np.linspace(side / 2, length - side / 2, count).tolist()


class Detector:
    def __init__(self) -> None:
        self._network = Network(models.fetch("pose_detector").read_bytes())
        self._anchors = np.concatenate(
            [
                (np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5).repeat(anchors, axis=0)
                * (_SIZE / cells)
                for cells, anchors in _GRIDS
            ]
        )

    def __call__(self, frame: Frame, window: Window, area: Box) -> list[Proposal]:
        """The people whose heads are in `window` and in the frame's `area`, surest first."""
        network = self._network
        crop = Crop.of(frame, window, _SIZE, exposure_gain(frame, window, 1.0))
        crop.write_rgb(network.inputs[0][0], lowest=-1.0)
        blank_outside(network.inputs[0][0], frame, window, area, -1.0)
        network.run()
        logits = network.outputs[1][0, :, 0].astype(float)
        hits = np.flatnonzero(logits > _LEAST_LOGIT)
        hits = hits[np.argsort(-logits[hits], kind="stable")]
        # Four pairs for each hit: the head's centre and size, the hips, and the circle's point.
        pairs = network.outputs[0][0, hits, :8].reshape(-1, 4, 2).astype(float)
        sizes, logits = pairs[:, 1].max(axis=1) * window.side / _SIZE, logits[hits]
        matrix = window.matrix(_SIZE)
        points = (pairs[:, [0, 2, 3]] + self._anchors[hits, None]) @ matrix[:, :2].T + matrix[:, 2]

        proposals = []
        while len(logits):
            same = np.hypot(*(points[:, 0] - points[0, 0]).T) <= 0.5 * abs(sizes[0])
            head, hips, crown = np.average(points[same], 0, 1 / (1 + np.exp(-logits[same])))
            if sizes[0] > 1:
                around_head = Window(head[0], head[1], sizes[0])
                proposals.append(Proposal(body_window(hips, crown), around_head, logits[0]))
            points, sizes, logits = points[~same], sizes[~same], logits[~same]
        return proposals

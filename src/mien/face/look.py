"""One look at one face: all that a single picture tells, before any past is brought in."""

import functools
import math

import numpy as np

from mien.face import bias, likeness
from mien.face.crops import Crop, Window
from mien.face.graphs import SIZE
from mien.face.landmarks import OUTER_EYE_CORNERS, PARTS
from mien.face.mesh import Mesh, Sighting
from mien.face.patch import Patch
from mien.kernels import brief_kernel, subkernel
from mien.video import Frame
from mien.video.frame import Box

# The mesh looks again when the face is this far from where it was sought, as shares of the window.
_OFF_CENTRE, _OFF_SIZE, _OFF_ANGLE = 0.08, 0.15, 0.25
_MOST_TRIES = 3


class Look:
    """Given `carried` anchors, only eyes, brows and lips are from this picture: see `stride`."""

    def __init__(self, sighting: Sighting, patch: Patch, carried: np.ndarray | None = None) -> None:
        points = sighting.points
        self.sighting, self.patch, self.is_whole = sighting, patch, carried is None
        self.reading = bias.read(points)
        self.anchors = bias.corrected_anchors(self.reading) if carried is None else carried
        self.box: Box
        self.box, self.outer_eye_px, self.openings = _survey(points, self.reading.landmarks_mm)
        """`openings` are left, then right."""

    @functools.cached_property
    def appearance(self) -> np.ndarray:
        return likeness.appearance(self.whole_crop(), self.reading)

    def whole_crop(self) -> Crop:
        """What the whole mesh saw, or would have."""
        crop = self.patch.crop
        return crop if self.is_whole else Crop.of(crop.frame, self.sighting.window, SIZE)


def look_at(mesh: Mesh, frame: Frame, window: Window, *, settled: bool = True) -> Look | None:
    """None if the mesh sees no face. A window that the mesh didn't choose isn't `settled`."""
    for _ in range(_MOST_TRIES):
        crop = Crop.of(frame, window, SIZE)
        sighting = mesh.read(crop)
        if not sighting.logit > 0:
            return None
        if settled and _fits(window, sighting.next_window):
            break
        window, settled = sighting.next_window, True
    return Look(sighting, Patch.of(crop))


def _fits(window: Window, best: Window) -> bool:
    return (
        math.dist(window[:2], best[:2]) < _OFF_CENTRE * best.side
        and abs(window.side - best.side) < _OFF_SIZE * best.side
        and abs(math.remainder(window.angle - best.angle, math.tau)) < _OFF_ANGLE
    )


@brief_kernel
def _survey(points: np.ndarray, points_mm: np.ndarray) -> tuple[Box, float, tuple[float, float]]:
    a, b = points[OUTER_EYE_CORNERS[0]], points[OUTER_EYE_CORNERS[1]]
    outer_eye_px = math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)
    openings = _opening(points_mm, PARTS[0]), _opening(points_mm, PARTS[1])
    return _bounds(points), outer_eye_px, openings


@subkernel
def _bounds(points: np.ndarray) -> Box:
    left, top, right, bottom = math.inf, math.inf, -math.inf, -math.inf
    for n in range(len(points)):
        left, right = min(left, points[n, 0]), max(right, points[n, 0])
        top, bottom = min(top, points[n, 1]), max(bottom, points[n, 1])
    return left, top, right - left, bottom - top


@subkernel
def _opening(points_mm: np.ndarray, eye: np.ndarray) -> float:
    """`eye` holds its corners, then each point of the upper lid followed by the one below."""
    gap = 0.0
    for n in range(2, len(eye), 2):
        gap += (points_mm[eye[n + 1], 1] - points_mm[eye[n], 1]) / (len(eye) // 2 - 1)
    return max(gap, 0.0) / abs(points_mm[eye[0], 0] - points_mm[eye[1], 0])

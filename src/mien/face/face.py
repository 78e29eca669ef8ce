"""What is known of one face in one picture."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.face import landmarks
from mien.face.crops import Box
from mien.face.geometry import Geometry, deformed_mesh
from mien.face.pose import Pose
from mien.face.rigid import Vector
from mien.kernels import kernel

FROZEN, CUT_OFF, TURNED_AWAY, COVERED, TOO_SMALL = REASONS = (
    "frozen",
    "cut_off",
    "turned_away",
    "covered",
    "too_small",
)

_LIDS = np.array(
    [
        [landmarks.LEFT_EYE_CORNERS, *landmarks.LEFT_LIDS],
        [landmarks.RIGHT_EYE_CORNERS, *landmarks.RIGHT_LIDS],
    ]
)


class Reasons(NamedTuple):
    """Why each part can't be measured: one of `REASONS`, or None where it can."""

    pose: str | None = None
    left_eye: str | None = None
    right_eye: str | None = None
    brows: str | None = None
    mouth: str | None = None

    @property
    def eyes(self) -> str | None:
        """One eye is enough to see a blink."""
        return self.left_eye and self.right_eye and min(self.left_eye, self.right_eye)


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """A measurement that has a reason in `reasons` is NaN. Left and right are the person's own."""

    track: int
    x_px: float
    y_px: float
    box: Box
    outer_eye_px: float
    """The distance between the outer eye corners, were the face frontal."""
    yaw_deg: float
    pitch_deg: float
    roll_deg: float
    translation_mm: Vector
    """From the camera to midway between the outer eye corners, for a face of average size."""
    left_eye_opening: float
    right_eye_opening: float
    """The gap between the lids over the eye's width: about 0.3 when open."""
    reasons: Reasons
    landmarks_px: np.ndarray
    """(478, 3): x, y, and depth in pixels. From this picture alone."""
    landmarks_mm: np.ndarray
    """(478, 3): the same in the head's frame, at the canonical face's size."""
    geometry: Geometry
    pose: Pose
    """Lays `geometry` on the landmarks, for the frontal warp. Never NaN."""

    @property
    def shape_mm(self) -> np.ndarray:
        """(478, 3): the person's rigid shape."""
        return deformed_mesh(self.geometry.anchors_mm)


def measure(
    track: int,
    points: np.ndarray,
    landmarks_mm: np.ndarray,
    geometry: Geometry,
    pose: Pose,
    reasons: Reasons,
) -> Face:
    """A `Face` from the mesh's (478, 3) points."""
    left, top, right, bottom = _bounds(points)
    seen = reasons.pose is None
    yaw, pitch, roll = pose.angles_deg() if seen else (math.nan,) * 3
    return Face(
        track=track,
        x_px=(left + right) / 2,
        y_px=(top + bottom) / 2,
        box=(left, top, right - left, bottom - top),
        outer_eye_px=math.dist(
            *(points[corner].tolist() for corner in landmarks.OUTER_EYE_CORNERS)
        ),
        yaw_deg=yaw,
        pitch_deg=pitch,
        roll_deg=roll,
        translation_mm=pose.translation_mm if seen else (math.nan,) * 3,
        left_eye_opening=math.nan if reasons.left_eye else _opening(landmarks_mm, _LIDS[0]),
        right_eye_opening=math.nan if reasons.right_eye else _opening(landmarks_mm, _LIDS[1]),
        reasons=reasons,
        landmarks_px=points,
        landmarks_mm=landmarks_mm,
        geometry=geometry,
        pose=pose,
    )


@kernel
def _bounds(points: np.ndarray) -> tuple[float, float, float, float]:
    left, top, right, bottom = math.inf, math.inf, -math.inf, -math.inf
    for n in range(len(points)):
        left, right = min(left, points[n, 0]), max(right, points[n, 0])
        top, bottom = min(top, points[n, 1]), max(bottom, points[n, 1])
    return left, top, right, bottom


@kernel
def _opening(points_mm: np.ndarray, pairs: np.ndarray) -> float:
    """`pairs` holds the eye's corners, then each point of the upper lid with the one below."""
    gap = 0.0
    for n in range(1, len(pairs)):
        gap += (points_mm[pairs[n, 1], 1] - points_mm[pairs[n, 0], 1]) / (len(pairs) - 1)
    return max(gap, 0.0) / abs(points_mm[pairs[0, 0], 0] - points_mm[pairs[0, 1], 0])

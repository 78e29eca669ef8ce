"""What is known of one face in one picture."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.face.landmarks.observation import Observation
from mien.face.pose.camera import Pose
from mien.face.pose.quaternions import Vector
from mien.face.shape.bundle_adjustment import Geometry, deformed_mesh
from mien.video.frame import Box

# Stored records hold places in this list, so it only grows at its end.
REASONS = (
    "frozen",
    "cut_off",
    "turned_away",
    "covered",
    "too_small",
    "too_dark",
    "blurred",
    "light_change",
)
FROZEN, CUT_OFF, TURNED_AWAY, COVERED, TOO_SMALL, TOO_DARK, BLURRED, LIGHT_CHANGE = REASONS


class Reasons(NamedTuple):
    """Why each part can't be measured: one of `REASONS`, or None where it can.

    The pose, each eye, the brows and the mouth are judged apart.
    """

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
    """One unbroken stay in view. Tracks are numbered as they begin."""
    person: int
    """The first track of the same person, as far as is known yet."""
    has_moved: bool
    """Whether that person has yet been seen to move or change expression, as no pattern does."""
    x_px: float
    """The centre of the face, from the picture's left edge."""
    y_px: float
    """The same from its top."""
    box: Box
    outer_eye_px: float
    """The distance between the outer eye corners, were the face frontal."""
    yaw_deg: float
    """Positive toward the picture's left."""
    pitch_deg: float
    """Positive up."""
    roll_deg: float
    """Positive clockwise in the picture."""
    translation_mm: Vector
    """From the camera to midway between the outer eye corners, for a face of average size."""
    left_eye_opening: float
    """The gap between the lids over the eye's width: about 0.3 when open."""
    right_eye_opening: float
    """The same for the other eye."""
    reasons: Reasons
    """Why the `pose`, `left_eye`, `right_eye`, `brows` or `mouth` can't be measured, or None."""
    landmarks_px: np.ndarray
    """(478, 3): x, y, and depth in pixels."""
    landmarks_mm: np.ndarray
    """(478, 3): the same in the head's frame, at the canonical face's size."""
    anchors_px: np.ndarray
    """The landmarks on bone, without the slide that closing lids give them."""
    part_features: np.ndarray
    """(5, 384): the mesh's hidden layers at each of `indices.PARTS`. The last 128 are per frame."""
    gain: float
    """By how much a dim face was brightened before it was measured. 1 for any other."""
    geometry: Geometry
    pose: Pose
    """Lays `geometry` on the landmarks, for the frontal warp. Never NaN. The angles above are
    truer on real heads, and differ from this pose's by a few degrees."""

    @property
    def shape_mm(self) -> np.ndarray:
        """(478, 3): the person's rigid shape."""
        return deformed_mesh(self.geometry.anchors_mm)


def measure(
    observation: Observation,
    geometry: Geometry,
    pose: Pose,
    reported: Pose,
    reasons: Reasons,
    track: int,
    person: int,
    has_moved: bool = False,
) -> Face:
    """`pose` is the anchors', and `reported` gives the angles: see `pose.dense_fit`."""
    left, top, width, height = observation.box
    seen = reasons.pose is None
    yaw, pitch, roll = reported.angles_deg() if seen else (math.nan,) * 3
    return Face(
        track=track,
        person=person,
        has_moved=has_moved,
        x_px=left + width / 2,
        y_px=top + height / 2,
        box=observation.box,
        outer_eye_px=observation.outer_eye_px,
        yaw_deg=yaw,
        pitch_deg=pitch,
        roll_deg=roll,
        translation_mm=pose.translation_mm if seen else (math.nan,) * 3,
        left_eye_opening=math.nan if reasons.left_eye else observation.reading.openings[0],
        right_eye_opening=math.nan if reasons.right_eye else observation.reading.openings[1],
        reasons=reasons,
        landmarks_px=observation.mesh_output.points,
        landmarks_mm=observation.reading.landmarks_mm,
        anchors_px=observation.steady_anchors,
        part_features=observation.mesh_output.part_features,
        gain=observation.patch.crop.gain,
        geometry=geometry,
        pose=pose,
    )

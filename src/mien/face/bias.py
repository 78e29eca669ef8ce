"""Take the mesh's own bias out of the anchors.

The mesh leans toward a frontal face: it reads about 85% of a turn and 65% of a nod, and it tips the
head when the brows move. `training/mesh_bias.py` measures this as each anchor's displacement,
linear in a few terms of the view. Pose and shape are fitted to the corrected anchors.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.face import landmarks, rigid
from mien.face.canonical import canonical_face
from mien.face.geometry import canonical_anchors
from mien.face.rigid import Quaternion, Vector
from mien.kernels import brief_kernel

PATH = Path(__file__).with_name("mesh_bias.npz")

_BROWS = np.array(landmarks.RIGHT_BROW + landmarks.LEFT_BROW)


class Reading(NamedTuple):
    """The mesh's points in the head's frame, and the turn, scale and shift that took them there."""

    landmarks_mm: np.ndarray
    to_head: Quaternion
    mm_per_px: float
    shift_mm: Vector
    anchors_px: np.ndarray

    def in_picture(self, shifts_mm: np.ndarray) -> np.ndarray:
        """(n, 3) displacements in the head's frame, as pixels."""
        return rigid.moved(
            shifts_mm, 1 / self.mm_per_px, rigid.inverse(self.to_head), (0.0, 0.0, 0.0)
        )


def read(points: np.ndarray) -> Reading:
    anchors = points.take(landmarks.ANCHORS, axis=0)
    scale, q, shift = rigid.similarity(anchors, canonical_anchors())
    return Reading(rigid.moved(points, scale, q, shift), q, scale, shift, anchors)


def terms(reading: Reading) -> np.ndarray:
    """What the bias depends on: the line of sight in the head's frame, and the brows' height."""
    return _terms(reading.to_head, reading.landmarks_mm, canonical_face().points_mm, _BROWS)


def corrected_anchors(reading: Reading) -> np.ndarray:
    """(anchors, 3), in pixels."""
    bias_mm = terms(reading).dot(_coefficients()).reshape(-1, 3)
    return reading.anchors_px - reading.in_picture(bias_mm)


@brief_kernel
def _terms(
    to_head: Quaternion, landmarks_mm: np.ndarray, canonical_mm: np.ndarray, brows: np.ndarray
) -> np.ndarray:
    x, y, _ = rigid.rotated(to_head, 0.0, 0.0, 1.0)
    lowered_cm = 0.0
    for n in brows:
        lowered_cm += (landmarks_mm[n, 1] - canonical_mm[n, 1]) / (10 * len(brows))
    return np.array((1.0, x, y, x * x, x * y, x * x * x, x * x * y, lowered_cm))


@functools.cache
def _coefficients() -> np.ndarray:
    with np.load(PATH) as stored:
        return stored["bias_mm"].astype(float)

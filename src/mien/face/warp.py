"""Section 4's frontal view: sample the picture on the person's shape, draw it on the canonical."""

import math

import cv2
import numpy as np

from mien.face import motion
from mien.face.crops import shrunk
from mien.face.face import Face
from mien.face.rigid import Quaternion, Vector
from mien.face.surface import Surface
from mien.kernels import brief_kernel
from mien.video import Frame

# The surface is smooth, so it is projected at one pixel in this many and interpolated between.
_NODE_STEP = 4
# As the head turns, the far side goes out of sight from its edge inward, and the near side's mirror
# image takes over. The midline is never mirrored: a doubled crease there would look like a frown.
_HIDDEN_AT_MIDLINE_DEG, _HIDDEN_DEG_PER_MM, _FADE_DEG = 52.0, 0.65, 12.0
_MIDLINE_MM = 14.0


class FrontalWarp:
    """Makes (height, width) uint8 pictures of the whole face, seen from the front.

    The view is orthographic and centred, with the outer eye corners on `eye_row`.
    Threads may share one.
    """

    def __init__(
        self, width: int = 96, height: int = 112, mm_per_px: float = 1.45, eye_row: float = 40.0
    ) -> None:
        self.width, self.height, self.mm_per_px, self.eye_row = width, height, mm_per_px, eye_row
        # A spare node all round, because enlarging doesn't extrapolate.
        columns, rows = (
            (np.arange(-1, math.ceil(side / _NODE_STEP) + 1) + 0.5) * _NODE_STEP - 0.5
            for side in (width, height)
        )
        self._nodes = (len(rows), len(columns), 2)
        self._surface = Surface(
            *np.meshgrid((columns - (width - 1) / 2) * mm_per_px, (rows - eye_row) * mm_per_px)
        )
        self._across_mm = ((np.arange(width) - (width - 1) / 2) * mm_per_px).astype(np.float32)
        self._hidden_deg = _HIDDEN_AT_MIDLINE_DEG - _HIDDEN_DEG_PER_MM * np.abs(self._across_mm)

    def __call__(self, frame: Frame, face: Face) -> np.ndarray:
        """The frame's luma, which runs from 16 to 235."""
        (anchors_mm, camera), pose = face.geometry, face.pose
        nodes = np.empty(self._nodes, np.float32)
        _project(self._surface.on(anchors_mm), *pose, *camera, nodes.reshape(-1, 2))
        step = self.mm_per_px * camera.focal_px / pose.translation_mm[2]
        x, y, width, height = cv2.boundingRect(nodes.reshape(-1, 2))
        # Finer than for the networks: Gabor filters would see what little aliasing that leaves.
        plane, left, top, factor = shrunk(frame.y, (x, y, width, height), step * 1.25)
        if factor > 1:
            nodes = (nodes - np.array([left, top], np.float32)) / np.float32(factor)
        lookup = cv2.resize(nodes, None, fx=_NODE_STEP, fy=_NODE_STEP)
        lookup = lookup[_NODE_STEP:, _NODE_STEP:][: self.height, : self.width]
        picture = cv2.remap(plane, lookup, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return self._with_visible_side(picture, pose.view_deg()[0])

    def locate(self, points_mm: np.ndarray) -> np.ndarray:
        """Where (n, 3) points of the canonical face lie in the picture, as columns and rows."""
        return points_mm[:, :2] / self.mm_per_px + ((self.width - 1) / 2, self.eye_row)

    def _with_visible_side(self, picture: np.ndarray, yaw_deg: float) -> np.ndarray:
        if abs(yaw_deg) <= self._hidden_deg[0]:
            return picture
        far = np.minimum(self._across_mm / math.copysign(_MIDLINE_MM, -yaw_deg), 1)
        share = np.minimum((abs(yaw_deg) - self._hidden_deg) / _FADE_DEG, far)
        shares = cv2.repeat(np.maximum(share, 0)[None], self.height, 1)
        return cv2.blendLinear(picture, cv2.flip(picture, 1), 1 - shares, shares)


@brief_kernel
def _project(
    points_mm: np.ndarray,
    q: Quaternion,
    t: Vector,
    focal: float,
    x: float,
    y: float,
    out: np.ndarray,
) -> None:
    for n in range(len(points_mm)):
        seen = motion.seen_at(q, t, points_mm, n)
        out[n, 0], out[n, 1] = x + focal * seen[0], y + focal * seen[1]

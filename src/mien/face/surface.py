"""Places in the frontal view, as points on any person's face."""

import numpy as np

from mien.face import geometry
from mien.face.canonical import canonical_face
from mien.face.landmarks import RIGHT_IRIS

_BLUR_MM = 5.0


class Surface:
    """The canonical face at given x and y. Past the mesh's outline it keeps the outline's depth."""

    def __init__(self, xs_mm: np.ndarray, ys_mm: np.ndarray) -> None:
        skin = canonical_face().points_mm[:RIGHT_IRIS]
        x, y = xs_mm.reshape(-1, 1), ys_mm.reshape(-1, 1)
        closeness = -((x - skin[:, 0]) ** 2 + (y - skin[:, 1]) ** 2) / (2 * _BLUR_MM**2)
        weights = np.exp(np.maximum(closeness - closeness.max(axis=1, keepdims=True), -30))
        self._points_mm = np.column_stack([x, y, weights @ skin[:, 2] / weights.sum(axis=1)])
        self._weights = geometry.interpolation_weights(self._points_mm)
        self._points_mm -= self._weights @ geometry.canonical_anchors()
        self._last: tuple[np.ndarray | None, np.ndarray] = None, self._points_mm

    def on(self, anchors_mm: np.ndarray) -> np.ndarray:
        """The same places on the person who has these anchors, as (n, 3)."""
        # A settled shape is the same array in every frame.
        last_anchors, points_mm = self._last
        if anchors_mm is not last_anchors:
            points_mm = self._points_mm + self._weights @ anchors_mm
            self._last = anchors_mm, points_mm
        return points_mm

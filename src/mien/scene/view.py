"""What the scene model knows after one frame."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mien.scene.assignment import BACK, FORE
from mien.scene.components import BACKGROUND_ROWS, CELL, NONE


@dataclass(frozen=True)
class SceneView:
    """One frame's result at the working size (H, W). The next frame reuses the arrays."""

    time_s: float
    scale: int
    """Displayed pixels to a working pixel."""
    picture: np.ndarray
    """(3, H, W) uint8 YUV."""
    background: np.ndarray
    """(3, H, W) uint8 YUV, in this frame's light and position."""
    mask: np.ndarray
    """(H, W) uint8: 255 for foreground, else 0."""
    components: np.ndarray
    """Rows of `COMPONENT`. Each keeps its row while it lives; a row whose count is 0 is free."""
    best: np.ndarray
    """(2, H/2, W/2) int16: each cell's most probable background and foreground row, or -1."""
    blobs: np.ndarray
    """(H/2, W/2) int32: the cells of connected foreground, numbered from 1 to `blob_count`."""
    blob_count: int
    noise: float
    """The typical standard deviation of luma in the background, in grey levels."""
    shift_px: tuple[float, float]
    """How far the camera moved the picture since the previous frame, in working pixels."""
    gain: float
    """The factor by which the light changed since the previous frame."""
    light_change: bool
    camera_move: bool
    cut: bool

    @property
    def luma(self) -> np.ndarray:
        return self.picture[0]

    @cached_property
    def cells(self) -> np.ndarray:
        return np.stack([cv2.resize(p, None, None, 0.5, 0.5, cv2.INTER_AREA) for p in self.picture])

    @cached_property
    def foreground_rows(self) -> np.ndarray:
        """The rows of `components` that now model foreground."""
        return BACKGROUND_ROWS + np.flatnonzero(self.components["count"][BACKGROUND_ROWS:])

    @cached_property
    def cell_support(self) -> np.ndarray:
        """(H/2, W/2) int16: the support map, a row of `components` or -1 for each cell."""
        return np.where(self.blobs > 0, self.best[FORE], self.best[BACK])

    @cached_property
    def support(self) -> np.ndarray:
        """(H, W) int16: the support map for each pixel, on the side that `mask` gives it."""
        front = np.where(self.blobs > 0, self.best[FORE], np.int16(NONE))
        front = np.where(front == NONE, cv2.dilate(front, np.ones((3, 3), np.uint8)), front)
        front, back = (
            cv2.resize(side, None, None, CELL, CELL, cv2.INTER_NEAREST)
            for side in (front, self.best[BACK])
        )
        return np.where(self.mask > 0, front, back)

"""A small colour picture of a head, kept from the mesh's crop, that can be read by ray."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from mien.face.crops import Cropper, Window, bilinear_cell
from mien.face.pose import Camera
from mien.face.rigid import Vector
from mien.kernels import kernel


class Patch(NamedTuple):
    """`planes` is (3, n, n) YUV, and shows `window`."""

    planes: np.ndarray
    window: Window

    @classmethod
    def from_crop(cls, crop: Cropper, window: Window) -> Self:
        size = crop.size // 2
        planes = np.empty((3, size, size), np.uint8)
        cv2.resize(crop.luma, (size, size), planes[0], interpolation=cv2.INTER_AREA)
        planes[1:] = crop.chroma
        return cls(planes, window)

    def from_rays(self, camera: Camera) -> np.ndarray:
        """The (2, 3) map from a ray's x and y at depth 1 to a place in the planes."""
        (focal, centre_x, centre_y), (x, y, side, angle) = camera, self.window
        in_rays = Window((x - centre_x) / focal, (y - centre_y) / focal, side / focal, angle)
        return cv2.invertAffineTransform(in_rays.matrix(self.planes.shape[1]))


@kernel
def place(from_rays: np.ndarray, seen: Vector) -> tuple[float, float]:
    return (
        from_rays[0, 0] * seen[0] + from_rays[0, 1] * seen[1] + from_rays[0, 2],
        from_rays[1, 0] * seen[0] + from_rays[1, 1] * seen[1] + from_rays[1, 2],
    )


@kernel
def level_at(plane: np.ndarray, x: float, y: float) -> float:
    j, i, right, down = bilinear_cell(x, y, len(plane))
    upper = plane[i, j] * (1 - right) + plane[i, j + 1] * right
    lower = plane[i + 1, j] * (1 - right) + plane[i + 1, j + 1] * right
    return upper + down * (lower - upper)

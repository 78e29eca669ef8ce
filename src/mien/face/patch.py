"""A small colour picture of a head, kept from the mesh's crop, that can be read by ray."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from mien.face.crops import Cropper, Window, bilinear_cell
from mien.face.pose import Camera
from mien.face.rigid import Vector
from mien.kernels import brief_kernel, subkernel

Placement = tuple[float, float, float, float]
"""Takes a ray's x and y at depth 1 to a place in a patch: a scaled cosine and sine, and a shift."""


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

    def from_rays(self, camera: Camera) -> Placement:
        (focal, centre_x, centre_y), (x, y, side, angle) = camera, self.window
        size = self.planes.shape[1]
        cos, sin = size / side * math.cos(angle), size / side * math.sin(angle)
        x, y, middle = centre_x - x, centre_y - y, (size - 1) / 2
        return focal * cos, focal * sin, middle + cos * x + sin * y, middle + cos * y - sin * x

    def change_to(self, other: Self) -> float:
        """About one minus the correlation of their middles, which show the face."""
        return _change(self.planes[0], other.planes[0])


@subkernel
def place(from_rays: Placement, seen: Vector) -> tuple[float, float]:
    cos, sin, x, y = from_rays
    return x + cos * seen[0] + sin * seen[1], y + cos * seen[1] - sin * seen[0]


@brief_kernel
def _change(a: np.ndarray, b: np.ndarray) -> float:
    margin = len(a) // 5
    total = squares = differences = np.int64(0)
    for i in range(margin, len(a) - margin):
        for j in range(margin, len(a) - margin):
            before, after = np.int32(a[i, j]), np.int32(b[i, j])
            total += before + after
            squares += before * before + after * after
            differences += (before - after) * (before - after)
    count = 2 * (len(a) - 2 * margin) ** 2
    return differences / count / (squares / count - (total / count) ** 2 + 1)


@subkernel
def level_at(plane: np.ndarray, x: float, y: float) -> float:
    j, i, right, down = bilinear_cell(x, y, len(plane), len(plane))
    upper = plane[i, j] * (1 - right) + plane[i, j + 1] * right
    lower = plane[i + 1, j] * (1 - right) + plane[i + 1, j + 1] * right
    return upper + down * (lower - upper)

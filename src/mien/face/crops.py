"""Square pieces of a frame, taken straight from its YUV planes.

Pixel centres are at whole numbers, as in OpenCV.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mien.kernels import brief_kernel, subkernel
from mien.video.frame import BLACK, NEUTRAL, Box, Frame

_SAMPLING = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
# Bilinear sampling skips no pixel up to this step. Past it the plane is halved first.
_LONGEST_STEP = 2.0


class Window(NamedTuple):
    """A square in the picture, turned clockwise by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def matrix(self, size: int) -> np.ndarray:
        """The (2, 3) map from the pixels of a `size` by `size` crop to those of the picture."""
        step, middle = self.side / size, (size - 1) / 2
        cos, sin = step * math.cos(self.angle), step * math.sin(self.angle)
        left, top = self.x - middle * (cos - sin), self.y - middle * (sin + cos)
        return np.array([[cos, -sin, left], [sin, cos, top]])


class Cropper:
    """Makes a network's RGB input. `luma` keeps the last crop's grey picture."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._packed = np.empty((size * 3 // 2, size), np.uint8)
        self._rgb = np.empty((size, size, 3), np.uint8)
        self.luma = self._packed[:size]
        self.chroma = self._packed[size:].reshape(2, size // 2, size // 2)

    def __call__(self, frame: Frame, window: Window) -> np.ndarray:
        """(size, size, 3) uint8, black outside the picture, valid until the next call."""
        x, y, side, angle = window
        reach = side / 2 * (abs(math.cos(angle)) + abs(math.sin(angle)))
        box = x - reach, y - reach, 2 * reach, 2 * reach
        luma, left, top, factor = shrunk(frame.y, box, side / self.size)
        within = Window((x - left) / factor, (y - top) / factor, side / factor, angle)
        _sample(luma, within.matrix(self.size), self.luma, BLACK)
        # Colour is too smooth to alias.
        half = Window(x / 2 - 0.25, y / 2 - 0.25, side / 2, angle).matrix(self.size // 2)
        _sample(frame.u, half, self.chroma[0], NEUTRAL)
        _sample(frame.v, half, self.chroma[1], NEUTRAL)
        return cv2.cvtColor(self._packed, cv2.COLOR_YUV2RGB_I420, dst=self._rgb)

    def fill(self, tensor: np.ndarray, lowest: float, left: int = 0, top: int = 0) -> None:
        """Write the last crop, from `left` and `top` on, as levels that run from `lowest` to 1."""
        _rescale(
            self._rgb.reshape(self.size, -1), left, top, lowest, tensor.reshape(tensor.shape[1], -1)
        )


def shrunk(plane: np.ndarray, box: Box, step: float) -> tuple[np.ndarray, float, float, int]:
    """The part of `plane` in `box`, averaged down so that samples `step` apart don't alias.

    Returns the part, where its first pixel lies in the plane, and how many pixels one now spans.
    """
    factor = 1 << max(0, math.ceil(math.log2(step / _LONGEST_STEP)))
    if factor == 1:
        return plane, 0.0, 0.0, 1
    # Blocks lie on a fixed lattice, so that a box that moves doesn't make the picture shimmer.
    left, top = (max(0, int(edge // factor) - 1) * factor for edge in box[:2])
    right = min(int((box[0] + box[2]) // factor) + 2, plane.shape[1] // factor) * factor
    bottom = min(int((box[1] + box[3]) // factor) + 2, plane.shape[0] // factor) * factor
    if right <= left or bottom <= top:
        return plane, 0.0, 0.0, 1
    part = plane[top:bottom, left:right]
    for _ in range(factor.bit_length() - 1):
        part = cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return part, left + (factor - 1) / 2, top + (factor - 1) / 2, factor


@subkernel
def bilinear_cell(x: float, y: float, width: int, height: int) -> tuple[int, int, float, float]:
    """The column and row before a place in an array, and how far past them the place is.

    A place outside the array, or NaN, moves to its edge.
    """
    x, y = min(x, width - 1.0001) if x > 0 else 0.0, min(y, height - 1.0001) if y > 0 else 0.0
    return int(x), int(y), x - int(x), y - int(y)


@brief_kernel
def _rescale(rows: np.ndarray, left: int, top: int, lowest: float, out: np.ndarray) -> None:
    gain, offset = np.float32((1 - lowest) / 255), np.float32(lowest)
    for row in range(len(out)):
        levels, line = rows[top + row, 3 * left :], out[row]
        for i in range(len(line)):
            line[i] = np.float32(levels[i]) * gain + offset


def _sample(plane: np.ndarray, matrix: np.ndarray, out: np.ndarray, outside: int) -> None:
    cv2.warpAffine(plane, matrix, out.shape, out, _SAMPLING, cv2.BORDER_CONSTANT, (outside,))

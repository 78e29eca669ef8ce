"""The working picture: YUV 4:2:0 at a bounded size, and the way back to the displayed size."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from mien.errors import MienError
from mien.kernels import inline_kernel, kernel
from mien.planes import halve_into, read_only
from mien.scene.mixture.components import CELL
from mien.video.frame import BLACK, NEUTRAL, WHITE, Box, Frame

_MOST_PIXELS = 112_000  # just over 384×288, at which a distant walker still has a shape
_LEAST_SIDE = 16  # pixels: one tile of the mixture
_SAME = 12  # grey levels, summed over Y, U and V
# BT.601: the weights of blue, green and red, in fixed point with so many bits.
_BITS = 8
_TO_Y, _TO_U, _TO_V = (
    tuple(round(weight * 2**_BITS) for weight in row)
    for row in ((0.098, 0.504, 0.257), (0.439, -0.291, -0.148), (-0.071, -0.368, 0.439))
)


def halve(pixels: np.ndarray) -> np.ndarray:
    """The mean of each cell's pixels."""
    return cv2.resize(pixels, None, None, 1 / CELL, 1 / CELL, cv2.INTER_AREA)


def spread(cells: np.ndarray) -> np.ndarray:
    """Each cell's value at each of its pixels."""
    return cv2.resize(cells, None, None, CELL, CELL, cv2.INTER_NEAREST)


@kernel
def _read_luma(shown: np.ndarray, luma: np.ndarray, cells: np.ndarray) -> None:
    """Copy the brightness, stopping at white as not all cameras do, and average it for `cells`."""
    source, target = shown.ravel(), luma.ravel()
    for n in range(len(source)):
        target[n] = min(source[n], np.uint8(WHITE))
    halve_into(luma, cells[0], 0, 0)


@kernel
def _read_bgr(lines: np.ndarray, luma: np.ndarray, cells: np.ndarray) -> None:
    """OpenCV's I420 to within a level, in half its time. A cell's colour is its first pixel's."""
    source, target = lines.ravel(), luma.ravel()
    for n in range(len(target)):
        target[n] = _mixed(source[3 * n], source[3 * n + 1], source[3 * n + 2], _TO_Y, BLACK)
    blues, reds = np.empty(luma.shape[1], np.uint8), np.empty(luma.shape[1], np.uint8)
    for row in range(cells.shape[1]):
        line = lines[CELL * row]
        for n in range(len(blues)):
            blues[n] = _mixed(line[3 * n], line[3 * n + 1], line[3 * n + 2], _TO_U, NEUTRAL)
            reds[n] = _mixed(line[3 * n], line[3 * n + 1], line[3 * n + 2], _TO_V, NEUTRAL)
        for n in range(cells.shape[2]):
            cells[1, row, n], cells[2, row, n] = blues[CELL * n], reds[CELL * n]
    halve_into(luma, cells[0], 0, 0)


@inline_kernel
def _mixed(blue: int, green: int, red: int, weights: tuple[int, ...], zero: int) -> np.uint8:
    total = weights[0] * blue + weights[1] * green + weights[2] * red
    return np.uint8(np.uint16(total + ((2 * zero + 1) << (_BITS - 1))) >> _BITS)


def moved(planes: np.ndarray, right: int, down: int) -> np.ndarray:
    """`planes` (..., height, width) moved by whole steps. What enters at the edges is arbitrary."""
    flat = planes.ravel()
    split = -(down * planes.shape[-1] + right) % len(flat)
    return np.concatenate([flat[split:], flat[:split]]).reshape(planes.shape)


@dataclass(frozen=True)
class Picture:
    luma: np.ndarray
    """(H, W) uint8."""
    cells: np.ndarray
    """(3, H/2, W/2) uint8: Y, U and V for each cell."""

    @classmethod
    def from_planes(cls, luma: np.ndarray, blue: np.ndarray, red: np.ndarray) -> Self:
        picture = cls(np.empty(luma.shape, np.uint8), np.empty((3, *blue.shape), np.uint8))
        _read_luma(read_only(luma), picture.luma, picture.cells)
        picture.cells[1], picture.cells[2] = blue, red
        return picture

    @classmethod
    def from_bgr(cls, image: np.ndarray) -> Self:
        """`image` has whole cells."""
        height, width = image.shape[:2]
        cells = np.empty((3, height // CELL, width // CELL), np.uint8)
        picture = cls(np.empty((height, width), np.uint8), cells)
        _read_bgr(read_only(image).reshape(height, -1), picture.luma, cells)
        return picture

    def matches(self, other: "Picture") -> np.ndarray:
        """Which cells show the same in both pictures."""
        luma, blue, red = map(cv2.absdiff, self.cells, other.cells)
        return cv2.add(cv2.add(luma, blue), red) < _SAME

    @property
    def yuv(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.luma, self.cells[1], self.cells[2]

    def planes(self) -> np.ndarray:
        """(3, H, W) uint8 YUV."""
        return np.stack([self.luma, spread(self.cells[1]), spread(self.cells[2])])

    def to_bgr(self) -> np.ndarray:
        return Frame(0, 0.0, *self.yuv).to_bgr()


@kernel
def _average_blocks(lines: np.ndarray, scale: int, channels: int, means: np.ndarray) -> None:
    """Shrink interleaved `lines` by a whole `scale`. OpenCV's is fast for a scale of 2 only."""
    length = means.shape[1] * scale
    columns, blocks = np.empty(length, np.uint16), np.empty(length, np.uint32)
    share = np.float32(1 / scale**2)
    for y in range(len(means)):
        for n in range(length):
            columns[n] = blocks[n] = 0
        for j in range(scale):
            line = lines[y * scale + j]
            for n in range(length):
                columns[n] += line[n]
        for i in range(scale):
            later = columns[i * channels :]
            for n in range(len(later)):
                blocks[n] += later[n]
        for channel in range(channels):
            for x in range(means.shape[1] // channels):
                total = np.float32(blocks[np.uint64(x * scale * channels + channel)])
                means[y, np.uint64(x * channels + channel)] = np.int32(total * share + 0.5)


class Grid:
    """The working size for a displayed size: smaller by a whole `scale`, in whole cells."""

    def __init__(self, display_height: int, display_width: int) -> None:
        self.display_height, self.display_width = display_height, display_width
        self.scale = max(1, math.ceil(math.sqrt(display_height * display_width / _MOST_PIXELS)))
        self.rows = display_height // (self.scale * CELL)
        self.columns = display_width // (self.scale * CELL)
        if min(self.rows, self.columns) * CELL < _LEAST_SIDE:
            raise MienError(
                f"A {display_width}×{display_height} picture is too small for the scene model: "
                f"each side needs at least {_LEAST_SIDE * self.scale} pixels."
            )

    def _shrink(self, image: np.ndarray, per_cell: int) -> np.ndarray:
        height, width = self.rows * per_cell, self.columns * per_cell
        if self.scale == 1:
            return image[:height, :width]
        if self.scale == CELL:
            return halve(image[: height * CELL, : width * CELL])
        lines = read_only(image).reshape(len(image), -1)
        small = np.empty((height, width, *image.shape[2:]), np.uint8)
        _average_blocks(lines, self.scale, small[0, 0].size, small.reshape(height, -1))
        return small

    def read_frame(self, frame: Frame) -> Picture:
        luma = self._shrink(frame.y, CELL)
        return Picture.from_planes(luma, self._shrink(frame.u, 1), self._shrink(frame.v, 1))

    def read_image(self, image: np.ndarray) -> Picture:
        """Take a BGR or grey picture."""
        small = self._shrink(image, CELL)
        if small.ndim == 2:
            small = cv2.cvtColor(small, cv2.COLOR_GRAY2BGR)
        return Picture.from_bgr(small)

    def in_cells(self, box: Box) -> Box:
        left, top, width, height = (value / (self.scale * CELL) for value in box)
        return left, top, width, height

    def enlarge(self, image: np.ndarray) -> np.ndarray:
        """A new picture of the displayed size, from one of the working size."""
        if self.scale > 1:
            image = cv2.resize(image, None, None, self.scale, self.scale, cv2.INTER_LINEAR)
        below, beside = self.display_height - image.shape[0], self.display_width - image.shape[1]
        return cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)

    def enlarge_mask(self, mask: np.ndarray) -> np.ndarray:
        large = self.enlarge(mask)
        if self.scale > 1:
            cv2.threshold(large, 127, 255, cv2.THRESH_BINARY, large)
        return large

"""The working picture: planar YUV at a bounded size, and the way back to the displayed size."""

import math

import cv2
import numpy as np

from mien.kernels import kernel
from mien.scene.components import CELL
from mien.video.frame import Frame

BLACK, NEUTRAL, WHITE = 16, 128, 235  # limited-range YUV
_MOST_PIXELS = 112_000


@kernel
def _spread(small: np.ndarray, large: np.ndarray) -> None:
    """Copy each cell of `small` to its pixels of `large`."""
    for y in range(large.shape[0]):
        source, target = small[y // CELL], large[y]
        for x in range(len(source)):
            target[2 * x] = target[2 * x + 1] = source[x]


@kernel
def halve(large: np.ndarray, small: np.ndarray) -> None:
    """The mean of each cell's pixels."""
    for y in range(small.shape[0]):
        upper, lower, target = large[2 * y], large[2 * y + 1], small[y]
        for x in range(len(target)):
            target[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2


def _shrink(image: np.ndarray, scale: int, height: int, width: int) -> np.ndarray:
    """The mean of the central 2×2 pixels of each block of `scale`, or of 4×4 in larger blocks."""
    image = image[: height * scale, : width * scale]
    if scale == 1:
        return image
    if scale > 4:
        image = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


class Picture:
    """Holds the latest frame as `pixels` (3, height, width) and as `cells` of half that size."""

    def __init__(self, display_height: int, display_width: int) -> None:
        self.display_height, self.display_width = display_height, display_width
        self.scale = math.ceil(math.sqrt(display_height * display_width / _MOST_PIXELS))
        rows, columns = (side // (self.scale * CELL) for side in (display_height, display_width))
        self.height, self.width = rows * CELL, columns * CELL
        self.pixels = np.empty((3, self.height, self.width), np.uint8)
        self.cells = np.empty((3, rows, columns), np.uint8)

    def read_frame(self, frame: Frame) -> None:
        self.pixels[0] = _shrink(frame.y, self.scale, self.height, self.width)
        for channel, plane in ((1, frame.u), (2, frame.v)):
            self.cells[channel] = _shrink(plane, self.scale, *self.cells.shape[1:])
        self._complete()

    def read_image(self, image: np.ndarray) -> None:
        """Take a BGR or grey picture."""
        small = _shrink(image, self.scale, self.height, self.width)
        if small.ndim == 2:
            small = cv2.cvtColor(small, cv2.COLOR_GRAY2BGR)
        packed = cv2.cvtColor(small, cv2.COLOR_BGR2YUV_I420)
        self.pixels[0] = packed[: self.height]
        self.cells[1:] = packed[self.height :].reshape(self.cells[1:].shape)
        self._complete()

    def _complete(self) -> None:
        halve(self.pixels[0], self.cells[0])
        _spread(self.cells[1], self.pixels[1])
        _spread(self.cells[2], self.pixels[2])

    def enlarge(self, image: np.ndarray) -> np.ndarray:
        """A new picture of the displayed size, from one of the working size."""
        if self.scale > 1:
            image = cv2.resize(image, None, None, self.scale, self.scale, cv2.INTER_LINEAR)
        below, beside = self.display_height - image.shape[0], self.display_width - image.shape[1]
        return cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)

    def enlarge_mask(self, mask: np.ndarray) -> np.ndarray:
        return cv2.threshold(self.enlarge(mask), 127, 255, cv2.THRESH_BINARY)[1]

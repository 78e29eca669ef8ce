"""One picture of a video, as every signal receives it."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

BLACK, NEUTRAL, WHITE = 16, 128, 235  # limited-range YUV

Box = tuple[float, float, float, float]
"""Left, top, width and height."""


@dataclass(frozen=True, slots=True)
class Frame:
    """A picture as a player shows it: upright, with square pixels.

    The planes are C-contiguous uint8 in limited-range YUV 4:2:0. `y` is (height, width); `u` and
    `v` are half that, rounded up. They may be the decoder's own memory, so never write to them.
    """

    index: int
    time_s: float
    y: np.ndarray
    u: np.ndarray
    v: np.ndarray
    quantiser: float = 0.0
    """How coarsely H.264 coded a recent picture: its mean quantiser, up to 51. Otherwise 0.

    Rely on it only from a single decoding thread: with more, FFmpeg may list it too early."""

    @property
    def width(self) -> int:
        return self.y.shape[1]

    @property
    def height(self) -> int:
        return self.y.shape[0]

    @classmethod
    def from_bgr(cls, image: np.ndarray, index: int = 0, time_s: float = 0.0) -> Self:
        """Wrap a (height, width, 3) BGR picture."""
        height, width = image.shape[:2]
        even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        rows, columns = even.shape[:2]
        packed = cv2.cvtColor(even, cv2.COLOR_BGR2YUV_I420)
        u, v = packed[rows:].reshape(2, rows // 2, columns // 2)
        return cls(index, time_s, np.ascontiguousarray(packed[:height, :width]), u, v)

    def to_bgr(self) -> np.ndarray:
        """The picture as (height, width, 3) BGR."""
        y = np.pad(self.y, ((0, self.height % 2), (0, self.width % 2)), mode="edge")
        packed = np.concatenate([y.ravel(), self.u.ravel(), self.v.ravel()]).reshape(-1, y.shape[1])
        image = cv2.cvtColor(packed, cv2.COLOR_YUV2BGR_I420)
        return np.ascontiguousarray(image[: self.height, : self.width])

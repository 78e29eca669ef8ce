"""Marks on BGR pictures: tags, lines and captioned panels."""

from dataclasses import dataclass

import cv2
import numpy as np

GROUND, INK, WHITE = "#1a222c", "#0c1116", "#ffffff"

_FONT = cv2.FONT_HERSHEY_SIMPLEX
# OpenCV takes fractions of a pixel as this many bits. Without them, marks would shiver.
_BITS = 4


def bgr(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))[::-1]


def resized(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    way = cv2.INTER_AREA if width < picture.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(picture, (width, height), interpolation=way)


@dataclass(frozen=True)
class Pen:
    """Draws on `picture`, in its pixels. Lines and text grow with `weight`."""

    picture: np.ndarray
    weight: float = 1.0

    @property
    def tag_height(self) -> int:
        return round(19 * self.weight)

    def lines(self, paths: np.ndarray, colour: str, width: float = 1.5) -> None:
        """`paths` is (count, corners, 2), and each is closed."""
        corners = np.rint(np.clip(paths - 0.5, -3e4, 3e4) * 2**_BITS).astype(np.int32)
        thickness = max(int(width * self.weight), 1)
        cv2.polylines(self.picture, list(corners), True, bgr(colour), thickness, cv2.LINE_AA, _BITS)

    def box(self, left: float, top: float, width: float, height: float, colour: str) -> None:
        right, bottom = left + width, top + height
        corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
        self.lines(np.array([corners]), colour, 2)

    def dot(self, x: float, y: float, colour: str) -> None:
        *centre, radius = (round(value * 2**_BITS) for value in (x, y, 3 * self.weight))
        cv2.circle(self.picture, centre, radius, bgr(colour), cv2.FILLED, cv2.LINE_AA, _BITS)

    def tag(self, text: str, x: float, y: float, colour: str = GROUND) -> None:
        """Text on a coloured ground, with its top left corner as near (x, y) as fits."""
        size, stroke, margin = 0.45 * self.weight, round(self.weight), round(5 * self.weight)
        width = cv2.getTextSize(text, _FONT, size, stroke)[0][0] + 2 * margin
        left = max(min(round(x), self.picture.shape[1] - width), 0)
        top = max(min(round(y), self.picture.shape[0] - self.tag_height), 0)
        bottom = top + self.tag_height - 1
        self.picture[top : bottom + 1, left : left + width] = bgr(colour)
        ink = bgr(WHITE if colour == GROUND else INK)
        origin = (left + margin, bottom - margin + 1)
        cv2.putText(self.picture, text, origin, _FONT, size, ink, stroke, cv2.LINE_AA)


def captioned(picture: np.ndarray, caption: str) -> np.ndarray:
    """A panel: the picture under a strip with its caption, and with a margin."""
    margins = (26, 2, 2, 2)
    panel = cv2.copyMakeBorder(picture, *margins, cv2.BORDER_CONSTANT, value=bgr(GROUND))
    Pen(panel).tag(caption, 0, 4)
    return panel

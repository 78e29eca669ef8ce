"""What one frame shows of its cameras: its tiles, and each tile's cuts, motion and light."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

PixelBox = tuple[int, int, int, int]
"""Left, top, width and height, in displayed pixels."""

IDENTITY = np.eye(2, 3)
IDENTITY.setflags(write=False)

# A step between frames is a hole if a blink fits into it, and it is no mere slowing of the rate.
_HOLE_S, _HOLE_PERIODS = 0.25, 3


def longest_step_s(period_s: float) -> float:
    """Between frames that are usually `period_s` apart, a longer step is a hole."""
    return max(_HOLE_S, _HOLE_PERIODS * period_s)


@dataclass(frozen=True, slots=True, eq=False)
class Tile:
    """One camera's part of a frame. In ordinary video that is the whole picture."""

    id: int
    """The number of an unbroken shot. It is new after each cut, and when the tiles change."""
    box: PixelBox
    cut: bool = False
    """This is the first frame after a cut, a jump cut or a switch of speaker."""
    motion: np.ndarray | None = field(default_factory=lambda: IDENTITY)
    """(2, 3): the similarity that takes a point of the background from the previous frame to this
    one, in pixels of the whole picture. The identity for a fixed camera; None if unknown."""
    camera_moving: bool = False
    """The camera is hand-held, panning or zooming, whether or not `motion` is known."""
    gain: float = 1.0
    """The factor by which the light changed since the previous frame."""
    light_change: bool = False
    """A switch of the lights, a fade or a flash is under way."""
    frozen: bool = False
    """The picture was moving, and has stopped dead."""
    frozen_frames: int = 0
    """How many frames before this one have only now turned out to be frozen."""


@dataclass(frozen=True, slots=True)
class Framing:
    tiles: tuple[Tile, ...]
    """At least one, in reading order. Borders and banners lie outside all of them."""

    @classmethod
    def steady(cls, width: int, height: int) -> Self:
        """One fixed camera in steady light."""
        return cls((Tile(0, (0, 0, width, height)),))

    @property
    def cut(self) -> bool:
        """Whether any tile has a cut."""
        return any(tile.cut for tile in self.tiles)

    @property
    def light_change(self) -> bool:
        """Whether the light is changing in any tile."""
        return any(tile.light_change for tile in self.tiles)

    @property
    def frozen(self) -> bool:
        """Whether every tile is frozen."""
        return all(tile.frozen for tile in self.tiles)

    def tile_at(self, x_px: float, y_px: float) -> Tile:
        """The tile that holds a point, or else the nearest."""
        if len(self.tiles) == 1:
            return self.tiles[0]

        def distance_px(tile: Tile) -> float:
            left, top, width, height = tile.box
            across = max(left - x_px, x_px - (left + width - 1), 0)
            return across + max(top - y_px, y_px - (top + height - 1), 0)

        return min(self.tiles, key=distance_px)

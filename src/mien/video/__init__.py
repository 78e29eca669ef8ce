"""Frames and their times."""

from mien.video.frame import Frame
from mien.video.reader import Video

__all__ = ["Frame", "Video"]

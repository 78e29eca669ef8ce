"""Frames and their times: from files, folders and streams, and back into files."""

from mien.video.decoding import LostSpan
from mien.video.folders import find_videos
from mien.video.frame import Frame
from mien.video.reader import Video
from mien.video.writers import MaskWriter, Mp4Writer, read_masks

__all__ = ["Frame", "LostSpan", "MaskWriter", "Mp4Writer", "Video", "find_videos", "read_masks"]

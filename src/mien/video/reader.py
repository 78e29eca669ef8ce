"""Frames and their times, from a file or a folder of numbered frames."""

import math
from collections.abc import Iterator
from pathlib import Path

from mien.errors import MienError
from mien.video.audio import Heard
from mien.video.decoding import LostSpan
from mien.video.file import VideoFile
from mien.video.folders import PICTURE_SUFFIXES, FrameFolder
from mien.video.frame import Frame
from mien.video.header import DEFAULT_FPS

MAX_FPS = 10_000
_ROUNDING_S = 1e-6


class NoFramesError(MienError):
    """A recording has no picture in the time asked for."""


class Video:
    """A recording, or the part of it from `start_s` up to but not including `end_s`.

    Times and frame numbers are always those of the whole recording. `fps` is the rate of input
    that has no times of its own: a folder of frames, or a bare stream. With `fields`, interlaced
    footage gives a frame for each field.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        fps: float | None = None,
        start_s: float | None = None,
        end_s: float | None = None,
        fields: bool = False,
    ) -> None:
        self.path = Path(path)
        self.start_s, self.end_s = start_s, end_s
        _check_settings(fps, start_s or 0.0, end_s)
        self._source = source = _open(self.path, fps, fields)
        self.files = source.files
        self.width, self.height = source.display.width, source.display.height
        self.fps = source.fps
        """The usual rate. The true one may vary, so take times from the frames."""
        self.duration_s = source.duration_s
        """Of the whole recording, as far as its header tells; None if it doesn't."""
        self.clock_offset_s = source.clock_offset_s
        """A desktop player's time minus `time_s`. Players count from the start of the earliest
        stream, which may be the sound; Mien counts from the first picture."""
        self.has_quantisers = source.has_quantisers
        """Whether its frames have a `quantiser`."""
        self.can_skip = source.can_skip
        """Whether `skip_to` spares decoding what comes before."""
        self._span = (start_s or 0.0) - _ROUNDING_S, (end_s or math.inf) - _ROUNDING_S
        if source.duration_is_stated and (start_s or 0) >= (self.duration_s or math.inf):
            raise MienError(
                f"{self.path} lasts {self.duration_s:.2f} s, so it cannot start at {start_s:g} s."
            )

    def skip_to(self, start_s: float) -> None:
        """Move the start on, as quickly as can be. Frame numbers may then be off by any count."""
        self.start_s, self._span = start_s, (start_s - _ROUNDING_S, self._span[1])
        self._source.counts_skipped = False

    @property
    def span_s(self) -> float | None:
        """About how many seconds `frames` will cover; None if unknown."""
        end_s = min(self.end_s or math.inf, self.duration_s or math.inf)
        return end_s - (self.start_s or 0) if (self.start_s or 0) < end_s < math.inf else None

    @property
    def lost(self) -> list[LostSpan]:
        """The spans that `frames` could not decode. Complete once it has run out."""
        start_s, end_s = self._span
        return [
            span
            for span in self._source.lost
            if span.start_s < end_s and (span.end_s or math.inf) > start_s + 2 * _ROUNDING_S
        ]

    @property
    def browser_offset_s(self) -> float | None:
        """A browser's `currentTime` minus `time_s`; None if they can't play the file as it is."""
        return None if self._source.lost else self._source.browser_offset_s

    @property
    def plays_in_browsers(self) -> bool:
        return self.browser_offset_s is not None

    def frames(self, threads: int = 0) -> Iterator[Frame]:
        """Every frame once, in order, with rising times and consecutive numbers.

        `threads` limits the decoder; 0 uses every core.
        """
        frame = None
        for frame in self._source.frames(*self._span, threads):
            yield frame
        if frame is None:
            cause = f": {self.lost[0].reason}" if self.lost else ""
            until = "its end" if self.end_s is None else f"{self.end_s:g} s"
            raise NoFramesError(
                f"{self.path} has no frames from {self.start_s or 0:g} s to {until}{cause}."
            )

    def glimpses(self, count: int = 32) -> Iterator[Frame]:
        """Up to `count` frames spread over the span, in order, for a first look.

        They are the ones cheapest to decode, so they may be fewer, and unevenly spaced. Their
        numbers are estimates.
        """
        return self._source.glimpses(count, *self._span)

    def sound(self) -> Iterator[Heard]:
        """The sound from the span's start, if there is any."""
        return (
            self._source.sound(self._span[0]) if isinstance(self._source, VideoFile) else iter(())
        )


def _check_settings(fps: float | None, start_s: float, end_s: float | None) -> None:
    if fps is not None and not 0 < fps <= MAX_FPS:
        raise MienError(f"The frame rate must be above 0 and at most {MAX_FPS}, not {fps:g}.")
    if not 0 <= start_s < math.inf:
        raise MienError(f"The start must be 0 s or later, not {start_s:g} s.")
    if end_s is not None and not end_s > start_s:
        raise MienError(f"The end ({end_s:g} s) must come after the start ({start_s:g} s).")


def _open(path: Path, fps: float | None, fields: bool) -> VideoFile | FrameFolder:
    if path.is_dir():
        return FrameFolder(path, fps or DEFAULT_FPS)
    if not path.exists():
        raise MienError(f"{path} does not exist.")
    if not path.is_file():
        raise MienError(f"{path} is not a file. For a camera or a stream, use `mien live`.")
    if PICTURE_SUFFIXES.fullmatch(path.suffix):
        raise MienError(f"{path} is one picture, not a video. For frames, give their folder.")
    return VideoFile(path, fps, fields)

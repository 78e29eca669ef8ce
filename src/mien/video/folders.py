"""Folders: of numbered frames, and of videos."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import cast

import av
import numpy as np

from mien.errors import MienError
from mien.video.container import holds_video
from mien.video.decoding import LostSpan
from mien.video.display import DECODER_OPTIONS, Display
from mien.video.frame import Frame

_VIDEO_SUFFIXES = re.compile(
    r"\.(mp4|m4v|mov|qt|3gp|3g2|mkv|webm|avi|divx|mts|m2ts|m2t|ts|mpg|mpeg|m2v|vob|mod|tod|dv|dif"
    r"|wmv|asf|flv|f4v|ogv|mxf|nut|rm|rmvb|wtv|dav|cine|ivf|y4m|h264|264|h265|265|hevc)",
    re.IGNORECASE,
)
PICTURE_SUFFIXES = re.compile(r"\.(png|jpe?g|bmp|tiff?|webp|p[gpn]m)", re.IGNORECASE)
_PICTURE_FORMATS = "png_pipe,jpeg_pipe,bmp_pipe,tiff_pipe,webp_pipe,pgm_pipe,ppm_pipe"
_DIGITS = re.compile(r"(\d+)")
_MOST_MISSING = 0.25  # with more numbers than this absent, they aren't a count of frames

_log = logging.getLogger(__name__)


def find_videos(path: str | Path) -> list[Path]:
    """The videos that `path` stands for, in natural order.

    A file stands for itself. A folder stands for the videos and folders of frames at any depth in
    it or, if it has none, for its own numbered frames. Hidden files and results are passed over.
    """
    path = Path(path)
    if not path.exists():
        raise MienError(f"{path} does not exist.")
    found = _search(path, set()) if path.is_dir() else [path]
    if not found:
        raise MienError(f"{path} holds no videos and no numbered frames.")
    return found


def _search(folder: Path, seen: set[Path]) -> list[Path]:
    if folder.resolve() in seen or (folder / "run.json").exists():
        return []
    seen.add(folder.resolve())
    entries = _entries(folder)
    found = []
    for entry in entries:
        if entry.is_dir():
            found += _search(entry, seen)
        elif _VIDEO_SUFFIXES.fullmatch(entry.suffix):
            found.append(entry)
        elif (
            entry.is_file() and not PICTURE_SUFFIXES.fullmatch(entry.suffix) and holds_video(entry)
        ):
            # It is not taken, as it may be a camera's small copy or a half-copied twin of another.
            _log.warning(
                "%s holds video, but is passed over for its suffix. Name it to code it.",
                entry,
            )
    return found or ([folder] if _series(entries) else [])


def _entries(folder: Path) -> list[Path]:
    try:
        # Windows hides its own folders by attribute, and some of them cannot be listed.
        hidden = (".", "$RECYCLE.BIN", "System Volume Information")
        visible = [entry for entry in folder.iterdir() if not entry.name.startswith(hidden)]
    except OSError as error:
        raise MienError(f"{folder} cannot be read: {error.strerror}.") from None
    return sorted(visible, key=lambda entry: (_natural(entry.name), entry.name))


def _natural(name: str) -> list[str | int]:
    parts = _DIGITS.split(name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _series(entries: Iterable[Path]) -> list[list[Path]]:
    """The sets of two or more pictures whose names differ only in their numbers."""
    by_pattern = defaultdict(list)
    for entry in entries:
        if PICTURE_SUFFIXES.fullmatch(entry.suffix) and _DIGITS.search(entry.stem):
            by_pattern[_DIGITS.sub("0", entry.stem.casefold())].append(entry)
    return [series for series in by_pattern.values() if len(series) > 1]


def _places(files: list[Path]) -> list[int]:
    """Each frame's place in time. A few absent numbers are missing frames, and keep their time."""
    numbers = [int(_DIGITS.findall(file.stem)[-1]) for file in files]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    step = Counter(steps).most_common(1)[0][0]
    if min(steps) > 0 and all(each % step == 0 for each in steps):
        places = [(number - numbers[0]) // step for number in numbers]
        if places[-1] < len(files) * (1 + _MOST_MISSING):
            return places
    return list(range(len(files)))


class FrameFolder:
    """The frames of a folder of numbered pictures."""

    def __init__(self, folder: Path, fps: float) -> None:
        series = _series(_entries(folder))
        if not series:
            raise MienError(f"{folder} holds no numbered frames.")
        self.files = series[0]
        twins = [pair for pair in pairwise(self.files) if _same_number(*pair)]
        if twins or len(series) > 1:
            one, other = twins[0] if twins else (series[0][0], series[1][0])
            raise MienError(
                f"{folder} holds more than one series of frames ({one.name}, {other.name}); "
                "give each its own folder."
            )
        self.fps = fps
        self._places = _places(self.files)
        self._codecs: dict[bytes, str] = {}
        first = next(filter(None, map(self._read, self.files)), None)
        if first is None:
            raise MienError(f"{folder} holds no picture that can be decoded.")
        self.display = Display(first, None, str(folder))
        self.duration_s: float | None = (self._places[-1] + 1) / fps
        self.duration_is_stated = True
        self.clock_offset_s = 0.0
        self.browser_offset_s: float | None = None
        self.lost: list[LostSpan] = []
        self.has_quantisers, self.can_skip, self.counts_skipped = False, True, True

    def frames(self, start_s: float, end_s: float, _threads: int) -> Iterator[Frame]:
        self.lost = []
        index = due = 0
        reason = "frames are missing or damaged"
        for file, place in zip(self.files, self._places, strict=True):
            time_s = place / self.fps
            wanted = start_s <= time_s < end_s
            picture = self._read(file) if wanted else None
            if wanted and picture is None:
                continue
            if place > due:
                self.lost.append(LostSpan(due / self.fps, time_s, reason))
            if picture is not None:
                yield self.display.frame(picture, index, time_s)
            index, due = index + 1, place + 1
        if due <= self._places[-1]:
            self.lost.append(LostSpan(due / self.fps, None, reason))

    def glimpses(self, count: int, start_s: float, end_s: float) -> Iterator[Frame]:
        times_s = np.array(self._places) / self.fps
        inside = np.flatnonzero((times_s >= start_s) & (times_s < end_s))
        chosen = np.linspace(0, len(inside), min(count, len(inside)), endpoint=False, dtype=int)
        for index in inside[chosen].tolist():
            if picture := self._read(self.files[index]):
                yield self.display.frame(picture, index, float(times_s[index]))

    def _read(self, file: Path) -> av.VideoFrame | None:
        """The file's picture, or None if it is damaged."""
        with suppress(av.FFmpegError, OSError, IndexError):
            data = file.read_bytes()
            # Opening a file decodes it, so files of one kind share the answer.
            kind = data[:2]
            if kind not in self._codecs:
                only_pictures = {"format_whitelist": _PICTURE_FORMATS, **DECODER_OPTIONS}
                with av.open(BytesIO(data), "r", options=only_pictures) as container:
                    self._codecs[kind] = container.streams.video[0].codec_context.name
            codec = cast(av.VideoCodecContext, av.CodecContext.create(self._codecs[kind], "r"))
            codec.options, codec.thread_count = dict(DECODER_OPTIONS), 1
            if codec.name == "mjpeg":  # which would otherwise pad a cut-off picture in silence
                codec.options["err_detect"] = "explode"
            return (codec.decode(av.Packet(data)) or codec.decode(None))[0]
        return None


def _same_number(one: Path, other: Path) -> bool:
    return _natural(one.stem) == _natural(other.stem)

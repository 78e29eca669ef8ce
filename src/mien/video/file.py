"""The frames of one video file."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import av

from mien.video.audio import Heard, read_sound
from mien.video.container import FilePackets
from mien.video.decoding import Decoder, DoubtError, LostSpan
from mien.video.display import deinterlaced
from mien.video.frame import Frame
from mien.video.header import read_header
from mien.video.thumbnails import FrameSampler

_MOST_PACKETS_HELD = 2000
_INDEXED = ("mov", "matroska")
_SEEK_MARGIN_S = 1.0  # an index holds the times of decoding, which come before those of showing


class VideoFile:
    def __init__(self, path: Path, fps: float | None, fields: bool) -> None:
        self._path, self._fields = path, fields
        self._header = header = read_header(path, fps)
        self.files = [path]
        self.display = header.display
        self.fps = header.fps * (2 if fields and header.is_interlaced else 1)
        self.duration_s = header.duration_s
        self.duration_is_stated = header.duration_is_stated
        self.clock_offset_s = header.clock_offset_s
        self.browser_offset_s = header.browser_offset_s
        self.lost: list[LostSpan] = []
        self.has_quantisers = header.codec == "h264"
        self.can_skip = header.has_packet_times and header.origin is not None
        self.counts_skipped = True
        """Whether frame numbers must count the frames before the start."""

    def frames(self, start_s: float, end_s: float, threads: int) -> Iterator[Frame]:
        last = None
        try:
            for last in self._frames(start_s, end_s, threads):
                yield last
        except DoubtError:
            rest = self._frames(last.time_s if last else start_s, end_s, 1)
            yield from (frame for frame in rest if not last or frame.time_s > last.time_s)

    def _frames(self, start_s: float, end_s: float, threads: int) -> Iterator[Frame]:
        period_s = 1 / self._header.fps
        with FilePackets(self._path, period_s) as source:
            decoder = Decoder(source, self._header.origin, threads)
            self.lost = decoder.lost
            packets, skipped, from_s = self._skip(source, start_s)
            pictures = deinterlaced(
                decoder.pictures(packets, from_s), period_s, fields=self._fields
            )
            for index, (time_s, picture) in enumerate(pictures, skipped):
                if time_s >= end_s:
                    return
                if time_s >= start_s:
                    yield self.display.frame(picture, index, time_s)

    def glimpses(self, count: int, start_s: float, end_s: float) -> Iterator[Frame]:
        for sampled_frame in FrameSampler(self._path, self._header).pictures(count, start_s, end_s):
            for time_s, picture in deinterlaced([sampled_frame], math.inf, fields=False):
                yield self.display.frame(picture, round(time_s * self.fps), time_s)

    def sound(self, start_s: float) -> Iterator[Heard]:
        return read_sound(self._path, self._header.packet_origin, start_s)

    def _skip(self, source: FilePackets, start_s: float) -> tuple[Iterator[av.Packet], int, float]:
        """The packets from the last key frame before `start_s`, with its number and time.

        Seeking is quicker than reading, but doesn't tell how many frames it has passed.
        """
        packets, origin, time_base = iter(source), self._header.origin, source.stream.time_base
        may_skip = self._header.counts_by_packet if self.counts_skipped else self.can_skip
        if start_s <= 0 or not may_skip or origin is None or not time_base:
            return packets, 0, 0.0
        start = origin + start_s / source.tick_s
        if not self.counts_skipped and source.kind in _INDEXED:
            with suppress(av.FFmpegError):  # then it is read from its beginning
                earlier = round(start - _SEEK_MARGIN_S / source.tick_s)
                source.container.seek(earlier, stream=source.stream)
        held: list[av.Packet] = []
        passed, key = 0, origin

        def shown_before(limit: float) -> int:
            shown = (each.pts for each in held if each.pts is not None and not each.is_discard)
            return sum(origin <= pts < limit for pts in shown)

        for packet in packets:
            if packet.is_keyframe and packet.pts is not None and key < packet.pts <= start:
                passed += shown_before(math.inf)
                held, key = [], packet.pts
            held.append(packet)
            if (packet.dts or 0) > start or len(held) > _MOST_PACKETS_HELD:
                break
        return chain(held, packets), passed + shown_before(key), float((key - origin) * time_base)

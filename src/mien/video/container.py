"""Opens a video file, and gives its packets on one unbroken timeline."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Set
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.stream import VideoStream

from mien.errors import MienError
from mien.video.display import DECODER_OPTIONS, check_size

# FFmpeg picks a demuxer from a file's content. Playlists, concat scripts, session descriptions and
# picture patterns open whatever they name, so only demuxers that read their own file are allowed.
SELF_CONTAINED = (
    "mov,matroska,avi,mpegts,mpeg,dv,asf,flv,ogg,mxf,nut,rm,wtv,dhav,cine,ivf,yuv4mpegpipe,"
    "gif,apng,h264,hevc,m4v,mpegvideo,mpjpeg,obu"
)
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
TOLERANT_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.still_image | Disposition.timed_thumbnails
_COUNTED_PACKETS = 120
_STILL_SHARE = 0.15  # of the fullest stream's pictures; a second camera at a slow rate has more
# These demuxers pass over bytes that they cannot parse, and only the packets' places show it.
_SKIP_DAMAGE_SILENTLY = ("matroska", "avi", "flv")
_MOST_FRAMING_BYTES = 256
_RIFF_HEAD_BYTES = 8
_MOST_MARK_BYTES = 12
_INDEX_BYTES, _INDEX_SHARE = 2048, 0.005  # what may follow an intact file's last packet
# Containers made of equal blocks, and the sizes that those come in.
_BLOCK_BYTES = {"mpegts": (188, 192, 204), "dv": (120_000, 144_000)}


def footage_stream(
    container: InputContainer, name: str, stills: Set[int] = frozenset()
) -> VideoStream:
    """The stream that a player would show: never cover art, and the largest of equals.

    `stills` has the indices of streams that hold photographs, though nothing marks them so.
    """
    streams = [each for each in container.streams.video if not each.disposition & _NOT_FOOTAGE]
    if not streams:
        raise MienError(f"{name} holds no video, only sound or other data.")
    readable = [each for each in streams if each.codec_context is not None]
    if not readable:
        raise MienError(f"{name} holds video in a codec that Mien cannot decode.")
    stream = max(
        readable,
        key=lambda each: (
            each.index not in stills,
            bool(each.disposition & Disposition.default),
            each.codec_context.width * each.codec_context.height,
        ),
    )
    if stream.codec_context.width:
        check_size(stream.codec_context.width, stream.codec_context.height, name)
    stream.codec_context.options = dict(DECODER_OPTIONS)
    if stream.codec_context.name == "h264":
        stream.codec_context.options["export_side_data"] = "venc_params"  # for `Frame.quantiser`
    return stream


class Packets:
    """The packets of a container's footage, with timestamps that never start again.

    `period_s` spaces the packets of a bare stream, which has no timestamps, and bridges the joins
    in a recording whose parts were concatenated.
    """

    def __init__(
        self,
        container: InputContainer,
        name: str,
        period_s: float = 0.04,
        stills: Set[int] = frozenset(),
    ) -> None:
        self.container = container
        try:
            self.stream = footage_stream(container, name, stills)
        except MienError:
            container.close()
            raise
        rates = self.stream.guessed_rate, self.stream.average_rate
        self.stated_rates = [float(rate) for rate in rates if rate]
        self.kind = container.format.name.split(",")[0]  # MP4 is "mov", and WebM "matroska"
        self.tick_s = float(self.stream.time_base or 0)
        flags: Any = container.format.flags  # PyAV 18 and 19 type the values differently
        self.is_bare = bool(flags & Flags.no_timestamps.value)
        self.may_restart = bool(flags & Flags.ts_discont.value)
        self.period_s = period_s
        self.error: av.FFmpegError | None = None
        self.has_part_packet = False
        self._next_byte = math.inf
        self.reached_s = 0.0  # by any stream: sound often outlasts the pictures

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    def __iter__(self) -> Iterator[av.Packet]:
        period = self.period_s / self.tick_s
        shift, latest = 0, None
        for number, packet in enumerate(self._footage()):
            if self.is_bare:
                packet.pts, packet.dts = None, round(number * period)
            elif packet.dts is not None:
                if latest is not None:
                    shift += round(
                        self._mend_s((packet.dts + shift - latest) * self.tick_s) / self.tick_s
                    )
                if self.kind == "avi" and packet.is_corrupt:
                    shift = self._uncounted_frames(packet, shift)
                latest = packet.dts = packet.dts + shift
                if shift and packet.pts is not None:
                    packet.pts += shift
            yield packet

    def stops_early(self) -> bool:
        """Whether the source promised more than it gave. Ask after the last packet."""
        return self.error is not None or self.has_part_packet

    def _mend_s(self, step_s: float) -> float:
        """What to add to the step from one packet to the next, in case the clock started again."""
        return self.period_s - step_s if self.may_restart and step_s < -self.period_s else 0

    def _footage(self) -> Iterator[av.Packet]:
        """The footage's packets. Those on either side of skipped bytes are marked corrupt."""
        wanted = self.stream.index
        if self.kind not in _SKIP_DAMAGE_SILENTLY:
            yield from (packet for packet in self._all() if packet.stream_index == wanted)
            return
        previous, has_skipped = None, False
        for packet in self._all():
            has_skipped |= (packet.pos or 0) > self._next_byte + _MOST_FRAMING_BYTES
            extra_bytes = sum(extra.data_size for extra in packet.iter_sidedata())
            self._next_byte = (packet.pos or math.inf) + packet.size + extra_bytes
            if packet.stream_index == wanted:
                if previous is not None:
                    previous.is_corrupt |= has_skipped
                    yield previous
                previous, packet.is_corrupt, has_skipped = packet, has_skipped, False
        if previous is not None:
            yield previous

    def _all(self) -> Iterator[av.Packet]:
        ticks_s = [float(each.time_base or 0) for each in self.container.streams]
        try:
            for packet in self._demux():
                if not packet.buffer_ptr:  # PyAV's mark for the end
                    return
                if (stamp := stamp_of(packet)) is not None:
                    end_s = (stamp + (packet.duration or 0)) * ticks_s[packet.stream_index]
                    self.reached_s = max(self.reached_s, end_s)
                if packet.is_corrupt and not self.may_restart:
                    self.has_part_packet = True
                elif packet.size:
                    yield packet
        except av.FFmpegError as error:
            self.error = error

    def _demux(self) -> Iterator[av.Packet]:
        return self.container.demux()

    def _uncounted_frames(self, packet: av.Packet, so_far: int) -> int:
        """An AVI's times are a count, which misses what damage hid. Its index doesn't."""
        index, chunk = self.stream.index_entries, (packet.pos or 0) - _RIFF_HEAD_BYTES
        place = bisect_left(range(len(index)), chunk, key=lambda each: index[each].pos)
        if place == len(index) or index[place].pos != chunk:
            return so_far
        return max(so_far, index[place].timestamp - (packet.dts or 0))


class FilePackets(Packets):
    """The packets of a file on disk."""

    def __init__(self, path: Path, period_s: float = 0.04) -> None:
        self.path = path
        container = _open(path)
        stills = _still_streams(path) if len(container.streams.video) > 1 else set()
        super().__init__(container, str(path), period_s, stills)

    def stops_early(self) -> bool:
        if super().stops_early():
            return True
        size = self.path.stat().st_size
        if self.kind == "mov":
            last = self.stream.index_entries[-1]
            return last.pos + last.size > size
        if self.kind in _BLOCK_BYTES:
            return all(size % each for each in _BLOCK_BYTES[self.kind])
        if self.kind == "avi":
            promised_s, promised_bytes = self.stream.frames * self.tick_s, _avi_size(self.path)
        elif self.kind in ("matroska", "flv"):
            promised_s = (self.container.duration or 0) / av.time_base
            promised_bytes = _matroska_size(self.path) if self.kind == "matroska" else 0
        else:
            return False  # other containers' durations are guesses
        # A duration can be too long in an intact file, so bytes must be missing or unread too.
        short_periods = (promised_s - self.reached_s) / self.period_s
        if promised_bytes > size:
            return short_periods > -1  # the last packets may be B-frames, from before the end
        return short_periods > 2 and size - self._next_byte > _INDEX_BYTES + _INDEX_SHARE * size


def holds_picture(packet: av.Packet) -> bool:
    """Whether it is more than an end mark or a placeholder, which decoders may refuse."""
    return packet.size > _MOST_MARK_BYTES


def stamp_of(packet: av.Packet) -> int | None:
    """When a packet is shown or, in containers that don't say, when it is decoded."""
    return packet.dts if packet.pts is None else packet.pts


def holds_video(path: Path) -> bool:
    """Whether a file is one that Mien could read, whatever its name."""
    try:
        with FilePackets(path) as source:
            return len(list(islice(source, 2))) > 1
    except MienError:
        return False


def _still_streams(path: Path) -> set[int]:
    """The video streams with far fewer pictures than another, as in a phone's motion photo."""
    with _open(path) as container:
        counts = Counter({each.index: each.frames for each in container.streams.video})
        if not all(counts.values()):  # only some containers state them
            counts = Counter(dict.fromkeys(counts, 0))
            with suppress(av.FFmpegError):
                packets = islice(container.demux(list(container.streams.video)), _COUNTED_PACKETS)
                counts.update(packet.stream_index for packet in packets if packet.size)
    return {index for index, count in counts.items() if count < _STILL_SHARE * max(counts.values())}


def _open(path: Path) -> InputContainer:
    try:
        with path.open("rb") as file:
            head = file.read(12)
    except OSError as error:
        raise MienError(f"{path} cannot be read: {error.strerror}.") from None
    if not head:
        raise MienError(f"{path} is empty.")
    try:
        return av.open(
            f"file:{path.absolute()}",  # so that no name is taken for an address
            options=DECODER_OPTIONS,
            container_options={
                "format_whitelist": SELF_CONTAINED,
                "protocol_whitelist": "file",
                "fflags": "-genpts",  # made-up times put an AVI's B-frames out of order
            },
            **TOLERANT_METADATA,
        )
    except av.FFmpegError:
        if head[4:8] == b"ftyp":
            raise MienError(
                f"{path} has no readable index: the recording or its copying was cut short."
            ) from None
        raise MienError(f"{path} is not a video that Mien can read.") from None


def _avi_size(path: Path) -> int:
    """The size that an AVI's RIFF chunks add up to."""
    size = 0
    with path.open("rb") as file:
        while (head := file.read(_RIFF_HEAD_BYTES)).startswith(b"RIFF"):
            size += _RIFF_HEAD_BYTES + int.from_bytes(head[4:], "little")
            file.seek(size)
    return size


def _matroska_size(path: Path) -> int:
    """Where a Matroska file's header and segment end; 0 if it was written as a stream."""
    with path.open("rb") as file:
        end = 0
        for _ in ("header", "segment"):
            file.seek(end)
            field = file.read(12)[4:].ljust(8, b"\0")
            length = 9 - field[0].bit_length()
            unknown = (1 << 7 * length) - 1
            size = int.from_bytes(field[:length]) & unknown
            if size == unknown:
                return 0
            end += 4 + length + size
    return end

"""Opens a video file, and gives its packets on one unbroken timeline."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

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
    "gif,apng,h264,hevc,m4v,mpegvideo,mjpeg,mpjpeg,obu"
)
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.still_image | Disposition.timed_thumbnails


def footage_stream(container: InputContainer, name: str) -> VideoStream:
    """The stream that a player would show: never cover art, and the largest of equals."""
    streams = [each for each in container.streams.video if not each.disposition & _NOT_FOOTAGE]
    if not streams:
        raise MienError(f"{name} holds no video, only sound or other data.")
    readable = [each for each in streams if each.codec_context is not None]
    if not readable:
        raise MienError(f"{name} holds video in a codec that Mien cannot decode.")
    stream = max(
        readable,
        key=lambda each: (bool(each.disposition & Disposition.default), each.width * each.height),
    )
    if stream.width:
        check_size(stream.width, stream.height, name)
    stream.codec_context.options = dict(DECODER_OPTIONS)
    return stream


class Packets:
    """The packets of a container's footage, with timestamps that never start again.

    `period_s` spaces the packets of a bare stream, which has no timestamps, and bridges the joins
    in a recording whose parts were concatenated.
    """

    def __init__(self, container: InputContainer, name: str, period_s: float = 0.04) -> None:
        self.container = container
        self.stream = footage_stream(container, name)
        self.tick_s = float(self.stream.time_base or 0)
        self.is_bare = bool(container.format.flags & Flags.no_timestamps.value)
        self.may_restart = bool(container.format.flags & Flags.ts_discont.value)
        self.period_s = period_s
        self.error: av.FFmpegError | None = None
        self.reached_s = 0.0  # by any stream: sound often outlasts the pictures

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    def __iter__(self) -> Iterator[av.Packet]:
        period = self.period_s / self.tick_s
        shift, latest = 0, None
        for number, packet in enumerate(self._read()):
            if self.is_bare:
                packet.pts, packet.dts = None, round(number * period)
            elif self.may_restart and packet.dts is not None:
                if latest is not None and packet.dts + shift < latest - period:
                    shift = round(latest + period) - packet.dts
                latest = packet.dts = packet.dts + shift
                if packet.pts is not None:
                    packet.pts += shift
            yield packet

    def _read(self) -> Iterator[av.Packet]:
        wanted = self.stream.index
        ticks_s = [float(each.time_base or 0) for each in self.container.streams]
        try:
            for packet in self.container.demux():
                if not packet.buffer_ptr:  # PyAV's mark for the end
                    return
                stream, stamp = packet.stream_index, stamp_of(packet)
                if stamp is not None:
                    end_s = (stamp + (packet.duration or 0)) * ticks_s[stream]
                    self.reached_s = max(self.reached_s, end_s)
                if stream == wanted and packet.size:
                    yield packet
        except av.FFmpegError as error:
            self.error = error


class FilePackets(Packets):
    """The packets of a file on disk."""

    def __init__(self, path: Path, period_s: float = 0.04) -> None:
        self.path = path
        container = _open(path)
        try:
            super().__init__(container, str(path), period_s)
        except MienError:
            container.close()
            raise

    @property
    def kind(self) -> str:
        """The container: "mov" (also for MP4), "matroska" (also for WebM), "avi" and so on."""
        return self.container.format.name.split(",")[0]

    def stops_early(self) -> bool:
        """Whether the file promised more than it gave. Ask after the last packet."""
        size = self.path.stat().st_size
        if self.error is not None:
            return True
        if self.kind == "mov":
            last = self.stream.index_entries[-1]
            return last.pos + last.size > size
        if self.kind == "avi":
            promised_s = self.stream.frames * self.tick_s
            return _avi_size(self.path) > size and self.reached_s < promised_s
        if self.kind == "matroska":
            # Other containers' durations are guesses. Even this one may count a last frame that
            # stays on show, so a file with all its bytes has a second's grace.
            short_s = (self.container.duration or 0) / av.time_base - self.reached_s
            return short_s > (-self.period_s if _matroska_size(self.path) > size else 1)
        return False


def stamp_of(packet: av.Packet) -> int | None:
    """When a packet is shown or, in containers that don't say, when it is decoded."""
    return packet.dts if packet.pts is None else packet.pts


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
            metadata_errors="replace",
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
        while (head := file.read(8)).startswith(b"RIFF"):
            size += 8 + int.from_bytes(head[4:], "little")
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

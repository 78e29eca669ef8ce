"""What the start of a video file says about the whole."""

import statistics
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path

import av

from mien.errors import MienError
from mien.video.container import FilePackets, stamp_of
from mien.video.decoding import PICTURE_PER_PACKET
from mien.video.display import Display

DEFAULT_FPS = 25.0

_RATE_PACKETS = 60
_RATE_PICTURES = 6
_RATE_TOLERANCE = 0.05
_PROMPT_PERIODS = 0.25  # a start this little after 0 leads every browser to the same frame
_SETUP_BYTES = 100  # some phones store the codec's parameters as a first packet, with no picture
_BROWSER_CODECS = {"mov": {"h264", "vp9", "av1"}, "matroska": {"vp8", "vp9", "av1"}}


@dataclass(frozen=True, slots=True)
class Header:
    display: Display
    fps: float
    duration_s: float | None
    duration_is_stated: bool  # and not FFmpeg's guess
    origin: int | None  # the timestamp of time 0
    packet_origin: int  # the same by `stamp_of`, which runs early where packets have no `pts`
    is_interlaced: bool
    has_packet_times: bool
    codec: str
    counts_by_packet: bool  # frames can be numbered without decoding them
    clock_offset_s: float
    browser_offset_s: float | None


def read_header(path: Path, bare_fps: float | None) -> Header:
    """`bare_fps` is the rate of a bare stream, such as a `.h264` file, which has no timestamps."""
    with FilePackets(path) as source:
        stream = source.stream
        packets = iter(source)
        opening = list(islice(packets, _RATE_PACKETS))
        pictures: list[av.VideoFrame] = []
        stream.codec_context.thread_count = 1
        for packet in chain(opening, packets, [None]):
            try:
                pictures += stream.codec_context.decode(packet)
            except av.FFmpegError:
                # Only a broadcast may start anywhere. In other files this was a key frame.
                if packet in opening[:1] and not source.may_restart:
                    opening[0].is_keyframe = opening[0].size > _SETUP_BYTES
            if pictures and (not pictures[0].interlaced_frame or len(pictures) >= _RATE_PICTURES):
                break
        if not pictures:
            raise MienError(f"{path} holds no picture that can be decoded.")
        first = pictures[0]
        # An interlaced picture may come as two packets.
        stamps = (
            [picture.best_effort_timestamp for picture in pictures]
            if first.interlaced_frame
            else [stamp_of(packet) for packet in opening]
        )
        if source.is_bare:
            fps = bare_fps or float(stream.codec_context.framerate or DEFAULT_FPS)
        else:
            times_s = [stamp * source.tick_s for stamp in stamps if stamp is not None]
            fps = usual_rate(source.stated_rates, times_s)
        origin = None if source.is_bare else _origin(opening, first)
        display = Display(first, stream.sample_aspect_ratio, str(path))
        has_packet_times = all(packet.pts is not None for packet in opening)
        codec = stream.codec_context.codec.canonical_name
        return Header(
            display=display,
            fps=fps,
            duration_s=_duration_s(source, origin),
            duration_is_stated=source.kind in ("mov", "matroska"),
            origin=origin,
            packet_origin=(opening[0].dts if opening[0].pts is None else origin) or 0,
            is_interlaced=first.interlaced_frame,
            has_packet_times=has_packet_times,
            codec=codec,
            counts_by_packet=(
                has_packet_times and codec in PICTURE_PER_PACKET and not first.interlaced_frame
            ),
            clock_offset_s=_clock_offset_s(source, origin),
            browser_offset_s=_browser_offset_s(source, first, display, origin, fps),
        )


def usual_rate(stated: list[float], times_s: list[float]) -> float:
    """The first of the rates stated that `times_s` bear out, and otherwise theirs."""
    steps_s = [later - earlier for earlier, later in pairwise(sorted(set(times_s)))]
    if not steps_s:
        return stated[0] if stated else DEFAULT_FPS
    seen = 1 / statistics.median(steps_s)
    return next((rate for rate in stated if abs(rate / seen - 1) < _RATE_TOLERANCE), seen)


def _origin(opening: list[av.Packet], first: av.VideoFrame) -> int | None:
    """The first picture's timestamp, or that of an earlier one which damage has taken."""
    stamp = first.best_effort_timestamp
    key = next((packet.pts for packet in opening if packet.is_keyframe), None)
    if key is None or stamp is None:
        return stamp
    shown = (each.pts for each in opening if each.pts is not None and not each.is_discard)
    return min([stamp, *(pts for pts in shown if pts >= key)])


def _duration_s(source: FilePackets, origin: int | None) -> float | None:
    if source.is_bare:
        return None
    if source.stream.duration and source.kind != "matroska":
        return source.stream.duration * source.tick_s
    if not source.container.duration:
        return None
    whole_s = source.container.duration / av.time_base
    # Matroska's duration runs from timestamp 0, as most programs write it.
    late_s = (origin or 0) * source.tick_s if source.kind == "matroska" else 0
    return whole_s - late_s if whole_s > late_s else whole_s


def _clock_offset_s(source: FilePackets, origin: int | None) -> float:
    """How long after the start of the earliest stream the first picture comes."""
    start = source.container.start_time
    if origin is None or start is None:
        return 0.0
    return max(0.0, round(origin * source.tick_s - start / av.time_base, 6))


def _browser_offset_s(
    source: FilePackets, first: av.VideoFrame, display: Display, origin: int | None, fps: float
) -> float | None:
    container = source.container
    playable = (
        source.stream.codec_context.codec.canonical_name in _BROWSER_CODECS.get(source.kind, ())
        and source.path.suffix.lower() in (".mp4", ".m4v", ".mov", ".webm")
        and first.format.name in ("yuv420p", "yuvj420p")
        and not first.interlaced_frame
        and not display.is_mirrored
        and source.stream.index == container.streams.video[0].index
        # Browsers disagree on where the clock of a fragmented MP4 starts.
        and (source.kind != "mov" or len(source.stream.index_entries) <= source.stream.frames)
        and container.duration  # without it they cannot seek
        # Where the picture starts late, some browsers shift the timeline and some don't.
        and (origin or 0) * source.tick_s < _PROMPT_PERIODS / fps
    )
    return (origin or 0) * source.tick_s if playable else None

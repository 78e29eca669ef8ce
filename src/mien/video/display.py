"""Turns a decoder's pictures into what a player shows: upright, square pixels, no combing."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any, SupportsFloat

import av
import av.filter
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, ColorTrc, Interpolation, VideoReformatter

from mien.errors import MienError
from mien.video.frame import BLACK, NEUTRAL, Frame

MIN_SIDE_PX = 16
MAX_SIDE_PX = 8192
# Stops a decoder from allocating far more than the limit before Mien can look at the size.
DECODER_OPTIONS = {"max_pixels": str(2 * MAX_SIDE_PX**2)}

Timed = tuple[float, av.VideoFrame]

_PLAIN = ("yuv420p", "yuvj420p")
_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)  # PQ and HLG
_FULL_TO_LIMITED = ((219 / 255, 16.0), *[(224 / 255, 128 * (1 - 224 / 255))] * 2)
_QUANTISER_FRAMES = 7  # between readings; prime, so that they fall on every kind of picture
_DELTA_QP_OFFSET = 16  # bytes into FFmpeg's AVVideoBlockParams
_SAME_SHAPE = 0.02  # aspect ratios this close differ only by a codec's rounding


def check_size(width: int, height: int, name: str) -> None:
    if min(width, height) < MIN_SIDE_PX or max(width, height) > MAX_SIDE_PX:
        raise MienError(
            f"{name} has pictures of {width}×{height}; "
            f"Mien reads sides of {MIN_SIDE_PX} to {MAX_SIDE_PX} pixels."
        )


class Display:
    """The size and orientation that a video's first picture sets for all the rest."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: SupportsFloat | None, name: str) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else memoryview(matrix).cast("i")[:5]
        self._transposed = abs(b) > abs(a)
        flips = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)
        self._flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get(flips)
        self.is_mirrored = a * d - b * c < 0
        self._stored = first.width, first.height
        self._size = round(first.width * float(pixel_aspect or 1)), first.height
        self.width, self.height = self._size[::-1] if self._transposed else self._size
        check_size(self.width, self.height, name)
        self._reformatter = VideoReformatter()
        self._quantiser, self._next_index = 0.0, -1

    def frame(self, picture: av.VideoFrame, index: int, time_s: float) -> Frame:
        size = self._size
        if (picture.width, picture.height) != self._stored:
            size = _fitted(picture.width / picture.height, self._stored, size)
        planes = self._planes(picture, size)
        if size != self._size:
            planes = _between_bars(planes, *self._size)
        if self._transposed:
            planes = [cv2.transpose(plane) for plane in planes]
        if self._flip is not None:
            planes = [cv2.flip(plane, self._flip) for plane in planes]
        y, u, v = map(np.ascontiguousarray, planes)
        if index % _QUANTISER_FRAMES == 0 or index != self._next_index:
            self._quantiser = _mean_quantiser(picture) or self._quantiser
        self._next_index = index + 1
        return Frame(index, time_s, y, u, v, self._quantiser)

    def _planes(self, picture: av.VideoFrame, size: tuple[int, int]) -> list[np.ndarray]:
        layout = picture.format
        if picture.color_trc in _HDR:
            from mien.video.hdr import tone_mapped

            deep = self._converted(picture, size, "yuv420p10le")
            return tone_mapped([plane_array(each, np.uint16) for each in deep], picture.color_trc)
        if layout.name in _PLAIN and (picture.width, picture.height) == size:
            planes = [plane_array(plane) for plane in picture.planes]
            if picture.color_range != ColorRange.JPEG and layout.name == "yuv420p":
                return planes
            # Many phones and webcams write full range, and this is several times swscale's speed.
            return [
                cv2.convertScaleAbs(plane, alpha=gain, beta=offset)
                for plane, (gain, offset) in zip(planes, _FULL_TO_LIMITED, strict=True)
            ]
        return [plane_array(plane) for plane in self._converted(picture, size, "yuv420p")]

    def _converted(
        self, picture: av.VideoFrame, size: tuple[int, int], pixel_format: str
    ) -> tuple[VideoPlane, ...]:
        layout = picture.format
        has_no_matrix = layout.is_rgb or layout.has_palette or len(layout.components) < 3
        converted = self._reformatter.reformat(
            picture,
            *size,
            pixel_format,
            src_color_range=picture.color_range,
            dst_color_range=ColorRange.MPEG,
            dst_colorspace=Colorspace.ITU601 if has_no_matrix else None,
            interpolation=Interpolation.BICUBIC,
            threads=1,
        )
        return converted.planes


def _mean_quantiser(picture: av.VideoFrame) -> float:
    coding: Any = picture.side_data.get("VIDEO_ENC_PARAMS")
    if coding is None or not coding.nb_blocks:
        return 0.0
    # PyAV would make an object of each block, thousands to a picture.
    start = coding.blocks_offset + _DELTA_QP_OFFSET
    deltas: np.ndarray = np.ndarray(
        coding.nb_blocks, np.int32, memoryview(coding), start, (coding.block_size,)
    )
    return float(coding.qp + deltas.mean())


def plane_array(plane: VideoPlane, dtype: type = np.uint8) -> np.ndarray:
    stride = plane.line_size
    rows: np.ndarray = (
        np.asarray(memoryview(plane)).reshape(-1, abs(stride)).view(dtype)[:, : plane.width]
    )
    return rows if stride > 0 else rows[::-1]


def _fitted(aspect: float, stored: tuple[int, int], shown: tuple[int, int]) -> tuple[int, int]:
    """The size for a later picture of this aspect ratio, given the first one's two sizes."""
    width, height = shown
    # Where pixels aren't square, a new size comes with a new pixel shape for the same screen.
    if stored != shown or abs(aspect * height / width - 1) < _SAME_SHAPE:
        return shown
    return max(2, min(width, round(height * aspect))), max(2, min(height, round(width / aspect)))


def _between_bars(planes: list[np.ndarray], width: int, height: int) -> list[np.ndarray]:
    top, left = (height - planes[0].shape[0]) // 4 * 2, (width - planes[0].shape[1]) // 4 * 2
    canvases = []
    for plane, black, step in zip(planes, (BLACK, NEUTRAL, NEUTRAL), (1, 2, 2), strict=True):
        canvas = np.full((-(-height // step), -(-width // step)), black, np.uint8)
        canvas[top // step :, left // step :][: plane.shape[0], : plane.shape[1]] = plane
        canvases.append(canvas)
    return canvases


def deinterlaced(pictures: Iterable[Timed], period_s: float, *, fields: bool) -> Iterator[Timed]:
    """Rebuild each interlaced picture from its first field or, with `fields`, from each in turn."""
    run = None
    for time_s, picture in pictures:
        if run is not None and not run.continues_with(time_s, picture):
            yield from run.push(time_s, None)
            run = None
        if run is None and picture.interlaced_frame:
            run = _InterlacedRun(picture, period_s, fields)
        if run is None:
            yield time_s, picture
        else:
            yield from run.push(time_s, picture)
    if run is not None:
        yield from run.push(float("inf"), None)


class _InterlacedRun:
    """FFmpeg's yadif filter, over consecutive pictures of one size and layout.

    It keeps both fields' detail where nothing moves. Unlike bwdif, it also clears a lone picture.
    """

    def __init__(self, first: av.VideoFrame, period_s: float, fields: bool) -> None:
        self._form = _form(first)
        self._period_s = period_s
        self._times_s: deque[float] = deque(maxlen=2)
        self._count = 0
        self._graph = graph = av.filter.Graph()
        graph.threads = 1
        graph.link_nodes(
            graph.add_buffer(None, first.width, first.height, first.format, time_base=Fraction(1)),
            graph.add("yadif", mode="send_field" if fields else "send_frame", deint="interlaced"),
            graph.add("buffersink"),
        ).configure()

    def continues_with(self, time_s: float, picture: av.VideoFrame) -> bool:
        return _form(picture) == self._form and time_s - self._times_s[-1] < 2 * self._period_s

    def push(self, time_s: float, picture: av.VideoFrame | None) -> Iterator[Timed]:
        """The filter looks one picture ahead, so this yields the one before. None ends the run."""
        self._times_s.append(time_s)
        if picture is not None:
            picture.pts = self._count
            self._count += 1
        self._graph.vpush(picture)
        earlier_s = self._times_s[0]
        with suppress(BlockingIOError, EOFError):
            yield earlier_s, self._graph.vpull()
            yield earlier_s + min(time_s - earlier_s, self._period_s) / 2, self._graph.vpull()


def _form(picture: av.VideoFrame) -> tuple[int, int, str]:
    return picture.width, picture.height, picture.format.name

"""Writes test videos from arrays, and reads back the number drawn in a picture."""

from fractions import Fraction
from itertools import chain

import av
import numpy as np

_BITS = 12


def write_video(
    path,
    bgr_frames,
    fps=25,
    *,
    times_s=None,
    codec="libx264",
    pixel_format=None,
    options=None,
    container_options=None,
    prepare=None,
):
    """Encode BGR or grey pictures, nearly losslessly by default, and return `path`.

    `times_s` gives each frame its own time. `options` go to the encoder, and `prepare` is called
    with the stream before anything is written.
    """
    pictures = iter(bgr_frames)
    first = next(pictures)
    height, width = first.shape[:2]
    rate = Fraction(fps).limit_denominator(1001)
    tick = 1 / rate if times_s is None else Fraction(1, 90_000)
    if options is None:
        options = {"crf": "12", "preset": "veryfast"} if codec == "libx264" else {}
    if codec == "libx264":
        # With AVX-512, x264 otherwise writes other bytes from one run to the next.
        options = {"x264opts": "cpu-independent=1"} | options
    with av.open(str(path), "w", container_options=container_options) as container:
        stream = container.add_stream(codec, rate=rate, options=options)
        stream.codec_context.width, stream.codec_context.height = width, height
        stream.codec_context.pix_fmt = pixel_format or (
            "yuv444p" if width % 2 or height % 2 else "yuv420p"
        )
        stream.codec_context.time_base = tick
        stream.codec_context.thread_count = 1
        if prepare:
            prepare(stream)
        for index, image in enumerate(chain([first], pictures)):
            layout = "gray" if image.ndim == 2 else "bgr24"
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format=layout)
            picture.pts = index if times_s is None else round(times_s[index] / tick)
            picture.time_base = tick
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def numbered(number, width=192, height=96):
    """A BGR picture with `number` in binary across its top half, and red at the bottom left."""
    image = np.full((height, width, 3), 128, np.uint8)
    bits = number >> (np.arange(width) * _BITS // width) & 1
    image[: height // 2] = np.where(bits, 220, 30)[:, None]
    image[height // 2 :, : width // 4] = (40, 40, 200)
    return image


def number_in(grey):
    """The number that `numbered` drew, from an upright grey picture of any size."""
    height, width = grey.shape
    cells = grey[height // 4, (2 * np.arange(_BITS) + 1) * width // (2 * _BITS)]
    return int((cells > 125) @ (1 << np.arange(_BITS)))


def write_numbered(path, count, *, size=(192, 96), **settings):
    """A clip whose frames show their own numbers."""
    return write_video(path, (numbered(number, *size) for number in range(count)), **settings)


def remux(source, path, *, shift_s=0.0, sound_s=0.0, container_options=None):
    """Copy a clip's packets into another file, moved in time or with a tone beside them."""
    with (
        av.open(str(source)) as old,
        av.open(str(path), "w", container_options=container_options) as new,
    ):
        copy = new.add_stream_from_template(old.streams.video[0])
        if sound_s:
            sound = new.add_stream("aac", rate=44_100, layout="mono")
            tone = np.sin(np.arange(round(44_100 * sound_s), dtype=np.float32) / 16)[None] / 4
            samples = av.AudioFrame.from_ndarray(tone, format="fltp", layout="mono")
            samples.sample_rate, samples.pts = 44_100, 0
            new.mux([*sound.encode(samples), *sound.encode()])
        for packet in old.demux(video=0):
            if packet.size:
                shift = round(shift_s / packet.time_base)
                packet.pts += shift
                packet.dts = None if packet.dts is None else packet.dts + shift
                packet.stream = copy
                new.mux(packet)
    return path

"""Soft histogram equalisation and the bank of Gabor filters (facial-action paper, section 4).

The paper convolves the whole picture and then keeps every fourth value. Only the values that are
kept are computed here. A Gabor kernel with a round envelope is the product of a vertical and a
horizontal filter, and two orientations that mirror each other share both.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from mien.kernels import kernel

WIDTH, HEIGHT = 96, 112
WAVELENGTHS_PX = (4.0, 4.0 * 2**0.5, 8.0, 8.0 * 2**0.5, 16.0)
STRIDES_PX = (4, 4, 8, 8, 8)
ORIENTATIONS = 8
ENVELOPE = 0.45  # σ of a kernel's envelope, in wavelengths
TAPS = 32

_MARGIN = TAPS // 2
_PADDED = WIDTH + TAPS
_ANGLES = ORIENTATIONS // 2 + 1  # from 0° to 90°; the other three are their mirror images
_BORDER_PX = 4  # nothing is sampled this near the picture's edge
# Grey levels are matched within these rows and columns, which hold neither hair nor background.
_SKIN = np.s_[20:72, 16:80]
_LEVELS = np.arange(256, dtype=np.float32)


class Bank(NamedTuple):
    """The filters, and the places on one half of the face where they are sampled.

    Filters are (frequency, angle, cosine or sine, tap). A place lies on a pixel corner: `row`
    pixels below the top, and `offset` pixels from the centre line.
    """

    vertical: np.ndarray
    horizontal: np.ndarray
    reach: np.ndarray  # for each frequency, the taps each side of the centre that are not zero
    frequency: np.ndarray
    row: np.ndarray
    offset: np.ndarray


@cache
def bank() -> Bank:
    """Build the filters: 5 frequencies half an octave apart, at 8 orientations."""
    position = np.arange(TAPS) - (TAPS - 1) / 2
    filters = np.zeros((2, len(WAVELENGTHS_PX), _ANGLES, 2, TAPS), np.float32)
    reach, places = [], []
    for frequency, (wavelength, stride) in enumerate(zip(WAVELENGTHS_PX, STRIDES_PX, strict=True)):
        sigma = ENVELOPE * wavelength
        reach.append(min(_MARGIN, round(2.6 * sigma)))
        envelope = np.exp(-0.5 * (position / sigma) ** 2) * (np.abs(position) < reach[-1])
        envelope /= envelope.sum()
        for angle in range(_ANGLES):
            direction = np.pi * angle / ORIENTATIONS
            for axis, share in enumerate((np.sin(direction), np.cos(direction))):
                wave = envelope * np.exp(2j * np.pi * share * position / wavelength)
                if share > 0.7:  # one axis without a mean makes the kernel blind to brightness
                    wave -= envelope * wave.sum()
                filters[axis, frequency, angle] = wave.real, wave.imag
        places += [
            (frequency, row, offset)
            for row in range(stride, HEIGHT - _BORDER_PX + 1, stride)
            for offset in range(stride // 2, WIDTH // 2 - _BORDER_PX, stride)
        ]
    frequencies, rows, offsets = np.array(places, np.int64).T.copy()
    return Bank(filters[0], filters[1], np.array(reach, np.int64), frequencies, rows, offsets)


def equalise(picture: np.ndarray) -> np.ndarray:
    """Map a (HEIGHT, WIDTH) frontal face to [-1, 1] by a logistic curve fitted to its grey levels.

    The logistic is the cumulative distribution with the face's mean and variance, so it flattens
    the histogram without the noise that exact equalisation brings out.
    """
    picture = np.ascontiguousarray(picture, np.uint8)
    mean, deviation = (value.item() for value in cv2.meanStdDev(picture[_SKIN]))
    # A logistic distribution with scale s has variance (πs)²/3. One grey level is always noise.
    scale = (3 * (deviation**2 + 1)) ** 0.5 / np.pi
    return cv2.LUT(picture, np.tanh((_LEVELS - mean) / (2 * scale)))


def gabor_magnitudes(equalised: np.ndarray) -> np.ndarray:
    """Magnitudes as (side, place, orientation), for the places of `bank()`.

    Side 0 is the picture's left half. Its orientations are mirrored, so that both halves of a
    symmetric face give the same values and one classifier serves both.
    """
    filters = bank()
    magnitudes = np.empty((2, len(filters.row), ORIENTATIONS), np.float32)
    padded = cv2.copyMakeBorder(equalised, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_REPLICATE)
    _filter(padded, *filters, np.empty((_ANGLES, 2, _PADDED), np.float32), magnitudes)
    return np.sqrt(magnitudes, out=magnitudes)


@kernel
def _filter(
    padded: np.ndarray,
    vertical: np.ndarray,
    horizontal: np.ndarray,
    reach: np.ndarray,
    frequencies: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    lines: np.ndarray,
    out: np.ndarray,
) -> None:
    """Squared magnitudes. `lines` holds the vertical filters' output along the current row."""
    for place in range(len(rows)):
        frequency, row = frequencies[place], rows[place]
        for angle in range(_ANGLES):
            if place == 0 or row != rows[place - 1]:
                for x in range(_PADDED):
                    lines[angle, 0, x] = lines[angle, 1, x] = 0.0
                for step in range(reach[frequency]):  # cosines are even and sines odd
                    above, below = row + _MARGIN - 1 - step, row + _MARGIN + step
                    cosine = vertical[frequency, angle, 0, _MARGIN + step]
                    sine = vertical[frequency, angle, 1, _MARGIN + step]
                    for x in range(_PADDED):
                        lower, upper = padded[below, x], padded[above, x]
                        lines[angle, 0, x] += cosine * (lower + upper)
                        lines[angle, 1, x] += sine * (lower - upper)
            for side in range(2):
                first = np.uint64(WIDTH // 2 + (2 * side - 1) * offsets[place])
                cc = ss = cs = sc = np.float32(0.0)
                for tap in range(TAPS):
                    at = first + np.uint64(tap)
                    cosine = horizontal[frequency, angle, 0, tap]
                    sine = horizontal[frequency, angle, 1, tap]
                    cc += lines[angle, 0, at] * cosine
                    ss += lines[angle, 1, at] * sine
                    cs += lines[angle, 0, at] * sine
                    sc += lines[angle, 1, at] * cosine
                # At 0° and 90° an orientation is its own mirror image, and the two agree.
                mirror = (ORIENTATIONS - angle) % ORIENTATIONS
                falling = (cc - ss) * (cc - ss) + (cs + sc) * (cs + sc)
                rising = (cc + ss) * (cc + ss) + (cs - sc) * (cs - sc)
                out[side, place, angle] = falling if side else rising
                out[side, place, mirror] = rising if side else falling

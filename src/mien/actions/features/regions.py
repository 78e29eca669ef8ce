"""The regions of a face, and the measurements that describe each half of each.

A region has three blocks of measurements: Gabor magnitudes, grey levels and landmarks. The
picture's left half is mirrored, so that one basis and one classifier serve both halves.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from mien.actions.features import gabor
from mien.face import canonical_face
from mien.face.landmarks import indices
from mien.kernels import inline_kernel, kernel

GABOR, GREY, LANDMARKS = KINDS = ("gabor", "grey", "landmarks")


class Region(NamedTuple):
    """Bounds, ends included: top and bottom row, then least and most pixels from the middle."""

    gabor_bounds: tuple[int, int, int, int]
    grey_bounds: tuple[int, int, int, int]
    landmarks: tuple[int, ...]  # of the person's right half
    components: tuple[int, int, int]  # how many of each kind are stored


_EYE = indices.RIGHT_EYE_CORNERS
_LIDS = tuple(point for pair in indices.RIGHT_LIDS for point in pair)
_NOSE_AND_CHEEK = (2, 4, 98, 129, 50, 101, 118, 205)
_LIPS_AND_CHIN = (2, 0, 37, 39, 61, 181, 84, 17, 13, 82, 80, 78, 88, 87, 14, 152)
REGIONS = {
    "brows": Region((4, 34, 0, 30), (10, 35, 0, 33), _EYE + indices.RIGHT_BROW, (48, 12, 4)),
    "eyes": Region((32, 48, 10, 34), (33, 46, 12, 31), _EYE + _LIDS, (28, 28, 4)),
    "cheeks": Region((48, 76, 0, 34), (48, 73, 0, 33), _EYE + _NOSE_AND_CHEEK, (14, 6, 4)),
    "mouth": Region((68, 104, 0, 30), (76, 103, 0, 27), _LIPS_AND_CHIN, (44, 12, 12)),
}

JOINED_REGIONS = {"lower_face": ("cheeks", "mouth"), "face": tuple(REGIONS)}

_GREY_COLUMNS = gabor.WIDTH // 4  # of each half, after pairs of columns are averaged


class Block(NamedTuple):
    """Where one kind of measurement of one region lies, before and after projection."""

    region: str
    kind: str
    measurements: slice
    components: slice


class _Layout(NamedTuple):
    blocks: tuple[Block, ...]
    sources: np.ndarray  # for each measurement, its place among all of a half face's values
    ends: np.ndarray
    runs: np.ndarray  # each run of this many measurements loses its mean; 0 for none
    unit_length: np.ndarray


def blocks() -> tuple[Block, ...]:
    """In the order in which they are stored."""
    return _layout().blocks


def measure_halves(picture: np.ndarray, landmarks_mm: np.ndarray) -> np.ndarray:
    """All blocks as (side, measurement), from a frontal picture and (478, 3) landmarks.

    Magnitudes enter by their square roots, which keeps faint wrinkles from being lost beside the
    brows. They are scaled to unit length in each region, so that speech can't change the brows'.
    """
    return _measure(picture, landmarks_mm, _sides(), gabor.bank(), *_layout()[1:])


@cache
def _sides() -> np.ndarray:
    right = np.unique(np.concatenate([region.landmarks for region in REGIONS.values()]))
    return np.stack([right, canonical_face().mirror[right]])


@cache
def _layout() -> _Layout:
    bank, points = gabor.bank(), _sides()[0]
    sizes = (len(bank.row) * gabor.ORIENTATIONS, _GREY_COLUMNS * gabor.HEIGHT, 2 * len(points))
    magnitudes, greys, coordinates = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    found, sources, runs = [], [], []
    measured = stored = 0
    for name, region in REGIONS.items():
        top, bottom, least, most = region.gabor_bounds
        rows = (top <= bank.row) & (bank.row <= bottom)
        places = rows & (least <= bank.offset) & (bank.offset <= most)
        top, bottom, least, most = region.grey_bounds
        parts = (
            magnitudes.reshape(-1, gabor.ORIENTATIONS)[places],
            # Each column loses its mean, and with it most of a light from one side.
            greys.reshape(_GREY_COLUMNS, -1)[least // 2 : most // 2 + 1, top : bottom + 1],
            coordinates.reshape(2, -1)[:, points.searchsorted(region.landmarks)],
        )
        for kind, part, count in zip(KINDS, parts, region.components, strict=True):
            before, after = slice(measured, measured + part.size), slice(stored, stored + count)
            found.append(Block(name, kind, before, after))
            sources.append(part.ravel())
            runs.append(0 if kind == GABOR else part.shape[1])
            measured, stored = before.stop, after.stop
    return _Layout(
        tuple(found),
        np.concatenate(sources).astype(np.uint32),
        np.array([block.measurements.stop for block in found], np.int64),
        np.array(runs, np.int64),
        np.array([block.kind != LANDMARKS for block in found]),
    )


@kernel
def _measure(
    picture: np.ndarray,
    landmarks_mm: np.ndarray,
    sides: np.ndarray,
    filters: gabor.Bank,
    sources: np.ndarray,
    ends: np.ndarray,
    runs: np.ndarray,
    unit_length: np.ndarray,
) -> np.ndarray:
    equalised = gabor.equalise(picture)
    values = _values(gabor.filtered(equalised, filters), equalised, landmarks_mm, sides)
    return _gather(values, sources, ends, runs, unit_length)


@inline_kernel
def _values(
    magnitudes: np.ndarray, equalised: np.ndarray, landmarks_mm: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """For each side: roots of magnitudes, grey columns from the middle out, and x and then y."""
    count = sides.shape[1]
    greys_at = magnitudes[0].size
    points_at = greys_at + _GREY_COLUMNS * gabor.HEIGHT
    values = np.zeros((2, points_at + 2 * count), np.float32)
    for side in range(2):
        own, outward = magnitudes[side].reshape(-1), 2 * side - 1
        roots, greys, points = values[side], values[side, greys_at:], values[side, points_at:]
        for n in range(greys_at):
            roots[n] = math.sqrt(own[n])
        for column in range(_GREY_COLUMNS):
            x = gabor.WIDTH // 2 - 1 + outward * (2 * column + 1)
            for row in range(gabor.HEIGHT):
                greys[column * gabor.HEIGHT + row] = equalised[row, x] + equalised[row, x + 1]
        for n in range(count):
            points[n] = outward * landmarks_mm[sides[side, n], 0]
            points[count + n] = landmarks_mm[sides[side, n], 1]
    return values


@inline_kernel
def _gather(
    values: np.ndarray,
    sources: np.ndarray,
    ends: np.ndarray,
    runs: np.ndarray,
    unit_length: np.ndarray,
) -> np.ndarray:
    out = np.zeros((2, len(sources)), np.float32)
    for side in range(2):
        for at in range(len(sources)):
            out[side, at] = values[side, sources[at]]
        for block in range(len(ends)):
            start, end, run = ends[block - 1] if block else 0, ends[block], runs[block]
            if run:
                for first in range(start, end, run):
                    mean = np.float32(0.0)
                    for at in range(first, first + run):
                        mean += out[side, at]
                    for at in range(first, first + run):
                        out[side, at] -= mean / np.float32(run)
            if unit_length[block]:
                squares = np.float32(1e-6)
                for at in range(start, end):
                    squares += out[side, np.uint64(at)] * out[side, np.uint64(at)]
                for at in range(start, end):
                    out[side, np.uint64(at)] /= np.sqrt(squares)
    return out

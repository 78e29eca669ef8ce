"""Connected foreground: its shape cleaned, and what its outline says about it."""

import cv2
import numpy as np
from numpy import float32

from mien.kernels import kernel
from mien.scene.components import CELL
from mien.scene.evidence import CHANGED, STRONG, brightness_tolerance
from mien.scene.neighbours import grow

BLOB = np.dtype(
    [
        ("area", np.int64),  # cells
        ("left", np.int64),
        ("top", np.int64),
        ("right", np.int64),
        ("bottom", np.int64),
        ("strength", np.float64),  # mean evidence
        ("peak", np.float64),
        ("outline", np.float64),  # 1 if its edges are in the picture, -1 if in the reference
        ("outline_cells", np.int64),
    ]
)

_LARGEST_HOLE = 0.01  # of the picture
_LEAST_AREA, _LEAST_PEAK = 4, 1.3 * CHANGED
_LARGEST_SPECK = 0.02  # of the picture
_LEAST_OUTLINE = 0.15
_PLAINLY_GHOST = -0.25
_SHARP_STEP = 20.0  # grey levels; a softer edge has less of a vote
_OUTLINE_PRIOR = 5  # abstentions added to each outline's votes
_PIXEL_SAY = 0.25


def close_and_fill(mask: np.ndarray) -> np.ndarray:
    mask = ~grow(~grow(mask))
    left, top, width, height = cv2.boundingRect(mask)
    near = mask[top : top + height + 1, left : left + width + 1]
    contours, _ = cv2.findContours(near, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
    largest = _LARGEST_HOLE * mask.size
    for contour in contours:
        if 0 < cv2.contourArea(contour, oriented=True) < largest:  # a hole runs the other way round
            cv2.fillPoly(mask, [contour], (255,))
    return mask


@kernel
def _vote(cells: np.ndarray, expected: np.ndarray, at: int, outward: int) -> np.float32:
    """Find the sharpest step in the difference near an outline's cell, and say whose edge it is."""
    sharpest = vote = float32(0)
    for k in range(-2, 2):
        inner, outer = np.uint64(at + k * outward), np.uint64(at + (k + 1) * outward)
        seen = known = step = float32(0)
        for channel in range(3):
            weight = float32(2 if channel else 1)
            a = float32(cells[channel, inner]) - float32(cells[channel, outer])
            b = float32(expected[channel, inner]) - float32(expected[channel, outer])
            seen, known, step = (
                seen + weight * abs(a),
                known + weight * abs(b),
                step + weight * abs(a - b),
            )
        if step > sharpest:
            sharpest, vote = step, (seen - known) / max(step, float32(_SHARP_STEP))
    return vote


@kernel
def survey(
    labels: np.ndarray,
    count: int,
    mask: np.ndarray,
    evidence: np.ndarray,
    cells: np.ndarray,
    expected: np.ndarray,
) -> np.ndarray:
    """A `BLOB` for each of `count` labels of the `mask`'s cells. Its outline is where it meets the
    background, so the labels may also divide the mask more finely than into connected parts."""
    height, width = mask.shape
    blobs = np.zeros(count, BLOB)
    on, seen, known = mask.ravel(), cells.reshape(3, -1), expected.reshape(3, -1)
    for y in range(height):
        any_on = np.uint8(0)
        for x in range(width):
            any_on = max(any_on, mask[y, x])
        for x in range(width if any_on else 0):
            if not mask[y, x]:
                continue
            blob = blobs[np.uint32(labels[y, x])]
            if blob.area == 0:
                blob.left, blob.top = x, y
            blob.area += 1
            blob.left, blob.right, blob.bottom = min(blob.left, x), max(blob.right, x + 1), y + 1
            blob.strength += evidence[y, x]
            blob.peak = max(blob.peak, evidence[y, x])
            if not (2 <= y < height - 2 and 2 <= x < width - 2):
                continue
            at = y * width + x
            for outward in (1, -1, width, -width):
                if not on[np.uint64(at + outward)] and not on[np.uint64(at + 2 * outward)]:
                    blob.outline += _vote(seen, known, at, outward)
                    blob.outline_cells += 1
    for n in range(count):
        blob = blobs[n]
        blob.strength /= max(blob.area, 1)
        blob.outline /= blob.outline_cells + _OUTLINE_PRIOR
    return blobs


@kernel
def are_solid(blobs: np.ndarray, picture_cells: int) -> np.ndarray:
    """Which blobs are neither plain ghosts nor specks. A small one needs strong evidence, or an
    outline of its own."""
    solid = np.empty(len(blobs), np.bool_)
    for n in range(len(blobs)):
        blob = blobs[n]
        convincing = blob.outline + (blob.strength - STRONG) / CHANGED >= _LEAST_OUTLINE
        solid[n] = (
            blob.area >= _LEAST_AREA
            and blob.peak >= _LEAST_PEAK
            and blob.outline > _PLAINLY_GHOST
            and (convincing or blob.area > _LARGEST_SPECK * picture_cells)
        )
    return solid


@kernel
def select(labels: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The 0/255 mask of the cells whose label is `chosen`. Label 0 never is."""
    mask = np.zeros(labels.shape, np.uint8)
    for y in range(labels.shape[0]):
        highest = np.int32(0)
        for x in range(labels.shape[1]):
            highest = max(highest, labels[y, x])
        for x in range(labels.shape[1] if highest else 0):
            label = np.uint32(labels[y, x])
            mask[y, x] = 255 * (chosen[label] & (label > 0))
    return mask


@kernel
def trace_outline(soft: np.ndarray, luma: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The mask for each pixel, from the cells' mask blurred. At its edge each pixel has a say."""
    rows, columns = soft.shape
    mask = np.zeros(luma.shape, np.uint8)
    line, share = np.empty(columns + 2, np.uint16), np.empty(CELL * columns, np.uint16)
    for y in range(CELL * rows):
        own = np.uint64(y // CELL)
        other = np.uint64(min(max(y // CELL + (1 if y % CELL else -1), 0), rows - 1))
        most = np.uint8(0)
        for x in range(columns):
            most = max(most, soft[own, x])
        if not most:
            continue
        # Bilinear enlargement, in sixteenths.
        for x in range(columns):
            line[x + 1] = 3 * soft[own, x] + soft[other, x]
        line[0], line[columns + 1] = line[1], line[columns]
        for x in range(columns):
            share[2 * x], share[2 * x + 1] = (
                3 * line[x + 1] + line[x],
                3 * line[x + 1] + line[x + 2],
            )
        for x in range(len(share)):
            tolerance = brightness_tolerance(expected[y, x], 0.0)
            change = min(abs(float32(luma[y, x]) - float32(expected[y, x])), float32(2) * tolerance)
            lead = float32(share[x]) * float32(1 / (16 * 255)) - float32(0.5)
            mask[y, x] = 255 * (lead * tolerance + float32(_PIXEL_SAY) * (change - tolerance) > 0)
    return mask

"""Which blobs are whose: a body may be in pieces, and a blob may hold several bodies."""

import math

import numpy as np

from mien.kernels import inline_kernel, kernel
from mien.people.blobs.height_prior import expected_height
from mien.scene.foreground.run_length import NOBODY, Record

# No body starts from a blob smaller than this share of the picture.
_LEAST_SHARE = 1.5e-4
# How far one body's pieces may lie apart, across and down, as a share of its size.
_GAP_X, _GAP_Y = 0.15, 0.35
# Pieces are not joined into a body over this many times the height expected in its place.
_TALLEST = 1.3
# A body whose box holds under this share of its usual area is behind something.
_OBSCURED = 0.65
# How far a body may stray from its course, in its own sizes a second, once it is proven and before.
_STRAY, _STRAY_AT_FIRST = 0.4, 1.0
# Shares of a body's area. With the first in a blob it reaches into it, with the second it may claim
# a small blob, and with the third it claims a second blob as well.
_REACHES, _LEAST_CLAIM, _SECOND_CLAIM = 0.1, 0.03, 0.3
# An unproven body is swallowed if it has kept under this speed, in sizes a second, for this long,
# or if it has under this share of its rival's area.
_RESTING, _RESTED_S, _SPECK = 0.1, 0.2, 0.25
# A blob is small enough to claim once this share of it is in the body's box.
_SMALL_BLOB = 0.4
# A loose blob is a piece of a body with this share in its box, or if this share of the narrower
# one's columns are common to both. Such a piece has at least the last affinity.
_INSIDE, _STACKED, _LEAST_AFFINITY = 0.5, 0.5, 0.1
# The size of someone who lies or bends is this share of their width.
_LYING = 0.7


@kernel
def count_overlaps(
    bodies: np.ndarray, runs: np.ndarray, blob_count: int, slack_s: float
) -> np.ndarray:
    """Each blob's pixels in each body's box, widened by how far it may stray in `slack_s`."""
    overlaps = np.zeros((len(bodies), blob_count))
    for index in range(len(bodies)):
        body = bodies[index]
        if not body.id:
            continue
        slack = 1 + max(body.width, body.height) * slack_s * (
            _STRAY if body.proven else _STRAY_AT_FIRST
        )
        left, right = body.x - body.width / 2 - slack, body.x + body.width / 2 + slack
        for run in runs:
            if abs(run.y + 0.5 - body.y) < body.height / 2 + slack:
                overlaps[index, run.blob] += max(min(run.stop, right) - max(run.start, left), 0.0)
    return overlaps


@kernel
def find_unclear(bodies: np.ndarray, overlaps: np.ndarray, rows: int, columns: int) -> bool:
    """Mark the bodies that are partly gone, or reach into another's blob. True if there are any."""
    found, blob_count = False, overlaps.shape[1]
    for index in range(len(bodies)):
        body, seen = bodies[index], 0.0
        for blob in range(blob_count):
            seen += overlaps[index, blob]
        inside = body.width < 2 * min(body.x, columns - body.x) - 2
        inside &= body.height < 2 * min(body.y, rows - body.y) - 2
        followed = body.id and body.proven
        if followed and inside and 0 < seen < _OBSCURED * body.area:
            found = body.obscured = True
    for blob in range(blob_count):
        first = NOBODY
        for index in range(len(bodies)):
            body = bodies[index]
            if body.id and body.found and overlaps[index, blob] > _REACHES * body.area:
                if first == NOBODY:
                    first = index
                else:
                    found = body.crowded = bodies[first].crowded = True
    return found


@inline_kernel
def _yields(body: Record, rival: Record) -> bool:
    """Whether a body is swallowed by one that it has met: it was lost, or is a speck or a thing."""
    if body.found != rival.found:
        return rival.found
    if body.proven or (not rival.proven and body.area > rival.area):
        return False
    still = math.hypot(body.vx, body.vy) < _RESTING * math.sqrt(body.width * body.height)
    return (still and body.alone_s > _RESTED_S) or body.area < _SPECK * rival.area


@inline_kernel
def _take_extent(body: Record, blob: Record) -> None:
    body.left, body.top, body.right, body.bottom = blob.left, blob.top, blob.right, blob.bottom


@inline_kernel
def claim_blobs(bodies: np.ndarray, blobs: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
    """The blobs that each body claims: the one it overlaps most, and any that holds much of it."""
    claimed = np.zeros(overlaps.shape, np.bool_)
    for index in range(len(bodies)):
        body, most = bodies[index], 0.0
        body.blob = NOBODY
        for number in range(len(blobs)):
            overlap = overlaps[index, number]
            enough = min(_REACHES * body.area, _SMALL_BLOB * blobs[number].area)
            if overlap > max(most, _LEAST_CLAIM * body.area, enough):
                body.blob, most = number, overlap
    for index in range(len(bodies)):
        body = bodies[index]
        for other in range(len(bodies) if body.blob != NOBODY else 0):
            met = other != index and body.blob != NOBODY and body.blob == bodies[other].blob
            if met and _yields(body, bodies[other]):
                body.id, body.blob, body.crowded = 0, NOBODY, False
    for index in range(len(bodies)):
        body = bodies[index]
        if body.blob != NOBODY:
            claimed[index, body.blob] = True
            blob = blobs[body.blob]
            blob.claims += 1
            blob.body = index
            _take_extent(body, blob)
    for index in range(len(bodies)):
        body = bodies[index]
        for number in range(len(blobs) if body.blob != NOBODY and body.crowded else 0):
            large = overlaps[index, number] > _SECOND_CLAIM * body.area
            if large and blobs[number].claims and number != body.blob:
                claimed[index, number] = True
                blobs[number].claims += 1
    for index in range(len(bodies)):
        for number in range(len(blobs)):
            if claimed[index, number] and blobs[number].claims > 1:
                bodies[index].merged = True
    return claimed


@inline_kernel
def _affinity(body: Record, blob: Record, inside: float, stature: np.ndarray) -> float:
    """Above 0 if a loose blob is a piece of a body. `inside` is its share in the body's box."""
    if body.merged or body.obscured:
        return inside - _INSIDE
    gap_x = max(blob.left - body.right, body.left - blob.right)
    gap_y = max(blob.top - body.bottom, body.top - blob.bottom)
    foot = max(body.bottom, blob.bottom)
    height, expected = foot - min(body.top, blob.top), expected_height(stature, 1.0 * foot)
    size = max(body.height, body.bottom - body.top, _LYING * (body.right - body.left), expected)
    too_tall = expected > 0 and height > max(_TALLEST * expected, body.bottom - body.top)
    if gap_x > _GAP_X * size or gap_y > _GAP_Y * size or too_tall:
        return 0.0
    narrower = min(blob.right - blob.left, body.right - body.left)
    stacked = gap_x < -_STACKED * narrower and (expected > 0 or gap_y < _GAP_X * height)
    return inside + _LEAST_AFFINITY if inside > _INSIDE or stacked else 0.0


@inline_kernel
def start_body(bodies: np.ndarray, last_track: np.ndarray, now_s: float) -> int:
    """Give a new body a free row of `bodies`, or return NOBODY if there is none."""
    for index in range(len(bodies)):
        body = bodies[index]
        if not body.id:
            last_track[0] += 1
            body.id = body.track = last_track[0]
            body.crossing = False
            body.born_s = body.seen_s = body.shown_s = now_s
            body.settled_s = -np.inf
            body.alone_s = body.vx = body.vy = body.width = body.height = body.area = 0.0
            body.proven = body.crowded = body.obscured = body.merged = False
            body.reshaped, body.build = True, 1.0
            return index
    return NOBODY


@inline_kernel
def adopt_blobs(
    bodies: np.ndarray,
    blobs: np.ndarray,
    overlaps: np.ndarray,
    stature: np.ndarray,
    picture_pixels: int,
    now_s: float,
    last_track: np.ndarray,
) -> None:
    """Make each unclaimed blob, largest first, a piece of a body or the start of a new one."""
    for _ in range(len(blobs)):
        number = NOBODY
        for other in range(len(blobs)):
            larger = number == NOBODY or blobs[other].area > blobs[number].area
            if not blobs[other].claims and larger:
                number = other
        if number == NOBODY:
            return
        blob, best = blobs[number], 0.0
        blob.claims = 1
        for index in range(len(bodies)):
            body = bodies[index]
            if body.id and body.blob != NOBODY:
                inside = overlaps[index, number] / blob.area if body.born_s < now_s else 0.0
                affinity = _affinity(body, blob, inside, stature)
                if affinity > best:
                    blob.body, best = index, affinity
        if blob.body == NOBODY and blob.area >= _LEAST_SHARE * picture_pixels:
            blob.body = start_body(bodies, last_track, now_s)
            if blob.body != NOBODY:
                bodies[blob.body].blob = number
                _take_extent(bodies[blob.body], blob)
        elif blob.body != NOBODY:
            body = bodies[blob.body]
            body.left, body.right = min(body.left, blob.left), max(body.right, blob.right)
            body.top, body.bottom = min(body.top, blob.top), max(body.bottom, blob.bottom)

"""Turn one frame's bodies into records, and let go of the bodies that have gone."""

import math

import numpy as np

from mien.kernels import inline_kernel, kernel
from mien.people.blobs.state import is_guessed
from mien.people.owners import describe_pixels, owner_code
from mien.people.records import HEAD, HIDDEN, LEGS, MEASURED, OVERLAPPING, TORSO
from mien.scene.foreground.run_length import Record, widen

# A body that is not found for this long has gone. Longer gaps are closed when tracks are linked.
_LOST_S = 0.3
# A body that others hide is carried along with them for this long.
_HIDDEN_S, _LEAST_SHOWN = 2.0, 0.15
# Movement is missing if more than this share of a body's box lies in another's.
_MOST_OVERLAP = 0.15
# Two bodies may change places unnoticed while their boxes overlap by this much.
CROSSING, CROSSED = 0.4, 0.3
# A blob this many times as tall as wide has its neck and hips at these shares of its height. Any
# other is all torso.
_UPRIGHT, _NECK, _HIPS = 1.5, 0.18, 0.56
AT_EDGE = 0.02  # of the picture's height


@inline_kernel
def _overlap(bodies: np.ndarray, index: int) -> float:
    """The largest share of either box that a body has in common with one that it touches."""
    body, most = bodies[index], 0.0
    for number in range(len(bodies)):
        other = bodies[number]
        if number != index and other.id and other.merged:
            across = (body.width + other.width) / 2 - abs(body.x - other.x)
            down = (body.height + other.height) / 2 - abs(body.y - other.y)
            smaller = min(body.width * body.height, other.width * other.height)
            most = max(most, max(across, 0.0) * max(down, 0.0) / smaller)
    return most


@kernel
def describe(
    bodies: np.ndarray,
    runs: np.ndarray,
    cells: np.ndarray,
    scale: int,
    last_track: np.ndarray,
    owners: np.ndarray,
    records: np.ndarray,
) -> np.ndarray:
    """Mark the bodies' `runs` in `owners`, and fill a record for each in view.

    Returns their slots.
    """
    moments = np.zeros((len(bodies), 3))
    for run in runs:
        body, length = bodies[run.body], run.stop - run.start
        down = (run.y + 0.5 - body.top) / (body.bottom - body.top)
        part = HEAD if down < _NECK else LEGS if down > _HIPS else TORSO
        is_upright = body.bottom - body.top > _UPRIGHT * (body.right - body.left)
        owners[run.y, run.start : run.stop] = owner_code(
            widen(run.body), part if is_upright else TORSO
        )
        x, y = (run.start + run.stop) / 2 - body.mean_x, run.y + 0.5 - body.mean_y
        moments[run.body, 0] += length * (x * x + length**2 / 12)
        moments[run.body, 1] += length * x * y
        moments[run.body, 2] += length * (y * y + 1 / 12)
    slots, count = np.empty(len(bodies), np.int64), 0
    for index in range(len(bodies)):
        if bodies[index].id and (bodies[index].pixels or bodies[index].merged):
            _describe_body(bodies, index, cells, owners, scale, last_track, records[count])
            xx, xy, yy = moments[index]
            half, spread = (xx + yy) / 2 + 1e-6, math.hypot((xx - yy) / 2, xy)
            records[count].elongation = math.sqrt((half + spread) / (half - spread))
            slots[count] = index
            count += 1
    return slots[:count]


@inline_kernel
def _describe_body(
    bodies: np.ndarray,
    index: int,
    cells: np.ndarray,
    owners: np.ndarray,
    scale: int,
    last_track: np.ndarray,
    record: Record,
) -> None:
    body = bodies[index]
    rows, columns = owners.shape
    overlap = _overlap(bodies, index) if body.merged else 0.0
    if body.crossing and overlap < CROSSED:
        last_track[0] += 1
        body.track, body.crossing = last_track[0], False
    body.crossing |= overlap > CROSSING
    record.body, record.track = body.id, body.track
    left, top = float(body.left), float(body.top)
    right, bottom = float(body.right), float(body.bottom)
    x, y, record.reason = body.mean_x, body.mean_y, MEASURED
    if is_guessed(body):
        left, right = max(body.x - body.width / 2, 0.0), min(body.x + body.width / 2, columns)
        top, bottom = max(body.y - body.height / 2, 0.0), min(body.y + body.height / 2, rows)
    if overlap > _MOST_OVERLAP:
        x, y = (left + right) / 2, (top + bottom) / 2
        record.reason = OVERLAPPING if body.pixels else HIDDEN
    record.left_px, record.top_px = left * scale, top * scale
    record.width_px, record.height_px = (right - left) * scale, (bottom - top) * scale
    record.x_px, record.y_px, record.pixels = x * scale, y * scale, body.pixels * scale**2
    record.vx_px_s, record.vy_px_s = body.vx * scale, body.vy * scale
    record.doubtful = body.obscured or record.time_s < body.settled_s
    record.stature_px, record.has_moved = max(body.width, body.height) * scale, body.proven
    record.at_edge = min(left, top, columns - right, rows - bottom) < AT_EDGE * rows
    record.may_leave = record.at_edge

    area = max(int(left), 0), max(int(top), 0), min(int(right), columns), min(int(bottom), rows)
    describe_pixels(owners, cells, index, area, scale, record)
    if overlap > _MOST_OVERLAP or body.obscured:
        record.colours[:] = 0


@inline_kernel
def retire(bodies: np.ndarray, now_s: float) -> int:
    """Free the rows of bodies that have gone, and count the rows up to the last one in use."""
    used = 0
    for index in range(len(bodies)):
        body = bodies[index]
        if body.pixels > _LEAST_SHOWN * body.area or not (body.merged or body.obscured):
            body.shown_s = now_s
        if now_s - body.seen_s > _LOST_S or now_s - body.shown_s > _HIDDEN_S:
            body.id = 0
        if body.id:
            used = index + 1
    return used

"""What the tracker remembers of each body, and how a frame's pixels update it.

Lengths are in working pixels, with a pixel's corners at whole numbers.
"""

import math

import numpy as np

from mien.kernels import inline_kernel, kernel
from mien.people.blobs.height_prior import expected_height
from mien.people.owners import owner_of
from mien.scene.foreground.run_length import Record

# A body's looks: a grid over its box, with each cell's colour and how often the body fills it.
GRID_ROWS, GRID_COLUMNS = 16, 8

BODY = np.dtype(
    [
        ("id", np.int32),  # the number of its first track; 0 marks a free row
        ("track", np.int32),  # renewed after each crossing
        ("crossing", np.bool_),
        *((name, np.float64) for name in ("born_s", "seen_s", "shown_s")),
        ("alone_s", np.float64),  # how long it has been followed with no other in its blob
        ("settled_s", np.float64),  # what it does before this time proves nothing
        # The smoothed box's centre and size, the area filled, and pixels a second.
        *((name, np.float64) for name in ("x", "y", "width", "height", "area", "vx", "vy")),
        *((name, np.float64) for name in ("first_x", "first_y", "last_x", "last_y")),
        ("build", np.float64),  # its height over that of a typical person in the same place
        ("proven", np.bool_),  # it has done what no bag or patch of light does
        ("reshaped", np.bool_),  # its box is new, so its looks must be learnt afresh
        ("found", np.bool_),  # in the frame before
        # This frame's findings. A body is `crowded` if another's box reaches into its blob,
        # `merged` if both claim that blob, and `obscured` if much of it has gone.
        ("blob", np.int32),
        *((name, np.bool_) for name in ("crowded", "obscured", "merged")),
        *((name, np.int32) for name in ("left", "top", "right", "bottom", "pixels")),
        *((name, np.float64) for name in ("mean_x", "mean_y")),
        ("filled", np.float32, (GRID_ROWS, GRID_COLUMNS)),
        ("colour", np.float32, (GRID_ROWS, GRID_COLUMNS, 3)),
    ],
    align=True,
)

# The time constants with which a body's size, velocity and looks follow what is seen.
_SIZE_S, _VELOCITY_S, _LOOKS_S = 0.3, 0.3, 0.7
_SIZE_WHILE_MERGED_S, _LOOKS_WHILE_MERGED_S = 1.0, 6.0
_SHRINKING = 0.2  # of that rate, since a merged body that looks smaller is mostly hidden
# A body's own build is learnt while it is this many times as tall as wide.
_UPRIGHT = 2.0
# A body that suddenly loses much of its area is behind something, and keeps its size a while.
_OBSCURED_S = 2.0
# A body is proven once it has travelled this share of its own size.
_PROOF = 0.6
# Lamps and their patches flare and shift for this long around a change of light.
_SETTLING_S = 1.0


@inline_kernel
def is_guessed(body: Record) -> bool:
    """Whether a body's outline is another's in part, or cut short."""
    return body.merged or body.obscured


@kernel
def predict(
    bodies: np.ndarray, last_s: float, step_s: float, shift_x: float, shift_y: float
) -> None:
    """Move each body on by its velocity, and with the camera."""
    for body in bodies:
        body.last_x, body.last_y = body.x + shift_x, body.y + shift_y
        body.x, body.y = body.last_x + body.vx * step_s, body.last_y + body.vy * step_s
        body.first_x += shift_x
        body.first_y += shift_y
        body.found = body.seen_s == last_s
        body.crowded = body.obscured = body.merged = False


@inline_kernel
def measure(bodies: np.ndarray, runs: np.ndarray) -> None:
    """The extent, area and centroid of the runs that each body owns."""
    for body in bodies:
        body.pixels, body.mean_x, body.mean_y = 0, 0.0, 0.0
    for run in runs:
        body, length = bodies[run.body], run.stop - run.start
        if not body.pixels:
            body.left, body.top, body.right = run.start, run.y, run.stop
        body.left, body.right = min(body.left, run.start), max(body.right, run.stop)
        body.bottom = run.y + 1
        body.pixels += length
        body.mean_x += length * (run.start + run.stop) / 2
        body.mean_y += length * (run.y + 0.5)
    for body in bodies:
        body.mean_x /= max(body.pixels, 1)
        body.mean_y /= max(body.pixels, 1)


@inline_kernel
def follow(
    bodies: np.ndarray, stature: np.ndarray, time_s: float, step_s: float, relit_s: float
) -> None:
    """Correct each body's box and velocity from what it owns in this frame.

    `relit_s` is when the light last changed.
    """
    for body in bodies:
        if not body.id or not (body.pixels or body.merged):
            continue
        new = body.born_s == time_s
        moved_x, moved_y = body.x - body.last_x, body.y - body.last_y
        if body.merged:
            # Its outline is partly another's, so its size follows the ground or changes slowly.
            height = body.build * expected_height(stature, body.y + body.height / 2)
            width, area = stature[0].aspect * height, stature[0].fill * height**2
            rate = 1 - math.exp(-step_s / _SIZE_WHILE_MERGED_S)
            if not height:
                width, height, area = body.right - body.left, body.bottom - body.top, body.pixels
                rate *= 1.0 if area > body.area else _SHRINKING * (area > 0)
            body.width += rate * (width - body.width)
            body.height += rate * (height - body.height)
            body.area += rate * (area - body.area)
        elif body.obscured:
            body.area += (1 - math.exp(-step_s / _OBSCURED_S)) * (body.pixels - body.area)
        else:
            body.alone_s += step_s
            # When part of a body goes behind something, one edge jumps and the other doesn't.
            by_top = body.top + body.height / 2 - body.last_y
            by_bottom = body.bottom - body.height / 2 - body.last_y
            moved_y = min(max(moved_y, min(by_top, by_bottom)), max(by_top, by_bottom))
            moved_x = body.mean_x - body.last_x
            rate = 1.0 if new else 1 - math.exp(-step_s / _SIZE_S)
            body.width += rate * (body.right - body.left - body.width)
            body.height += rate * (body.bottom - body.top - body.height)
            body.area += rate * (body.pixels - body.area)
            expected = expected_height(stature, 1.0 * body.bottom)
            if expected and body.height > _UPRIGHT * body.width:
                body.build += step_s / (body.alone_s + 1) * (body.height / expected - body.build)
            body.x, body.y = body.mean_x, (body.top + body.bottom) / 2
        if abs(body.born_s - relit_s) < _SETTLING_S:
            body.settled_s = relit_s + _SETTLING_S
        if new or not body.alone_s or time_s < body.settled_s:
            body.first_x, body.first_y = body.x, body.y
        if not new:
            unseen_s = max(time_s - body.seen_s, step_s)
            rate = 1 - math.exp(-step_s / min(_VELOCITY_S, time_s - body.born_s))
            body.vx += rate * (moved_x - body.vx * step_s) / unseen_s
            body.vy += rate * (moved_y - body.vy * step_s) / unseen_s
        body.seen_s = time_s
        travel = math.hypot(body.x - body.first_x, body.y - body.first_y)
        if travel > _PROOF * math.sqrt(body.width * body.height) and not body.merged:
            body.proven = True


@kernel
def learn_looks(
    bodies: np.ndarray,
    cells: np.ndarray,
    mask: np.ndarray,
    owners: np.ndarray,
    time_s: float,
    step_s: float,
) -> None:
    """Blend this frame into each body's grid. Cells that another body hides stay as they were."""
    height, width = owners.shape
    for index in range(len(bodies)):
        body = bodies[index]
        if not body.id or not (body.pixels or body.reshaped):
            continue
        memory_s = _LOOKS_WHILE_MERGED_S if is_guessed(body) else _LOOKS_S
        rate = max(1 - math.exp(-step_s / memory_s), step_s / (time_s - body.born_s + step_s))
        rate = 1.0 if body.reshaped else rate
        for row in range(GRID_ROWS):
            y = math.floor(body.y + body.height * ((row + 0.5) / GRID_ROWS - 0.5))
            for column in range(GRID_COLUMNS):
                x = math.floor(body.x + body.width * ((column + 0.5) / GRID_COLUMNS - 0.5))
                if not (0 <= x < width and 0 <= y < height and mask[y, x]):
                    body.filled[row, column] *= 1 - rate
                elif body.reshaped or owner_of(owners[y, x]) == index:
                    body.filled[row, column] += rate * (1 - body.filled[row, column])
                    weight = rate / body.filled[row, column]
                    for plane in range(3):
                        change = cells[plane, y >> 1, x >> 1] - body.colour[row, column, plane]
                        body.colour[row, column, plane] += weight * change
        body.reshaped = False

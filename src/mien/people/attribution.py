"""Whose each moved pixel is, and so each body's motion energy."""

import numpy as np

from mien.kernels import inline_kernel, kernel
from mien.people.motion_energy import Change
from mien.people.owners import owner_of
from mien.people.records import MEASURED, OVERLAPPING, PART_COUNT
from mien.scene.foreground.run_length import widen

# A silhouette may be wrong by this share of the body's stature, which is about 3 cm. A pixel that
# is nobody's within that reach is offered to those within this many times as much.
_REACH, _FURTHER = 0.018, 4
_MOVE_S = 0.2  # a body may have changed pixels as far back as it moves in this time
# Pixels that may be another's are left out. All movement is withheld only if they are this share of
# those that may be the body's, and this share of its area: more than a neighbour's shoulder makes.
_MOST_DOUBT, _LEAST_DOUBTFUL_AREA = 0.4, 0.03
# The reach and the rank of those who claim, in turn. A blob may be a shadow or a speck, and what
# has never moved may be a poster, so each ranks lower.
_TURNS = tuple((further, rank) for further in (1, _FURTHER) for rank in (2, 1, 0))
_DIRECTIONS = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


@kernel
def _share(
    rows: np.ndarray,
    slots: np.ndarray,
    shot: int,
    moved: np.ndarray,
    owners: np.ndarray,
    earlier_owners: np.ndarray,
    scale: int,
    energy_of_pixel: float,
    reason: int,
) -> None:
    places = np.array([n for n in range(len(rows)) if rows[n].shot == shot], np.int64)
    # For each body: its reach, then the left, top, right and bottom of where it may have moved.
    bounds = np.empty((len(places), 5), np.int64)
    for n, place in enumerate(places):
        row, bound = rows[place], bounds[n]
        bound[0] = max(round(_REACH * row.stature_px / scale), 1)
        slack = _FURTHER * bound[0] + _MOVE_S * (abs(row.vx_px_s) + abs(row.vy_px_s)) / scale + 2
        bound[1], bound[2] = row.left_px / scale - slack, row.top_px / scale - slack
        bound[3] = (row.left_px + row.width_px) / scale + slack
        bound[4] = (row.top_px + row.height_px) / scale + slack

    ranks = np.array([int(rows[n].has_skeleton) + int(rows[n].has_moved) for n in places])
    counts, doubtful = np.zeros((len(places), PART_COUNT)), np.zeros(len(places))
    claimants, codes = np.empty(len(places), np.int64), np.empty(len(places), np.int64)
    for pixel in moved:
        x, y, claims = widen(pixel.x), widen(pixel.y), 0
        for further, rank in _TURNS:
            for n in range(0 if claims else len(places)):
                if ranks[n] != rank:
                    continue
                if bounds[n, 1] <= x <= bounds[n, 3] and bounds[n, 2] <= y <= bounds[n, 4]:
                    slot, reach = slots[places[n]], further * bounds[n, 0]
                    code = _code_near(owners, earlier_owners, slot, x, y, reach)
                    if code:
                        claimants[claims], codes[claims] = n, code
                        claims += 1
        if claims == 1:
            counts[claimants[0], codes[0] % PART_COUNT] += 1
        for claim in range(claims if claims > 1 else 0):
            doubtful[claimants[claim]] += 1

    for n, place in enumerate(places):
        row = rows[place]
        in_doubt = doubtful[n] > _MOST_DOUBT * (doubtful[n] + counts[n].sum())
        in_doubt &= doubtful[n] * scale**2 > _LEAST_DOUBTFUL_AREA * row.pixels
        if row.reason == MEASURED:
            row.reason = OVERLAPPING if in_doubt else reason
        for part in range(PART_COUNT):
            energy = counts[n, part] * energy_of_pixel
            row.motion_energy[part] = energy if row.reason == MEASURED else np.nan


@inline_kernel
def _code_near(now: np.ndarray, then: np.ndarray, slot: int, x: int, y: int, reach: int) -> int:
    """A body's code at a pixel or around it, now or before the movement; 0 if it wasn't there."""
    height, width = now.shape
    for right, down in _DIRECTIONS:
        column = np.uint32(min(max(x + right * reach, 0), width - 1))
        row = np.uint32(min(max(y + down * reach, 0), height - 1))
        if owner_of(widen(now[row, column])) == slot:
            return widen(now[row, column])
        if owner_of(widen(then[row, column])) == slot:
            return widen(then[row, column])
    return 0


def add_motion_energy(
    rows: np.ndarray, slots: np.ndarray, shot: int, change: Change, owners: np.ndarray, scale: int
) -> None:
    """Give the `BODY_ROW`s of one shot their motion energy, or the reason why they have none.

    A pixel counts for the part that is on it or beside it, or has just left it. One that could be
    either of two people's counts for neither. `slots` has each row's slot in `owners`.
    """
    moved, earlier, energy_of_pixel, reason = change
    _share(rows, slots, shot, moved, owners, earlier, scale, energy_of_pixel, reason)

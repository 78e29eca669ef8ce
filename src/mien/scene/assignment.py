"""Each cell's most probable components: equation 4, with the changes of section 3.3."""

import numpy as np
from numpy import float32, uint64

from mien.kernels import kernel
from mien.scene.components import AXES, BLUE, CELL, LUMA, NONE, RED, ROWS, X, Y

TILE = 8  # cells; the paper's grid of 16×16 pixels
BACK, FORE = 0, 1  # the two sides of `best`

LEAST_LIKELIHOOD = -17.0  # T_map, a log density
LEAST_SPATIAL = -6.0  # T_lik^s, equation 13
_UNCHANGED = 10  # grey levels
_STAYING = float32(128)  # more than any difference of likelihoods
_TILE_CELLS = TILE * TILE
_TURNS = 61  # frames between looks at a tile that has not changed; prime, so the looks scatter

# A component is a candidate for tiles within so many deviations, plus pixels or grey levels.
_REACH, _LEAST_REACH = 3.5, 10.0


@kernel
def note_changes(
    cells: np.ndarray, held: np.ndarray, changed_s: np.ndarray, time_s: float
) -> np.ndarray:
    """Section 3.3: which cells' colours have left those `held`. Holds the new ones and the time."""
    changed = np.zeros(changed_s.shape, np.uint8)
    flags, times = changed.ravel(), changed_s.ravel()
    for channel in range(3):
        now, then = cells[channel].ravel(), held[channel].ravel()
        for n in range(len(flags)):
            flags[n] |= np.uint8(max(now[n], then[n]) - min(now[n], then[n])) > _UNCHANGED
    for channel in range(3):
        now, then = cells[channel].ravel(), held[channel].ravel()
        for n in range(len(flags)):
            then[n] += flags[n] * (now[n] - then[n])
    for n in range(len(flags)):
        times[n] = time_s if flags[n] else times[n]
    return changed


@kernel
def _compete(
    components: np.ndarray,
    rows: np.ndarray,
    tile: np.ndarray,
    current: np.ndarray,
    rank: np.ndarray,
    winner: np.ndarray,
) -> None:
    """Equations 4 and 13: the `winner` among `rows` for each cell of a `tile` (5, n).

    `rank` receives its log likelihood, raised by _STAYING if it is the cell's `current` one.
    """
    least, half = float32(LEAST_LIKELIHOOD), float32(0.5)
    for n in range(_TILE_CELLS):
        rank[n], winner[n] = least, NONE
    for row in rows:
        component = components[row]
        mean, precision = component.mean, component.precision
        mean_x, mean_y, mean_l, mean_b, mean_r = mean[X], mean[Y], mean[LUMA], mean[BLUE], mean[RED]
        xx, xy, yy = half * precision[X, X], precision[X, Y], half * precision[Y, Y]
        ll, lb, lr = half * precision[LUMA, LUMA], precision[LUMA, BLUE], precision[LUMA, RED]
        bb, br, rr = half * precision[BLUE, BLUE], precision[BLUE, RED], half * precision[RED, RED]
        peak_space, peak_colour = component.log_peak_space, component.log_peak_colour
        least_spatial = float32(-np.inf if component.foreground else LEAST_SPATIAL)
        for n in range(_TILE_CELLS):
            x, y = tile[X, n] - mean_x, tile[Y, n] - mean_y
            luma, blue, red = tile[LUMA, n] - mean_l, tile[BLUE, n] - mean_b, tile[RED, n] - mean_r
            space = peak_space - x * (xx * x + xy * y) - yy * y * y
            total = space + peak_colour - luma * (ll * luma + lb * blue + lr * red)
            total -= blue * (bb * blue + br * red) + rr * red * red
            total += _STAYING if (current[n] == row) & (total > least) else float32(0)
            wins = (total > rank[n]) & (space > least_spatial)
            # Written as arithmetic: a conditional store is several times slower on some CPUs.
            winner[n] = np.int32(winner[n] + wins * np.int32(row - winner[n]))
            rank[n] = max(rank[n], total if wins else least)


@kernel
def _reaches(components: np.ndarray) -> np.ndarray:
    """(rows, 3): how far from its mean in x, y and luma each component can matter."""
    reach = np.empty((len(components), LUMA + 1), float32)
    for row in range(len(components)):
        for i in range(LUMA + 1):
            spread = np.sqrt(abs(components[row].covariance[i, i]))
            reach[row, i] = _REACH * spread + _LEAST_REACH if components[row].count else -np.inf
    return reach


@kernel
def assign(
    components: np.ndarray,
    cells: np.ndarray,
    wanted: np.ndarray,
    changed: np.ndarray,
    turn: int,
    best: np.ndarray,
    odds: np.ndarray,
) -> None:
    """Find each cell's `best` (2, h, w) background and foreground component, or NONE under T_map,
    and the log `odds` of the foreground's. An unchanged cell stays with one that still explains it.

    A tile is skipped unless one of its `wanted` cells has `changed`, or its `turn` has come.
    """
    height, width = odds.shape
    tile, rank = np.empty((AXES, _TILE_CELLS), float32), np.empty(_TILE_CELLS, float32)
    winner, current = np.empty(_TILE_CELLS, np.int32), np.empty(_TILE_CELLS, np.int32)
    in_band, near = np.empty(len(components), np.int32), np.empty(len(components), np.int32)
    due_columns = np.empty(width, np.uint8)
    reach = _reaches(components)
    for band in range(0, height, TILE):
        top = min(band, height - TILE)  # the last tile overlaps its neighbour, so as to be whole
        for x in range(width):
            due_columns[x] = 0
        for j in range(TILE):
            for x in range(width):
                due_columns[x] |= wanted[uint64(top + j), x] & changed[uint64(top + j), x]
        banded = NONE
        for column in range(0, width, TILE):
            left = min(column, width - TILE)
            turn += 1
            due = turn % _TURNS == 0
            for i in range(TILE):
                due |= due_columns[uint64(left + i)] > 0
            if not due:
                continue
            if banded == NONE:
                banded = 0
                for row in range(len(components)):
                    in_band[banded] = row
                    banded += abs(components[row].mean[Y] - (top + TILE / 2) * CELL) < reach[row, Y]
            darkest, brightest = np.uint8(255), np.uint8(0)
            for j in range(TILE):
                for i in range(TILE):
                    y, x, n = uint64(top + j), uint64(left + i), j * TILE + i
                    tile[X, n], tile[Y, n] = (left + i) * CELL + 0.5, (top + j) * CELL + 0.5
                    for channel in range(3):
                        tile[LUMA + channel, n] = cells[channel, y, x]
                    darkest, brightest = (
                        min(darkest, cells[0, y, x]),
                        max(brightest, cells[0, y, x]),
                    )
            for side in range(2):
                count = 0
                for k in range(banded):
                    row = np.uint32(in_band[k])
                    mean = components[row].mean
                    near[uint64(count)] = row
                    count += (
                        (components[row].foreground == side)
                        & (abs(mean[X] - (left + TILE / 2) * CELL) < reach[row, X])
                        & (max(darkest - mean[LUMA], mean[LUMA] - brightest) < reach[row, LUMA])
                    )
                for j in range(TILE):
                    for i in range(TILE):
                        y, x = uint64(top + j), uint64(left + i)
                        current[j * TILE + i] = best[side, y, x] - changed[y, x] * ROWS
                _compete(components, near[:count], tile, current, rank, winner)
                for j in range(TILE):
                    for i in range(TILE):
                        y, x, n = uint64(top + j), uint64(left + i), j * TILE + i
                        best[side, y, x] = winner[n]
                        likelihood = rank[n] - _STAYING * float32(rank[n] > _STAYING / 2)
                        odds[y, x] = likelihood - odds[y, x] if side == FORE else likelihood

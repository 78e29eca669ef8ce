"""Each cell's most probable components: equation 4, with the changes of section 3.3."""

import math

import numpy as np

from mien.kernels import kernel
from mien.scene.components import BACKGROUND_ROWS, BLUE, CELL, LUMA, NONE, RED, X, Y

TILE = 8  # cells; the paper's grid of 16×16 pixels
BACK, FORE = 0, 1  # the two sides of `best`

LEAST_LIKELIHOOD = -17.0  # T_map, a log density
LEAST_SPATIAL = -6.0  # T_lik^s, equation 13
_UNCHANGED = 10  # grey levels
_REACH = 4.0  # standard deviations, beyond which a component is no candidate for a tile
_IMPOSSIBLE = np.float32(-1e3)


@kernel
def note_changes(cells: np.ndarray, held: np.ndarray, changed_s: np.ndarray, time_s: float) -> None:
    """Section 3.3: where a cell's colour has left the one `held`, hold the new one and the time."""
    luma, blue, red = cells[0].ravel(), cells[1].ravel(), cells[2].ravel()
    held_luma, held_blue, held_red = held[0].ravel(), held[1].ravel(), held[2].ravel()
    times = changed_s.ravel()
    for n in range(len(luma)):
        a, b, c = held_luma[n], held_blue[n], held_red[n]
        change = max(
            np.uint8(max(luma[n], a) - min(luma[n], a)),
            np.uint8(max(blue[n], b) - min(blue[n], b)),
            np.uint8(max(red[n], c) - min(red[n], c)),
        )
        changed = change > _UNCHANGED
        held_luma[n] = luma[n] if changed else a
        held_blue[n] = blue[n] if changed else b
        held_red[n] = red[n] if changed else c
        times[n] = time_s if changed else times[n]


@kernel
def _score(
    components: np.ndarray,
    row: int,
    tile: np.ndarray,
    likelihood: np.ndarray,
    winner: np.ndarray,
    current: np.ndarray,
    bonus: np.ndarray,
) -> None:
    """Let one component compete for the cells of a `tile` (5, n), by equations 4 and 13."""
    component = components[row]
    mean, precision = component.mean, component.precision
    half = np.float32(0.5)
    mean_x, mean_y, mean_l, mean_b, mean_r = mean[X], mean[Y], mean[LUMA], mean[BLUE], mean[RED]
    xx, xy, yy = half * precision[X, X], precision[X, Y], half * precision[Y, Y]
    ll, lb, lr = half * precision[LUMA, LUMA], precision[LUMA, BLUE], precision[LUMA, RED]
    bb, br, rr = half * precision[BLUE, BLUE], precision[BLUE, RED], half * precision[RED, RED]
    peak_space, peak_colour = component.log_peak_space, component.log_peak_colour
    least_spatial = _IMPOSSIBLE if component.foreground else np.float32(LEAST_SPATIAL)
    label = np.int32(row)
    for n in range(len(likelihood)):
        x, y = tile[X, n] - mean_x, tile[Y, n] - mean_y
        luma, blue, red = tile[LUMA, n] - mean_l, tile[BLUE, n] - mean_b, tile[RED, n] - mean_r
        space = peak_space - x * (xx * x + xy * y) - yy * y * y
        total = space + peak_colour - luma * (ll * luma + lb * blue + lr * red)
        total -= blue * (bb * blue + br * red) + rr * red * red
        total = total if space > least_spatial else _IMPOSSIBLE
        # An unchanged cell that its component still explains stays with it.
        stays = (current[n] == label) & (total > np.float32(LEAST_LIKELIHOOD))
        rank = total - _IMPOSSIBLE if stays else total
        wins = rank > bonus[n]
        bonus[n] = rank if wins else bonus[n]
        likelihood[n] = total if wins else likelihood[n]
        winner[n] = label if wins else winner[n]


@kernel
def assign(
    components: np.ndarray,
    cells: np.ndarray,
    wanted: np.ndarray,
    changed_s: np.ndarray,
    time_s: float,
    turn: int,
    best: np.ndarray,
    odds: np.ndarray,
) -> None:
    """Find each cell's `best` (2, h, w) background and foreground component, or NONE under T_map,
    and the log `odds` of the foreground's.

    A tile is skipped unless one of its `wanted` cells changed at `time_s`, or its `turn` has come.
    """
    height, width = odds.shape
    size = TILE * TILE
    tile = np.empty((RED + 1, size), np.float32)
    likelihood, rank = np.empty((2, size), np.float32), np.empty(size, np.float32)
    winner, current = np.empty(size, np.int32), np.empty(size, np.int32)
    reach = np.empty((len(components), 2), np.float32)
    near = np.empty(len(components), np.int64)
    for row in range(len(components)):
        for i in range(2):
            spread = math.sqrt(abs(components[row].covariance[i, i]))
            reach[row, i] = _REACH * spread + TILE * CELL * 0.75
    for top in range(0, height, TILE):
        candidates = 0
        for row in range(len(components)):
            apart = abs(components[row].mean[Y] - (top + TILE / 2) * CELL)
            if components[row].count > 0 and apart < reach[row, Y]:
                near[candidates] = row
                candidates += 1
        for left in range(0, width, TILE):
            turn += 1
            rows, columns = min(TILE, height - top), min(TILE, width - left)
            due = turn % 31 == 0
            for j in range(rows):
                for i in range(columns):
                    y, x = np.uint64(top + j), np.uint64(left + i)
                    due |= (wanted[y, x] != 0) & (changed_s[y, x] == time_s)
            if not due:
                continue
            for n in range(size):
                y = np.uint64(min(top + n // TILE, height - 1))
                x = np.uint64(min(left + n % TILE, width - 1))
                tile[X, n], tile[Y, n] = x * CELL + 0.5, y * CELL + 0.5
                for channel in range(3):
                    tile[LUMA + channel, n] = cells[channel, y, x]
            for side in range(2):
                for n in range(size):
                    y = np.uint64(min(top + n // TILE, height - 1))
                    x = np.uint64(min(left + n % TILE, width - 1))
                    current[n] = NONE if changed_s[y, x] == time_s else best[side, y, x]
                    likelihood[side, n] = rank[n] = LEAST_LIKELIHOOD
                    winner[n] = NONE
                for k in range(candidates):
                    row = near[k]
                    apart = abs(components[row].mean[X] - (left + TILE / 2) * CELL)
                    if (row >= BACKGROUND_ROWS) == side and apart < reach[row, X]:
                        _score(components, row, tile, likelihood[side], winner, current, rank)
                for j in range(rows):
                    for i in range(columns):
                        y, x, n = np.uint64(top + j), np.uint64(left + i), j * TILE + i
                        best[side, y, x] = winner[n]
                        odds[y, x] = likelihood[side, n] - likelihood[BACK, n]

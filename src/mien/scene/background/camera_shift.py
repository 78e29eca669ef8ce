"""A nudged or shaking camera, as a shift of the whole picture."""

import numpy as np
from numpy import float32

from mien.kernels import inline_kernel, kernel
from mien.scene.mixture.components import CELL

# An edge of the reference: the flat indices of a cell on each side, and the step between them.
EDGE = np.dtype(
    [("bright", np.int64), ("dark", np.int64), ("contrast", float32), ("zone", np.int32)]
)

LEAST_SHIFT_PX = 0.3  # anything less is noise

_REACH, _NEAR = 11, 2  # cells: the wide search, and the one that is tried first
_PATCH = 6  # cells; each patch gives its strongest edge
_LEAST_CONTRAST = 12  # grey levels, well above noise
_LEAST_EDGES = 12  # fewer may all be one person's
_ZONES = 3  # along each side of the picture

# A mismatch is 0 where every edge is found at full contrast, and 1 where none is.
_GOOD_MATCH, _WORST_MATCH = 0.3, 0.7
_CLEAR_GAIN = 0.04  # the fall in a zone's mismatch that is more than noise
# So many zones must fit better, and so many more for each that fits worse.
_LEAST_ZONES, _ZONES_PER_DISSENT = 4, 2


@kernel
def find_edges(luma: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """Strong edges spread over the cells that are not `covered`, across and down by turns."""
    height, width = luma.shape
    edges = np.empty(height * width // _PATCH**2, EDGE)
    flat, hidden = luma.ravel(), covered.ravel()
    found = 0
    for top in range(_REACH + 1, height - _REACH - _PATCH, _PATCH):
        for left in range(_REACH + 1, width - _REACH - _PATCH, _PATCH):
            step = width if (top + left) // _PATCH % 2 else 1
            edge = edges[found]
            edge.contrast = _LEAST_CONTRAST
            edge.zone = top * _ZONES // height * _ZONES + left * _ZONES // width
            for y in range(top, top + _PATCH):
                for at in range(y * width + left, y * width + left + _PATCH):
                    contrast = float32(flat[at + step]) - float32(flat[at - step])
                    if abs(contrast) > edge.contrast and not hidden[at]:
                        towards = step if contrast > 0 else -step
                        edge.bright, edge.dark = at + towards, at - towards
                        edge.contrast = abs(contrast)
            found += edge.contrast > _LEAST_CONTRAST
    return edges[:found]


@inline_kernel
def _mismatch(luma: np.ndarray, edges: np.ndarray, covered: np.ndarray, reach: int) -> np.ndarray:
    """(zones + 1, side, side): the mismatch at each shift, in each zone and then in all."""
    width, side = luma.shape[1], 2 * reach + 1
    flat, hidden = luma.ravel(), covered.ravel()
    costs = np.zeros((_ZONES**2 + 1, side, side), float32)
    used = np.zeros(len(costs), np.int64)
    for edge in edges:
        if hidden[edge.bright]:
            continue
        zone = edge.zone
        used[zone] += 1
        used[-1] += 1
        scale = float32(1) / edge.contrast
        for j in range(side):
            offset = (j - reach) * width - reach
            bright, dark = np.uint64(edge.bright + offset), np.uint64(edge.dark + offset)
            for i in range(side):
                step = float32(flat[bright + np.uint64(i)]) - float32(flat[dark + np.uint64(i)])
                costs[zone, j, i] += min(abs(step * scale - float32(1)), float32(1))
    for zone in range(len(costs)):
        enough = used[zone] >= 2 and used[-1] >= _LEAST_EDGES
        for j in range(side):
            for i in range(side):
                if zone < _ZONES**2:
                    costs[_ZONES**2, j, i] += costs[zone, j, i]
                costs[zone, j, i] = costs[zone, j, i] / used[zone] if enough else 0
    return costs


@inline_kernel
def _vertex(before: float, least: float, after: float) -> float:
    """Where between its neighbours a V through three costs has its point."""
    return min(max(0.5 * (before - after) / (max(before, after) - least + 1e-6), -0.5), 0.5)


@kernel
def find_shift(luma: np.ndarray, edges: np.ndarray, covered: np.ndarray) -> tuple[float, float]:
    """How many pixels right and down of its `edges` the picture lies, or NaN if that is unclear."""
    reach = _NEAR
    costs = _mismatch(luma, edges, covered, reach)
    if costs[-1, reach, reach] > _GOOD_MATCH:
        reach = _REACH
        costs = _mismatch(luma, edges, covered, reach)
    total = costs[-1]
    y = x = reach
    for j in range(1, 2 * reach):
        for i in range(1, 2 * reach):
            if total[j, i] < total[y, x]:
                y, x = j, i
    # Someone large who was learnt as background moves part of the picture; a camera moves it all.
    better = worse = 0
    for zone in range(_ZONES**2):
        gain = costs[zone, reach, reach] - costs[zone, y, x]
        better += gain > _CLEAR_GAIN
        worse += gain < -_CLEAR_GAIN
    widespread = better >= _LEAST_ZONES + _ZONES_PER_DISSENT * worse
    if total[y, x] > _WORST_MATCH or ((x != reach or y != reach) and not widespread):
        return np.nan, np.nan
    right = x - reach + _vertex(total[y, x - 1], total[y, x], total[y, x + 1])
    down = y - reach + _vertex(total[y - 1, x], total[y, x], total[y + 1, x])
    return right * CELL, down * CELL

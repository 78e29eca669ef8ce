"""The 478 landmarks of one face, by the attention mesh.

LiteRT lacks the mesh's three custom operators, so the graph is cut at them into a trunk and heads,
and the kernels here do their work: crop the trunk's features around the lips and each eye, and put
the heads' finer landmarks back in their places.

Those features come from the trunk's first few layers, its stem. Where the trunk's coarse landmarks
are known already, the stem on the middle of the crop and the heads do the rest, in a third of the
time.
"""

import functools
import math
import threading
from typing import NamedTuple

import numpy as np

from mien import models
from mien.face.crops import Cropper, Window, bilinear_cell
from mien.face.landmarks import LEFT_IRIS, OUTER_EYE_CORNERS, PARTS, RIGHT_IRIS
from mien.face.network import Graph, Network
from mien.kernels import brief_kernel, subkernel
from mien.video import Frame

SIZE = 192
COUNT = 478
_COARSE_COUNT = 468
_FEATURE_STRIDE = 4
_PART_SIZE = 16
_PART_MARGIN = 1.5
_HEAD_UNITS = 4
_LID_COUNT = 16
_WINDOW_MARGIN = 1.5
_SKIN = np.arange(_COARSE_COUNT)
# The stem's input when it runs alone, and how far the parts' margins may reach past it.
_MIDDLE_WIDTH, _MIDDLE_HEIGHT, _MOST_OVERHANG = 128, 108, 6

# Tensors of the published graph.
_PICTURE, _FEATURES, _COARSE, _LOGIT = 0, 35, 186, 710
_PART_MATRICES, _PART_CROPS = (196, 197, 198), (199, 200, 201)
_HEAD_OUTPUTS, _HEAD_PARTS = (684, 687, 693, 690, 696), (0, 1, 2, 1, 2)
# Hidden layers that know what a face's parts look like.
_TRUNK_LAYERS, _HEAD_LAYERS, _HEAD_OF_PART = (113, 141), (463, 465, 469), (2, 1, 2, 1, 0)
_LAYER_DEPTH = 128

_own = threading.local()


class Sighting(NamedTuple):
    """What the mesh saw in `window`.

    `points` is (478, 3): pixels, and depth in pixels too, growing away from the camera.
    `next_window` fits the points, and `logit` is above 0 where the mesh believes in the face.
    `part_features` holds what deep layers make of each of `landmarks.PARTS`.
    `coarse` is the first 468 points before the heads refined them.
    """

    points: np.ndarray
    logit: float
    window: Window
    next_window: Window
    part_features: np.ndarray
    coarse: np.ndarray


class Mesh:
    def __init__(self) -> None:
        trunk, stem, heads, self._members, self._levels = _cut()
        self._trunk, self._heads = Network(trunk), Network(heads)
        self._stem = Network(stem, (1, _MIDDLE_HEIGHT, _MIDDLE_WIDTH, 3))
        self.crop = Cropper(SIZE)
        features, coarse, self._logit, *layers = self._trunk.outputs
        self._features, self._coarse = features[0], coarse.reshape(-1, 3)
        self._trunk_layers = tuple(layer[0] for layer in layers)

        count = len(_HEAD_OUTPUTS)
        self._placements = np.empty((len(_PART_CROPS), 2, 3))
        self._part_crops = tuple(crop[0] for crop in self._heads.inputs)
        self._fines = tuple(fine.reshape(-1) for fine in self._heads.outputs[:count])
        self._head_layers = tuple(self._heads.outputs[count + head][0] for head in _HEAD_OF_PART)

    def __call__(self, frame: Frame, window: Window) -> Sighting:
        self.crop(frame, window)
        self.crop.fill(self._trunk.inputs[0], 0.0)
        self._trunk.run()
        coarse = self._coarse.astype(float)
        _frame_parts(coarse, self._members, self._levels, self._placements)
        described = np.empty((len(PARTS), (len(_TRUNK_LAYERS) + 1) * _LAYER_DEPTH), np.float32)
        _crop_parts(self._features, 0, 0, self._placements, self._part_crops)
        return self._refined(window, coarse, self._logit.item(), described, by_trunk=True)

    def parts(self, window: Window, coarse: np.ndarray, earlier: Sighting) -> Sighting | None:
        """Measure only the eyes, brows and lips in `crop`, which must show `window`.

        `coarse` is where the `earlier` sighting's coarse points have moved. None if the parts don't
        fit into the middle of the crop.
        """
        coarse = _to_crop(coarse, window.matrix(SIZE))
        left, top, overhang = _frame_parts(coarse, self._members, self._levels, self._placements)
        if not overhang <= _MOST_OVERHANG:
            return None
        self.crop.fill(self._stem.inputs[0], 0.0, left, top)
        self._stem.run()
        _crop_parts(self._stem.outputs[0][0], left, top, self._placements, self._part_crops)
        described = earlier.part_features.copy()
        return self._refined(window, coarse, earlier.logit, described, by_trunk=False)

    def _refined(
        self,
        window: Window,
        coarse: np.ndarray,
        logit: float,
        described: np.ndarray,
        *,
        by_trunk: bool,
    ) -> Sighting:
        self._heads.run()
        points, bounds = _finish(
            coarse,
            self._fines,
            self._members,
            self._placements,
            self._trunk_layers,
            by_trunk,
            self._head_layers,
            described,
            window.matrix(SIZE),
        )
        return Sighting(points, logit, window, _window_on(*bounds), described, coarse)


def own_mesh() -> Mesh:
    """The calling thread's."""
    if not hasattr(_own, "mesh"):
        _own.mesh = Mesh()
    return _own.mesh


def window_around(points: np.ndarray) -> Window:
    """The window in which the mesh sees these landmarks best."""
    return _window_on(*_turned_bounds(points, _SKIN, *OUTER_EYE_CORNERS))


def _window_on(angle: float, x: float, y: float, width: float, height: float) -> Window:
    return Window(x, y, _WINDOW_MARGIN * max(width, height, 1.0), angle)


@functools.cache
def _cut() -> tuple[bytes, bytes, bytes, tuple[np.ndarray, ...], np.ndarray]:
    """Three graphs, the landmarks of each head output, and the two that level each part."""
    graph = Graph(models.fetch("mesh").read_bytes())
    parts = [graph.options(matrix) for matrix in _PART_MATRICES]
    lips, right_eye, left_eye = (np.array(part["subset_idxs"]) for part in parts)
    right_iris, left_iris = (np.arange(iris, iris + 5) for iris in (RIGHT_IRIS, LEFT_IRIS))
    return (
        graph.cut([_PICTURE], [_FEATURES, _COARSE, _LOGIT, *_TRUNK_LAYERS]),
        graph.cut([_PICTURE], [_FEATURES]),
        graph.cut(_PART_CROPS, _HEAD_OUTPUTS + _HEAD_LAYERS),
        (lips, right_eye, left_eye, right_iris, left_iris),
        np.array([(part["left_rotation_idx"], part["right_rotation_idx"]) for part in parts]),
    )


@brief_kernel
def _turned_bounds(
    points: np.ndarray, members: np.ndarray, first: int, second: int
) -> tuple[float, float, float, float, float]:
    """Angle, centre and size of the members' bounding box that is level with two landmarks."""
    angle = math.atan2(points[second, 1] - points[first, 1], points[second, 0] - points[first, 0])
    cos, sin = math.cos(angle), math.sin(angle)
    left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
    for i in members:
        along = cos * points[i, 0] + sin * points[i, 1]
        across = cos * points[i, 1] - sin * points[i, 0]
        left, right = min(left, along), max(right, along)
        top, bottom = min(top, across), max(bottom, across)
    along, across = (left + right) / 2, (top + bottom) / 2
    return angle, cos * along - sin * across, sin * along + cos * across, right - left, bottom - top


@brief_kernel
def _frame_parts(
    points: np.ndarray, members: tuple[np.ndarray, ...], levels: np.ndarray, out: np.ndarray
) -> tuple[int, int, float]:
    """Fill `out` with each part's (2, 3) map from its crop to the trunk's. Returns `_middle`."""
    for part in range(len(out)):
        first, second, placement = levels[part, 0], levels[part, 1], out[part]
        angle, x, y, width, height = _turned_bounds(points, members[part], first, second)
        wide, high = width * _PART_MARGIN / _PART_SIZE, height * _PART_MARGIN / _PART_SIZE
        placement[0, 0], placement[0, 1] = wide * math.cos(angle), -high * math.sin(angle)
        placement[1, 0], placement[1, 1] = wide * math.sin(angle), high * math.cos(angle)
        placement[0, 2] = x - _PART_SIZE / 2 * (placement[0, 0] + placement[0, 1])
        placement[1, 2] = y - _PART_SIZE / 2 * (placement[1, 0] + placement[1, 1])
    return _middle(out)


@subkernel
def _placed(placement: np.ndarray, x: float, y: float) -> tuple[float, float]:
    return (
        placement[0, 0] * x + placement[0, 1] * y + placement[0, 2],
        placement[1, 0] * x + placement[1, 1] * y + placement[1, 2],
    )


@subkernel
def _middle(placements: np.ndarray) -> tuple[int, int, float]:
    """Left and top of the stem's input that best holds the parts, and how far they overhang it."""
    left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
    for part in range(len(placements)):
        for column in (0.5, _PART_SIZE - 0.5):
            for row in (0.5, _PART_SIZE - 0.5):
                x, y = _placed(placements[part], column, row)
                left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    across, wide = _centred(left, right, _MIDDLE_WIDTH)
    down, high = _centred(top, bottom, _MIDDLE_HEIGHT)
    return across, down, max(wide, high)


@subkernel
def _centred(low: float, high: float, length: int) -> tuple[int, float]:
    """On the features' lattice, so that they are those of the whole crop."""
    start = round((low + high - length) / 2 / _FEATURE_STRIDE) * _FEATURE_STRIDE
    start = min(max(start, 0), SIZE - length)
    return start, max(start - low, high - start - length)


@brief_kernel
def _crop_parts(
    features: np.ndarray, left: int, top: int, placements: np.ndarray, out: tuple[np.ndarray, ...]
) -> None:
    """Sample bilinearly at each part's pixel centres, with zero outside the trunk's input.

    `features` are of that input from `left` and `top` on.
    """
    edge = _FEATURE_STRIDE / 2
    for part in range(len(placements)):
        crop = out[part]
        for row in range(_PART_SIZE):
            for column in range(_PART_SIZE):
                x, y = _placed(placements[part], column + 0.5, row + 0.5)
                inside = edge <= x <= SIZE - edge and edge <= y <= SIZE - edge
                x, y = (x - left - edge) / _FEATURE_STRIDE, (y - top - edge) / _FEATURE_STRIDE
                _interpolate(features, x, y, 1.0 if inside else 0.0, crop[row, column])


@brief_kernel
def _finish(
    coarse: np.ndarray,
    fines: tuple[np.ndarray, ...],
    members: tuple[np.ndarray, ...],
    placements: np.ndarray,
    trunk_layers: tuple[np.ndarray, ...],
    by_trunk: bool,
    head_layers: tuple[np.ndarray, ...],
    described: np.ndarray,
    matrix: np.ndarray,
) -> tuple[np.ndarray, tuple[float, float, float, float, float]]:
    """The points in the picture, and their bounds. `coarse` moves there too."""
    points = _refine(coarse, fines, members, placements)
    _describe_parts(trunk_layers, by_trunk, head_layers, points, described)
    _to_picture(points, matrix)
    _to_picture(coarse, matrix)
    return points, _turned_bounds(points, _SKIN, *OUTER_EYE_CORNERS)


@subkernel
def _describe_parts(
    trunk_layers: tuple[np.ndarray, ...],
    by_trunk: bool,
    head_layers: tuple[np.ndarray, ...],
    points: np.ndarray,
    out: np.ndarray,
) -> None:
    """Read the trunk's layers, if it ran, at each part's centre, and the middle of its head."""
    for n in range(len(PARTS)):
        x = y = 0.0
        for i in PARTS[n]:
            x, y = x + points[i, 0] / SIZE / len(PARTS[n]), y + points[i, 1] / SIZE / len(PARTS[n])
        for k in range(len(trunk_layers) if by_trunk else 0):
            side, read = len(trunk_layers[k]), out[n, k * _LAYER_DEPTH : (k + 1) * _LAYER_DEPTH]
            _interpolate(trunk_layers[k], x * side - 0.5, y * side - 0.5, 1.0, read)
        middle = (len(head_layers[n]) - 1) / 2
        _interpolate(head_layers[n], middle, middle, 1.0, out[n, -_LAYER_DEPTH:])


@subkernel
def _interpolate(features: np.ndarray, x: float, y: float, gain: float, out: np.ndarray) -> None:
    j, i, right, down = bilinear_cell(x, y, features.shape[1], features.shape[0])
    a, b = np.float32(gain * (1 - right) * (1 - down)), np.float32(gain * right * (1 - down))
    c, d = np.float32(gain * (1 - right) * down), np.float32(gain * right * down)
    for k in range(len(out)):
        upper = a * features[i, j, k] + b * features[i, j + 1, k]
        out[k] = upper + c * features[i + 1, j, k] + d * features[i + 1, j + 1, k]


@subkernel
def _refine(
    coarse: np.ndarray,
    fines: tuple[np.ndarray, ...],
    members: tuple[np.ndarray, ...],
    placements: np.ndarray,
) -> np.ndarray:
    """All the points: the coarse ones, with the heads' outputs in their places."""
    points = np.zeros((COUNT, 3))
    for i in range(_COARSE_COUNT):
        points[i, 0], points[i, 1], points[i, 2] = coarse[i, 0], coarse[i, 1], coarse[i, 2]
    for output in range(len(fines)):
        fine, part = fines[output], _HEAD_PARTS[output]
        # The heads give no depth, so an iris takes that of its lids.
        lids_depth = 0.0
        for i in members[part][:_LID_COUNT]:
            lids_depth += coarse[i, 2] / _LID_COUNT
        for k, i in enumerate(members[output]):
            x, y = fine[2 * k] / _HEAD_UNITS, fine[2 * k + 1] / _HEAD_UNITS
            points[i, 0], points[i, 1] = _placed(placements[part], x, y)
            if i >= _COARSE_COUNT:
                points[i, 2] = lids_depth
    return points


@subkernel
def _to_picture(points: np.ndarray, matrix: np.ndarray) -> None:
    step = math.hypot(matrix[0, 0], matrix[0, 1])
    for i in range(len(points)):
        # The network counts from the crop's edge, not from its first pixel's centre.
        points[i, 0], points[i, 1] = _placed(matrix, points[i, 0] - 0.5, points[i, 1] - 0.5)
        points[i, 2] *= step


@brief_kernel
def _to_crop(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The inverse of `_to_picture`."""
    square, out = matrix[0, 0] ** 2 + matrix[0, 1] ** 2, np.zeros((len(points), 3))
    for i in range(len(points)):
        x, y = points[i, 0] - matrix[0, 2], points[i, 1] - matrix[1, 2]
        out[i, 0] = (matrix[0, 0] * x + matrix[1, 0] * y) / square + 0.5
        out[i, 1] = (matrix[0, 1] * x + matrix[1, 1] * y) / square + 0.5
        out[i, 2] = points[i, 2] / math.sqrt(square)
    return out

"""The 478 landmarks of one face, by the attention mesh.

LiteRT lacks the mesh's three custom operators, so the graph is cut at them into a trunk and heads,
and the kernels here do their work: crop the trunk's features around the lips and each eye, and put
the heads' finer landmarks back in their places.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from mien import models
from mien.face.crops import Cropper, Window, bilinear_cell
from mien.face.landmarks import LEFT_IRIS, OUTER_EYE_CORNERS, PARTS, RIGHT_IRIS
from mien.face.network import Graph, Network
from mien.kernels import kernel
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
_IRISES = tuple(np.arange(iris, iris + 5) for iris in (RIGHT_IRIS, LEFT_IRIS))
_SKIN = np.arange(_COARSE_COUNT)

# Tensors of the published graph.
_PICTURE, _FEATURES, _COARSE, _LOGIT = 0, 35, 186, 710
_PART_MATRICES, _PART_CROPS = (196, 197, 198), (199, 200, 201)
_HEAD_OUTPUTS, _HEAD_PARTS = (684, 687, 690, 693, 696), (0, 1, 1, 2, 2)
# Hidden layers that know what a face's parts look like.
_TRUNK_LAYERS, _HEAD_LAYERS, _HEAD_OF_PART = (113, 141), (463, 465, 469), (2, 1, 2, 1, 0)
_LAYER_DEPTH = 128


class Sighting(NamedTuple):
    """What the mesh saw in `window`.

    `points` is (478, 3): pixels, and depth in pixels too, growing away from the camera.
    `next_window` fits the points, and `logit` is above 0 where the mesh believes in the face.
    `part_features` holds what deep layers make of each of `landmarks.PARTS`.
    """

    points: np.ndarray
    logit: float
    window: Window
    next_window: Window
    part_features: np.ndarray


class Mesh:
    def __init__(self) -> None:
        trunk, heads, parts = _cut()
        self._trunk, self._heads = Network(trunk), Network(heads)
        self.crop = Cropper(SIZE)
        self._input = self._trunk.inputs[0]
        features, coarse, self._logit, *layers = self._trunk.outputs
        self._features, self._coarse = features[0], coarse.reshape(-1, 3)
        fines, hidden = (
            self._heads.outputs[: len(_HEAD_OUTPUTS)],
            self._heads.outputs[len(_HEAD_OUTPUTS) :],
        )
        self._layers = (
            tuple(layer[0] for layer in layers),
            tuple(hidden[head][0] for head in _HEAD_OF_PART),
        )

        # Each head's crop, and then each of its outputs, with the placement that they share.
        placements = np.empty((len(parts), 2, 3))
        crops = [crop[0] for crop in self._heads.inputs]
        self._crops = list(zip(parts, placements, crops, strict=True))
        lips, right_eye, left_eye = (members for members, _, _ in parts)
        members = lips, right_eye, _IRISES[0], left_eye, _IRISES[1]
        self._refinements = [
            (fine.reshape(-1), placements[part], indices)
            for fine, part, indices in zip(fines, _HEAD_PARTS, members, strict=True)
        ]
        self._eyes = (right_eye, _IRISES[0]), (left_eye, _IRISES[1])

    def __call__(self, frame: Frame, window: Window) -> Sighting:
        self.crop.fill(frame, window, self._input, lowest=0.0)
        self._trunk.run()
        points = np.empty((COUNT, 3))
        points[:_COARSE_COUNT] = self._coarse
        for part, placement, crop in self._crops:
            _frame_part(points, *part, placement)
            _crop_features(self._features, placement, crop)
        self._heads.run()
        for refinement in self._refinements:
            _place(*refinement, points)
        for eye, iris in self._eyes:
            _level(points, eye, iris)
        layers = np.empty((len(PARTS), len(_TRUNK_LAYERS) + 1, _LAYER_DEPTH), np.float32)
        _describe_parts(*self._layers, points, PARTS, layers)
        part_features = layers.reshape(len(PARTS), -1)
        _to_picture(points, window.matrix(SIZE), window.side / SIZE)
        return Sighting(points, self._logit.item(), window, window_around(points), part_features)


def window_around(points: np.ndarray) -> Window:
    """The window in which the mesh sees these landmarks best."""
    angle, x, y, width, height = _turned_bounds(points, _SKIN, *OUTER_EYE_CORNERS)
    return Window(x, y, _WINDOW_MARGIN * max(width, height, 1.0), angle)


@functools.cache
def _cut() -> tuple[bytes, bytes, list[tuple[np.ndarray, int, int]]]:
    graph = Graph(models.fetch("mesh").read_bytes())
    parts = [
        (np.array(part["subset_idxs"]), part["left_rotation_idx"], part["right_rotation_idx"])
        for part in map(graph.options, _PART_MATRICES)
    ]
    trunk = graph.cut([_PICTURE], [_FEATURES, _COARSE, _LOGIT, *_TRUNK_LAYERS])
    return trunk, graph.cut(_PART_CROPS, _HEAD_OUTPUTS + _HEAD_LAYERS), parts


@kernel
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


@kernel
def _frame_part(
    points: np.ndarray, members: np.ndarray, first: int, second: int, placement: np.ndarray
) -> None:
    """Fill `placement` with the map from a part's crop to the trunk's input."""
    angle, x, y, width, height = _turned_bounds(points, members, first, second)
    wide, high = width * _PART_MARGIN / _PART_SIZE, height * _PART_MARGIN / _PART_SIZE
    placement[0, 0], placement[0, 1] = wide * math.cos(angle), -high * math.sin(angle)
    placement[1, 0], placement[1, 1] = wide * math.sin(angle), high * math.cos(angle)
    placement[0, 2] = x - _PART_SIZE / 2 * (placement[0, 0] + placement[0, 1])
    placement[1, 2] = y - _PART_SIZE / 2 * (placement[1, 0] + placement[1, 1])


@kernel
def _crop_features(features: np.ndarray, placement: np.ndarray, out: np.ndarray) -> None:
    """Sample bilinearly at the crop's pixel centres, with zero outside."""
    last = len(features) - 1
    for row in range(_PART_SIZE):
        for column in range(_PART_SIZE):
            x = placement[0, 0] * (column + 0.5) + placement[0, 1] * (row + 0.5) + placement[0, 2]
            y = placement[1, 0] * (column + 0.5) + placement[1, 1] * (row + 0.5) + placement[1, 2]
            x, y = x / _FEATURE_STRIDE - 0.5, y / _FEATURE_STRIDE - 0.5
            inside = 0 <= x <= last and 0 <= y <= last
            _interpolate(features, x, y, 1.0 if inside else 0.0, out[row, column])


@kernel
def _describe_parts(
    trunk_layers: tuple[np.ndarray, ...],
    head_layers: tuple[np.ndarray, ...],
    points: np.ndarray,
    parts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Read each of the trunk's layers at each part's centre, and the middle of that part's head."""
    for n in range(len(parts)):
        x = y = 0.0
        for i in parts[n]:
            x, y = x + points[i, 0] / SIZE / len(parts[n]), y + points[i, 1] / SIZE / len(parts[n])
        for k in range(len(trunk_layers)):
            side = len(trunk_layers[k])
            _interpolate(trunk_layers[k], x * side - 0.5, y * side - 0.5, 1.0, out[n, k])
        middle = (len(head_layers[n]) - 1) / 2
        _interpolate(head_layers[n], middle, middle, 1.0, out[n, len(trunk_layers)])


@kernel
def _interpolate(features: np.ndarray, x: float, y: float, gain: float, out: np.ndarray) -> None:
    j, i, right, down = bilinear_cell(x, y, len(features))
    a, b = np.float32(gain * (1 - right) * (1 - down)), np.float32(gain * right * (1 - down))
    c, d = np.float32(gain * (1 - right) * down), np.float32(gain * right * down)
    for k in range(len(out)):
        upper = a * features[i, j, k] + b * features[i, j + 1, k]
        out[k] = upper + c * features[i + 1, j, k] + d * features[i + 1, j + 1, k]


@kernel
def _place(fine: np.ndarray, placement: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(members)):
        x, y = fine[2 * k] / _HEAD_UNITS, fine[2 * k + 1] / _HEAD_UNITS
        for axis in range(2):
            out[members[k], axis] = placement[axis, 0] * x + placement[axis, 1] * y
            out[members[k], axis] += placement[axis, 2]


@kernel
def _level(points: np.ndarray, eye: np.ndarray, iris: np.ndarray) -> None:
    """The heads give no depth, so an iris takes that of its lids."""
    depth = 0.0
    for k in range(_LID_COUNT):
        depth += points[eye[k], 2] / _LID_COUNT
    for i in iris:
        points[i, 2] = depth


@kernel
def _to_picture(points: np.ndarray, matrix: np.ndarray, step: float) -> None:
    for i in range(len(points)):
        # The network counts from the crop's edge, not from its first pixel's centre.
        x, y = points[i, 0] - 0.5, points[i, 1] - 0.5
        points[i, 0] = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]
        points[i, 1] = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]
        points[i, 2] *= step

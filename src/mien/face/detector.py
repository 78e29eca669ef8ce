"""Where faces are, by BlazeFace."""

import math
from typing import NamedTuple

import numpy as np

from mien import models
from mien.face.crops import Cropper, Window
from mien.face.network import Network
from mien.video import Frame

# For each network: its input's side, and each anchor grid's side and anchors in a cell.
_LAYOUTS = {"detector_short": (128, ((16, 2), (8, 6))), "detector_full": (192, ((48, 1),))}
_LEAST_LOGIT = -0.4
_MESH_MARGIN = 1.5


class Detection(NamedTuple):
    """`window` is where the mesh should look."""

    window: Window
    logit: float


class Detector:
    def __init__(self, name: str) -> None:
        size, grids = _LAYOUTS[name]
        self._network = Network(models.fetch(name).read_bytes())
        self._crop = Cropper(size)
        self._anchors = np.concatenate([_anchors(size, *grid) for grid in grids])

    def __call__(self, frame: Frame, window: Window) -> list[Detection]:
        """The faces in an upright `window`, surest first."""
        network = self._network
        self._crop(frame, window)
        self._crop.fill(network.inputs[0], -1.0)
        network.run()
        logits = network.outputs[1][0, :, 0]
        hits = np.flatnonzero(logits > _LEAST_LOGIT)
        hits = hits[np.argsort(-logits[hits], kind="stable")]

        # Four pairs for each hit: centre, size, and the two eyes.
        step = window.side / self._crop.size
        pairs = network.outputs[0][0, hits, :8].reshape(-1, 4, 2).astype(float) * step
        corner = np.array(window[:2]) - window.side / 2
        pairs[:, 0] += corner + self._anchors[hits] * step
        return _merge(pairs, logits[hits].astype(float))


def _anchors(size: int, cells: int, repeats: int) -> np.ndarray:
    centres = (np.arange(cells) + 0.5) * size / cells
    return np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2).repeat(repeats, axis=0)


def _merge(pairs: np.ndarray, logits: np.ndarray) -> list[Detection]:
    """Average the hits on each face, weighted by their probability."""
    found = []
    while len(logits):
        same = np.hypot(*(pairs[:, 0] - pairs[0, 0]).T) <= 0.5 * abs(pairs[0, 1].max())
        weights = 1 / (1 + np.exp(-logits[same]))
        centre, size, first, second = np.average(pairs[same], axis=0, weights=weights).tolist()
        angle = math.atan2(second[1] - first[1], second[0] - first[0])
        if max(size) > 1:
            window = Window(centre[0], centre[1], _MESH_MARGIN * max(size), angle)
            found.append(Detection(window, float(logits[0])))
        pairs, logits = pairs[~same], logits[~same]
    return found

"""One person's joints and silhouette in a crop, by BlazePose's landmark network."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np

from mien import models
from mien.body.detector import blank_outside, body_window
from mien.body.skeleton import ANKLES, EARS, HEAD_JOINTS, HIPS, KNEES, SHOULDERS
from mien.networks.crops import Crop, Window, exposure_gain
from mien.networks.litert import Network
from mien.networks.tflite_graph import Graph
from mien.video.frame import Box, Frame

WEIGHTS = Path(__file__).with_name("weights.json")
SIZE, SILHOUETTE_SIZE, _HEAT_SIZE = 256, 128, 64
# Tensors of the graph. The silhouette's last layers take a third of the network's time, so a
# linear map of the features before them stands in, unless a sharp one is asked for.
LANDMARKS, PRESENCE, SILHOUETTE_FEATURES, HEAT, WORLD, SILHOUETTE = 337, 340, 289, 298, 339, 297
# The places of `JOINTS` among the network's 33 landmarks, and of two more that frame the body.
_JOINTS = np.array([0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28])
_BODY_LANDMARKS, _CENTRE, _CROWN = 33, 33, 34
# A landmark moves to the centre of its heat map's nearby peak, if that is at least this high.
_PEAK_REACH, _LEAST_PEAK = np.arange(-3, 4), 0.2
# The network gives every skeleton in metres as an adult's, which is about this tall.
_STATURE_M = 1.65
# How far the crop that the network asks for is from the one that it had counts up to this share.
_MOST_DRIFT = 0.3
_GREY = 0.45
_LEAST_PIECE = 0.1  # of a silhouette's largest piece: a smaller one is a stray
# A joint that is less likely than this to be in view is hidden.
LEAST_CONFIDENCE = 0.5
# The network's own logit of visibility, raised by this, caps that probability.
_VISIBILITY_SLACK = 1.0
# A silhouette's logits mean no more beyond this.
SURE_LOGIT = 6.0


@cache
def weights() -> dict[str, np.ndarray]:
    """The linear maps that `training/body_weights.py` fits. Each one's last weight is its bias."""
    stored = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    return {name: np.array(values, np.float32) for name, values in stored.items()}


def _linear(name: str, features: np.ndarray) -> np.ndarray:
    return features @ weights()[name][:-1] + weights()[name][-1]


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


@dataclass(frozen=True, eq=False)
class Pose:
    """What the network saw in one `window`. Places are in the picture's pixels."""

    window: Window
    area: Box
    """The part of the picture that it was shown."""
    next_window: Window
    """The crop that suits this pose."""
    landmarks: np.ndarray
    """(33, 2), hidden ones too."""
    in_picture: np.ndarray
    """(17,) bool, for `JOINTS`: inside the picture, and behind nobody."""
    silhouette: np.ndarray
    """(128, 128) logits over the window."""
    stature_px: float
    """How tall the person would be in the picture if they stood up where they are."""
    cues: np.ndarray
    joint_cues: np.ndarray
    """What `logit` and `confidence` are computed from."""

    @cached_property
    def logit(self) -> float:
        """The log odds that this is a person, with their joints in about the right places."""
        return float(_linear("person", self.cues))

    @cached_property
    def joints(self) -> np.ndarray:
        """(17, 2), hidden ones too."""
        return self.landmarks[_JOINTS]

    @cached_property
    def confidence(self) -> np.ndarray:
        """(17,): the probability that each joint is in view."""
        logits = _linear("visible", self.joint_cues), self.joint_cues[:, 0] + _VISIBILITY_SLACK
        confidence = _sigmoid(np.minimum(*logits)) * self.in_picture
        confidence[: EARS.start] *= not self._faces_away()
        return confidence

    def _faces_away(self) -> bool:
        """The network draws a face on the back of a head too, between ears that are exchanged."""
        across = self.joints @ (math.cos(self.window.angle), math.sin(self.window.angle))
        left_ear, right_ear = across[EARS]
        return bool(left_ear < across[0] < right_ear)

    @cached_property
    def seen(self) -> np.ndarray:
        return self.confidence >= LEAST_CONFIDENCE

    @property
    def is_whole(self) -> bool:
        """Whether the body shows from the shoulders to a knee or further."""
        return all(self.confidence[part].max() > 0.5 for part in (SHOULDERS, HIPS, KNEES))

    def silhouette_on(self, left: int, top: int, width: int, height: int, step: int) -> np.ndarray:
        """The logits on part of a grid whose squares are `step` pixels wide."""
        to_grid = self.window.matrix(SILHOUETTE_SIZE) / step
        to_grid[:, 2] += 0.5 / step - 0.5 - np.array([left, top])
        return cv2.warpAffine(self.silhouette, to_grid, (width, height), borderValue=(-SURE_LOGIT,))

    @cached_property
    def extent(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of the silhouette and the seen joints together."""
        outlines, _ = cv2.findContours(
            (self.silhouette > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        largest = max(map(cv2.contourArea, outlines), default=0)
        kept = [line[:, 0] for line in outlines if cv2.contourArea(line) >= _LEAST_PIECE * largest]
        matrix = self.window.matrix(SILHOUETTE_SIZE)
        points = [line @ matrix[:, :2].T + matrix[:, 2] for line in kept]
        every = np.concatenate([*points, self.joints[self.seen], self.joints[:1]])
        (left, top), (right, bottom) = every.min(axis=0).tolist(), every.max(axis=0).tolist()
        return left, top, right + 1, bottom + 1

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Which of (n, 2) points lie on the silhouette."""
        matrix = cv2.invertAffineTransform(self.window.matrix(SILHOUETTE_SIZE))
        places = np.rint(points @ matrix[:, :2].T + matrix[:, 2]).astype(int)
        x, y = places.clip(0, SILHOUETTE_SIZE - 1).T
        return (self.silhouette[y, x] > 0) & (places == np.column_stack([x, y])).all(axis=1)

    def behind(self, others: Sequence[np.ndarray]) -> "Pose":
        """The same, with nothing seen in the polygons of `others`."""
        silhouette = self.silhouette.copy()
        _fill(silhouette, self.window, others, -SURE_LOGIT)
        outlines = [outline.astype(np.float32) for outline in others]
        free = [
            all(cv2.pointPolygonTest(outline, joint, False) < 0 for outline in outlines)
            for joint in self.joints.tolist()
        ]
        return replace(self, silhouette=silhouette, in_picture=self.in_picture & free)


class PoseNetwork:
    def __init__(self) -> None:
        graph = Graph(models.fetch("pose_landmarks").read_bytes())
        outputs = LANDMARKS, PRESENCE, SILHOUETTE_FEATURES, HEAT, WORLD
        self._network = Network(graph.cut([0], outputs))
        self._last_layers = Network(graph.cut([SILHOUETTE_FEATURES], [SILHOUETTE]))

    def __call__(
        self, frame: Frame, window: Window, area: Box, others: Sequence[np.ndarray] = ()
    ) -> Pose:
        """The person in `window`.

        The network sees only the `area` of the frame. Polygons of `others`, each (n, 2), are
        painted grey, so that it doesn't take someone who stands in front.
        """
        network, matrix = self._network, window.matrix(SIZE)
        crop = network.inputs[0][0]
        Crop.of(frame, window, SIZE, exposure_gain(frame, window)).write_rgb(crop)
        _fill(crop, window, others, _GREY)
        blank_outside(crop, frame, window, area, 0.0)
        network.run()
        raw, presence, features, heat, world = network.outputs
        raw = raw.reshape(-1, 5).astype(float)
        places, peaks = _refine(raw[:, :2], heat[0])
        landmarks = (places[:_BODY_LANDMARKS] - 0.5) @ matrix[:, :2].T + matrix[:, 2]
        centre, crown = (raw[[_CENTRE, _CROWN], :2] - 0.5) @ matrix[:, :2].T + matrix[:, 2]
        next_window = body_window(centre, crown)
        silhouette = _linear("silhouette", features.reshape(-1, 8)).reshape(SILHOUETTE_SIZE, -1)

        inside = landmarks[_JOINTS] + 0.5 - area[:2]
        in_picture = ((inside >= 0) & (inside < area[2:])).all(axis=1)
        shown = _sigmoid(raw[_JOINTS, 3]) * in_picture
        x, y = (places[_JOINTS] * SILHOUETTE_SIZE / SIZE).clip(0, SILHOUETTE_SIZE - 1).T.astype(int)
        on_body = _sigmoid(silhouette[y, x])
        cues = np.r_[
            np.clip(presence.item(), -8, 12),
            _peak_cues(peaks[_JOINTS], shown),
            (on_body * shown).sum() / (shown.sum() + 1),
            in_picture[SHOULDERS.start :].mean(),
            _silhouette_cues(silhouette),
            min(math.dist(window[:2], next_window[:2]) / window.side, _MOST_DRIFT),
        ]
        joint_cues = np.column_stack(
            [raw[_JOINTS, 3].clip(-6, 6), peaks[_JOINTS], np.sqrt(peaks[_JOINTS]), on_body]
        )
        scale = _pixels_a_metre(places[_JOINTS], world.reshape(-1, 3)[_JOINTS, :2], shown)
        stature_px = _STATURE_M * scale * window.side / SIZE
        blank_outside(silhouette, frame, window, area, -SURE_LOGIT)
        described = landmarks, in_picture, silhouette, stature_px, cues, joint_cues
        return Pose(window, area, next_window, *described)

    def sharpened(self, pose: Pose, frame: Frame) -> Pose:
        """The pose that was returned last, with the silhouette of the network's own last layers."""
        self._last_layers.inputs[0][:] = self._network.outputs[2]
        self._last_layers.run()
        logits = self._last_layers.outputs[0][0, ..., 0].clip(-SURE_LOGIT, SURE_LOGIT)
        size = SILHOUETTE_SIZE, SILHOUETTE_SIZE
        silhouette = cv2.resize(logits, size, interpolation=cv2.INTER_AREA)
        blank_outside(silhouette, frame, pose.window, pose.area, -SURE_LOGIT)
        return replace(pose, silhouette=silhouette)


def _fill(crop: np.ndarray, window: Window, polygons: Sequence[np.ndarray], level: float) -> None:
    """Paint polygons of the picture in a crop of it."""
    for polygon in polygons:
        back = cv2.invertAffineTransform(window.matrix(len(crop)))
        corners = np.rint(polygon @ back[:, :2].T + back[:, 2]).astype(np.int32)
        cv2.fillPoly(crop, [corners], (level,) * 3)


def _refine(places: np.ndarray, heat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each landmark's place by its heat map, and the height of the peak there."""
    stride = SIZE / _HEAT_SIZE
    around = (places / stride).clip(0, _HEAT_SIZE).astype(int)[..., None] + _PEAK_REACH
    xs, ys = around.clip(0, _HEAT_SIZE - 1).transpose(1, 0, 2)
    near = _sigmoid(heat[ys[:, :, None], xs[:, None], np.arange(len(places))[:, None, None]])
    peaks, totals = near.max(axis=(1, 2)), near.sum(axis=(1, 2)) + 1e-9
    sums = np.column_stack([(near.sum(axis=1) * xs).sum(1), (near.sum(axis=2) * ys).sum(1)])
    return np.where(peaks[:, None] > _LEAST_PEAK, stride * sums / totals[:, None], places), peaks


def _peak_cues(peaks: np.ndarray, shown: np.ndarray) -> list[float]:
    """How clearly the network sees each part of the body, and all that it takes to be in view."""
    parts = (
        HEAD_JOINTS,
        SHOULDERS,
        slice(SHOULDERS.stop, HIPS.start),
        slice(HIPS.start, ANKLES.stop),
    )
    return [*(peaks[part].mean() for part in parts), (peaks * shown).sum() / (shown.sum() + 1)]


def _silhouette_cues(logits: np.ndarray) -> tuple[float, float]:
    """How much of the silhouette is unsure, and its size."""
    on, unsure = np.count_nonzero(logits > 0), np.count_nonzero(np.abs(logits) < 2)
    return (unsure + 1) / (on + unsure + 1), math.sqrt(on / logits.size)


def _pixels_a_metre(places: np.ndarray, world: np.ndarray, shown: np.ndarray) -> float:
    """The ratio of the joints' spread in the crop to their spread in the network's metres."""
    shares = (shown + 1e-3) / (shown + 1e-3).sum()
    spreads = [shares @ ((points - shares @ points) ** 2).sum(axis=1) for points in (places, world)]
    return math.sqrt(spreads[0] / max(spreads[1], 1e-6))

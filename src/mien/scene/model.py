"""The scene model."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from mien.scene.mixture import Mixture
from mien.scene.picture import Picture, halve
from mien.scene.view import SceneView
from mien.video.frame import Frame

Box = tuple[float, float, float, float]
GLIMPSES = 32


class SceneModel:
    def __init__(self, fps: float = 25) -> None:
        self.fps = fps
        self._count = 0
        self._reference: np.ndarray | None = None

    def look_ahead(self, glimpses: Iterable[Frame]) -> None:
        stack = []
        for frame in glimpses:
            picture = Picture(frame.height, frame.width)
            picture.read_frame(frame)
            stack.append(picture.pixels)
        self._reference = np.median(stack, axis=0).astype(np.float32)

    def apply(self, image: np.ndarray, time_s: float | None = None) -> np.ndarray:
        if not self._count:
            self._picture = Picture(*image.shape[:2])
        self._picture.read_image(image)
        self._step(self._count / self.fps if time_s is None else time_s)
        return self.mask()

    def update(
        self, frame: Frame, *, keep: Sequence[Box] = (), faces: Sequence[Box] = ()
    ) -> SceneView:
        if not self._count:
            self._picture = Picture(frame.height, frame.width)
        self._picture.read_frame(frame)
        self._step(float(frame.time_s))
        return self.view

    def mask(self) -> np.ndarray:
        return self._picture.enlarge_mask(self.view.mask)

    def _step(self, time_s: float) -> None:
        pixels, cells = self._picture.pixels, self._picture.cells
        if self._reference is None:
            self._reference = pixels.astype(np.float32)
        if not self._count:
            self._mixture = Mixture(cells, time_s)
            self._mixture.build_background(cells, np.ones_like(cells[0]))
        self._count += 1
        background = self._reference.astype(np.uint8)
        y, u, v = map(cv2.absdiff, pixels, background)
        mask = cv2.medianBlur(
            cv2.compare(cv2.addWeighted(y, 1, cv2.add(u, v), 2, 0), 32, cv2.CMP_GT), 5
        )
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        for plane, learnt in zip(pixels, self._reference, strict=True):
            cv2.accumulateWeighted(plane, learnt, 0.02, ~mask)
        chosen = np.empty_like(cells[0])
        halve(mask, chosen)
        chosen &= 128
        mixture = self._mixture
        mixture.assign(cells, chosen, time_s)
        mixture.follow_foreground(cells, chosen)
        count, blobs = cv2.connectedComponents(chosen)
        self.view = SceneView(
            time_s,
            self._picture.scale,
            pixels,
            background,
            mask,
            mixture.components,
            mixture.best,
            blobs,
            count - 1,
            2.0,
            (0.0, 0.0),
            1.0,
            False,
            False,
            False,
        )

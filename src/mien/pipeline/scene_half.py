"""Stage one of the scene half: frames in, bodies and their movement out to disk."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mien.pipeline.settings import Settings
from mien.scene import SceneModel, SceneView
from mien.video import Frame

Box = tuple[float, float, float, float]


class SceneHalf:
    def __init__(self, store: Path, settings: Settings, fps: float) -> None:
        self.model = SceneModel(fps=fps)
        self.heads: list[Box] = []

    def look_ahead(self, glimpses: Iterable[Frame]) -> None:
        self.model.look_ahead(glimpses)

    def update(self, frame: Frame, faces: Sequence[tuple[int, Box]]) -> SceneView:
        """`faces` has each face's track and box, in this frame."""
        return self.model.update(frame, faces=[box for _, box in faces])

    def close(self) -> None:
        pass

"""Faces in one picture: `mien.faces_in`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import cv2
import numpy as np

from mien import actions
from mien.errors import MienError
from mien.face import Face, FaceSettings, find_faces
from mien.pipeline.settings import Settings
from mien.video import Frame

SMALLEST_SIDE_PX, LARGEST_SIDE_PX = 16, 8192


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class ScoredFace(Face):
    scores: Mapping[str, float]
    """Each action's probability from this picture alone; NaN where `reasons` hides its region."""

    def __repr__(self) -> str:
        shown = ("x_px", "y_px", "yaw_deg", "pitch_deg", "roll_deg")
        place = ", ".join(f"{name}={getattr(self, name):.1f}" for name in shown)
        scores = {action: round(score, 2) for action, score in self.scores.items()}
        return f"ScoredFace({place}, scores={scores})"


def faces_in(
    image: np.ndarray,
    *,
    model: actions.Model | str | Path | None = None,
    focal_length_px: float | None = None,
) -> list[ScoredFace]:
    """The faces in a BGR, BGRA or grey uint8 picture, as `cv2.imread` gives it; largest first.

    `model` is one that `mien train` made. Threads may call this at the same time.
    """
    frame = Frame.from_bgr(_as_bgr(image))
    focal_length_px = Settings(focal_length_px=focal_length_px).focal_length_px
    chosen = model if isinstance(model, actions.Model) else actions.Model.load(model)
    faces = find_faces(frame, FaceSettings(focal_length_px=focal_length_px))
    if not faces:
        return []
    faces.sort(key=lambda face: -face.outer_eye_px)
    records = np.concatenate([actions.describe(frame, face) for face in faces])
    scores = {
        action: detector.classifier.probabilities(records).tolist()
        for action, detector in chosen.detectors.items()
    }
    return [
        ScoredFace(
            **{field.name: getattr(face, field.name) for field in fields(Face)},
            scores={action: own[number] for action, own in scores.items()},
        )
        for number, face in enumerate(faces)
    ]


def _as_bgr(image: object) -> np.ndarray:
    if image is None:
        raise MienError("The picture is None, which cv2.imread returns for a file it can't read.")
    if not isinstance(image, np.ndarray):
        raise MienError(
            f"faces_in takes a NumPy array, such as cv2.imread(path), not a {type(image).__name__}."
        )
    if image.dtype != np.uint8:
        raise MienError(f"The picture must be uint8, from 0 to 255, not {image.dtype}.")
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels not in (1, 3, 4):
        raise MienError(f"The picture must be (height, width, 3) BGR or grey, not {image.shape}.")
    height, width = image.shape[:2]
    if min(height, width) < SMALLEST_SIDE_PX or max(height, width) > LARGEST_SIDE_PX:
        raise MienError(
            f"The picture is {width}×{height}; each side must be {SMALLEST_SIDE_PX} to "
            f"{LARGEST_SIDE_PX} px."
        )
    if channels == 3:
        return image
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)

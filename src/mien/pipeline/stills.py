"""Faces in one picture: `mien.faces_in`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from mien.actions import Model, describe
from mien.actions.detectors.blinks import EYES_CLOSED
from mien.actions.detectors.classifier import Classifier
from mien.actions.features.mesh import TRUNK
from mien.actions.features.record import RECORD_SETS
from mien.actions.gaze import in_camera_frame, shipped_gaze
from mien.face import Face, FaceSettings, find_faces
from mien.face.networks.mesh import window_around
from mien.face.still import face_in_window
from mien.head import LOOK_AT_CAMERA
from mien.networks.crops import Window
from mien.pipeline.picture import frame_of
from mien.pipeline.settings import Settings, names_in
from mien.video import Frame

_LEAST_OPENING = 0.1  # in eye widths; lids that look shut and are this near hide the gaze


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class ScoredFace(Face):
    """A face in one picture: its place, head pose, landmarks, action scores and gaze."""

    scores: Mapping[str, float]
    """Each action's probability from this picture alone; NaN where `reasons` hides its region.

    It has `look_at_camera` too, but no action that is only seen over time, such as a wink.
    """
    gaze_yaw_deg: float
    """Where the eyes look, with the zero and sign of `yaw_deg`; NaN if they are hidden or shut."""
    gaze_pitch_deg: float
    """The same, positive up."""

    def __repr__(self) -> str:
        shown = ("x_px", "y_px", "yaw_deg", "pitch_deg", "roll_deg")
        place = ", ".join(f"{name}={getattr(self, name):.1f}" for name in shown)
        scores = {action: round(score, 2) for action, score in self.scores.items()}
        return f"ScoredFace({place}, scores={scores})"


def faces_in(
    image: np.ndarray,
    *,
    model: Model | str | Path | None = None,
    focal_length_px: float | None = None,
    actions: str | Sequence[str] | None = None,
) -> list[ScoredFace]:
    """The faces in a BGR, BGRA or grey uint8 picture, as `cv2.imread` gives it; largest first.

    `model` is one that `mien train` made. `actions` chooses among its actions, or `all`.
    `focal_length_px` is the lens's, if known. Threads may call this at the same time.
    """
    frame = frame_of(image)
    focal_length_px = Settings(focal_length_px=focal_length_px, actions=actions).focal_length_px
    chosen = model if isinstance(model, Model) else Model.load(model)
    chosen = chosen.chosen(None if actions is None else names_in(actions))
    settings = FaceSettings(focal_length_px=focal_length_px)
    if not (faces := find_faces(frame, settings)):
        return []
    records = np.concatenate([describe(frame, face, picture=True) for face in faces])
    mirror = frame_of(np.ascontiguousarray(image[:, ::-1]))
    mirrored = np.concatenate(
        [_mirrored(mirror, *pair, settings) for pair in zip(faces, records, strict=True)]
    )

    def probabilities(classifier: Classifier) -> np.ndarray:
        return classifier.probabilities(records, None if classifier.view.one_sided else mirrored)

    gaze = shipped_gaze()
    from_sight_deg = (gaze.from_sight_deg(records) + gaze.from_sight_deg(mirrored) * (-1, 1)) / 2
    is_narrow = np.fmax(*records["opening"].T) < _LEAST_OPENING
    from_sight_deg[is_narrow & (probabilities(Model.load().pictures[EYES_CLOSED]) > 0.5)] = np.nan
    gaze_deg = in_camera_frame(from_sight_deg, np.array([f.pose.translation_mm for f in faces]))
    scores = {LOOK_AT_CAMERA: gaze.at_camera(from_sight_deg).tolist()}
    for action, detector in chosen.detectors.items():
        classifier = chosen.pictures.get(action, detector.classifier)
        if action in chosen.actions and classifier.view.scales:
            scores[action] = probabilities(classifier).tolist()
    return [
        ScoredFace(
            **{field.name: getattr(face, field.name) for field in fields(Face)},
            scores={action: own[number] for action, own in scores.items()},
            gaze_yaw_deg=float(gaze_deg[number, 0]),
            gaze_pitch_deg=float(gaze_deg[number, 1]),
        )
        for number, face in enumerate(faces)
    ]


def _mirrored(mirror: Frame, face: Face, record: np.void, settings: FaceSettings) -> np.ndarray:
    """The record of a face's mirror image, in which the mesh errs differently.

    What is hidden is taken from the face's own `record`, so that its `reasons` explain every NaN.
    """
    x, y, side, angle = window_around(face.landmarks_px)
    twin = face_in_window(mirror, Window(mirror.width - 1 - x, y, side, -angle), settings)
    found = describe(mirror, twin, picture=True) if twin else np.array([record])
    if not twin:
        for name in (*RECORD_SETS, TRUNK):
            found[name] = record[name][::-1]
        found["roll_deg"] = -record["roll_deg"]
    found["yaw_deg"], found["eyes_reason"] = -record["yaw_deg"], record["eyes_reason"][::-1]
    return found

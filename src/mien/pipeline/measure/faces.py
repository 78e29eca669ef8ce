"""Measure faces: frames in, each face's measurements and features out to disk."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien import actions
from mien.actions.features.store import stored_records
from mien.face import LANDMARKS_68, REASONS, Face, FaceSettings, FaceTracker
from mien.face.identity.gallery import IdentityGallery
from mien.face.identity.joining import add_part
from mien.pipeline.chunks.joining import join_records
from mien.pipeline.context import Findings, FrameMeasurer, Joining, Measuring, Sighting
from mien.pipeline.measure.face_store import FACE_RECORD, FEATURES, PARTS, RECORDS, TRACKS
from mien.results.storage.columns import RecordLog
from mien.video import Frame

_REASON_CODES = {reason: code for code, reason in enumerate((None, *REASONS))}
_LANDMARKS_68 = np.array(LANDMARKS_68)
# A chunk goes on for this long for a face that the next one's detector can't find. Such a face is
# far turned or covered, and has little to be measured.
_PATIENCE_S = 20.0


class FacesFound(NamedTuple):
    faces: Sequence[Face]
    features: list[np.ndarray]
    """Each face's, as stored. The storing thread fills it, so only a live run can rely on it."""


class FaceMeasurer(FrameMeasurer):
    def __init__(self, given: Measuring) -> None:
        settings = given.settings
        actions.Model.load(settings.model)  # a bad model is refused before any video is decoded
        self._store, self._later = given.folder, given.later
        self.tracker = FaceTracker(FaceSettings(focal_length_px=settings.focal_length_px))
        self._records = RecordLog(given.folder / RECORDS, FACE_RECORD)
        self._features = actions.FeatureWriter(given.folder / FEATURES)

    def update(self, frame: Frame, found: Findings) -> FacesFound:
        heads = found["body"].heads if "body" in found else ()
        own = FacesFound(self.tracker.update(frame, heads, found.coming, found.get("shots")), [])
        self._later(partial(self._store_faces, frame, own))
        return own

    def _store_faces(self, frame: Frame, found: FacesFound) -> None:
        for face in found.faces:
            found.features.append(actions.describe(frame, face))
            self._records.append(_record(frame, face))
            self._features.add(found.features[-1])

    def sightings(self, own: FacesFound) -> Iterator[Sighting]:
        for face in own.faces:
            patience_s = _PATIENCE_S * face.has_moved
            yield Sighting("face", face.track, face.box, patience_s, face.reasons)

    def close(self) -> None:
        self._records.flush()
        self._features.close()
        tracker = self.tracker
        _write_tracks(self._store, tracker.people(), tracker.pictures(), tracker.focal_lengths_px())

    def summary(self) -> IdentityGallery:
        return self.tracker.finish()


def join_faces(given: Joining) -> None:
    join_records(given.chunks, "face", given.folder, RECORDS, track="face")
    features, everyone = actions.FeatureWriter(given.folder / FEATURES), IdentityGallery()
    for chunk in given.chunks:
        for piece in stored_records(chunk.folder("face") / FEATURES):
            features.extend(chunk.own(piece, track="face"))
        numbers = (chunk.numberings[name].__getitem__ for name in ("face", "shots"))
        add_part(everyone, chunk.measured.summaries["face"], (chunk.start_s, chunk.end_s), *numbers)
    focals_px = {} if given.settings.focal_length_px else everyone.focal_lengths_px()
    _write_tracks(given.folder, everyone.people(), everyone.pictures(), focals_px)


def _write_tracks(
    folder: Path, people: dict[int, int], pictures: dict[int, int], focals_px: dict[int, float]
) -> None:
    tracks = {
        "person_of_track": list(people.items()),
        "picture_of_track": list(pictures.items()),
        "focal_px_of_track": [(n, focals_px[who]) for n, who in people.items() if who in focals_px],
        "reasons": list(_REASON_CODES),
    }
    (folder / TRACKS).write_text(json.dumps(tracks), encoding="utf-8")


def _record(frame: Frame, face: Face) -> tuple:
    return (
        frame.index,
        face.track,
        face.x_px,
        face.y_px,
        *face.box,
        face.yaw_deg,
        face.pitch_deg,
        face.roll_deg,
        *face.translation_mm,
        face.outer_eye_px,
        face.left_eye_opening,
        face.right_eye_opening,
        face.geometry.camera.focal_px,
        *(_REASON_CODES[getattr(face.reasons, part)] for part in PARTS),
        face.landmarks_px[_LANDMARKS_68, :2] - (face.x_px, face.y_px),
    )

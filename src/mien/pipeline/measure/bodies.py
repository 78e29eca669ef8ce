"""Measure bodies: frames in; each body's place, movement and joints out to disk."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mien.people.owners import MOST_BLOBS, MOST_SKELETONS, regions
from mien.people.records import BODIES, BODY_ROW, BOX, KEYPOINT_ROW, KEYPOINTS, REGION, REGIONS
from mien.people.skeletons.search import LEAST_BLOB_PX, SeenFace
from mien.people.tracker import Observed, PeopleTracker
from mien.people.zones import are_excluded, zones_of
from mien.pipeline.chunks.joining import Chunk, join_records, write_records
from mien.pipeline.context import Findings, FrameMeasurer, Joining, Measuring, Sighting
from mien.results.storage.columns import RecordLog
from mien.video.frame import Frame

# A chunk goes on for as long as it alone follows someone's skeleton. It waits only these
# times for a skeleton that may be a picture's, and for large and small blobs, which may be things.
_UNMOVED_PATIENCE_S, _LARGE_PATIENCE_S, _SMALL_PATIENCE_S = 20.0, 60.0, 2.0


class BodyMeasurer(FrameMeasurer):
    def __init__(self, given: Measuring) -> None:
        self._excluded = zones_of(given.settings.excluded)
        self._tracker: PeopleTracker | None = None
        self._bodies = RecordLog(given.folder / BODIES, BODY_ROW)
        self._keypoints = RecordLog(given.folder / KEYPOINTS, KEYPOINT_ROW)
        self._regions = (
            RecordLog(given.folder / REGIONS, REGION) if given.settings.regions else None
        )

    def update(self, frame: Frame, found: Findings) -> Observed:
        view, is_fresh = found["foreground"]
        self._tracker = self._tracker or PeopleTracker(view, self._excluded)
        observed = self._tracker.update(
            frame, view, found["shots"], self._faces(found), is_fresh=is_fresh
        )
        self._bodies.extend(observed.bodies)
        for rows in observed.keypoints:
            self._keypoints.extend(rows)
        if self._regions:
            track_of_slot = np.zeros(MOST_BLOBS + MOST_SKELETONS, int)
            track_of_slot[observed.slots] = observed.bodies["track"]
            self._regions.extend(regions(view, observed.owners, track_of_slot, frame.index))
        return observed

    def _faces(self, found: Findings) -> list[SeenFace]:
        faces = [
            SeenFace(face.track, face.box, float(np.nan_to_num(face.roll_deg)))
            for face in (found["face"].faces if "face" in found else ())
        ]
        if faces and self._excluded:
            left_out = are_excluded(np.array([face.box for face in faces]), self._excluded)
            return [face for face, out in zip(faces, left_out, strict=True) if not out]
        return faces

    def sightings(self, own: Observed) -> Iterator[Sighting]:
        for row in own.bodies:
            kind = "skeleton" if row["has_skeleton"] else "blob"
            yield Sighting(kind, int(row["track"]), row[list(BOX)].tolist(), _patience_s(row))

    def close(self) -> None:
        for rows in self._tracker.keypoints.finish() if self._tracker else ():
            self._keypoints.extend(rows)
        for log in filter(None, (self._bodies, self._keypoints, self._regions)):
            log.flush()


def _patience_s(row: np.void) -> float:
    if row["has_skeleton"]:
        return math.inf if row["has_moved"] else _UNMOVED_PATIENCE_S
    if row["doubtful"] or not row["has_moved"]:
        return 0.0
    return _LARGE_PATIENCE_S if row["stature_px"] > LEAST_BLOB_PX else _SMALL_PATIENCE_S


def join_bodies(given: Joining) -> None:
    write_records(given.folder / BODIES, _continued_rows(given.chunks))
    join_records(given.chunks, "body", given.folder, KEYPOINTS, track="body")


def _continued_rows(chunks: Sequence[Chunk]) -> Iterator[np.ndarray]:
    """Every chunk's `BODY_ROW`s, with what the chunk before knew of each body that goes on."""
    last = np.zeros(0, BODY_ROW)
    for chunk in chunks:
        before = {int(row["track"]): row for row in last}
        old_shots = list(chunk.numberings["shots"].continued.values())
        known: dict[int, np.void] = {}
        fields = {"track": "body", "body": "body", "face": "face", "shot": "shots"}
        for rows in chunk.records(chunk.folder("body") / BODIES, **fields):
            for track in before.keys() & rows["track"].tolist():
                known[int(rows["body"][rows["track"] == track][0])] = before.pop(track)
            for own, row in [(rows["body"] == body, row) for body, row in known.items()]:
                rows["body"][own] = row["body"]
                rows["has_moved"][own] |= row["has_moved"]
            # The chunk's first frame was not the shot's.
            rows["there_all_along"] &= ~np.isin(rows["shot"], old_shots)
            last = rows[rows["frame"] == rows["frame"][-1]] if len(rows) else last
            yield rows

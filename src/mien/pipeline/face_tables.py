"""Stage two of the face half: each person's events, and `faces.parquet`."""

from pathlib import Path

import numpy as np

from mien import actions
from mien.pipeline.face_store import MEASURES, PARTS, FaceStore, rows_of
from mien.pipeline.settings import Settings
from mien.results import Coding, Timeline
from mien.results.columns import Labels, TableWriter


def write_faces(
    draft: Path,
    store: FaceStore,
    tracks_of: dict[str, list[int]],
    timeline: Timeline,
    settings: Settings,
) -> Coding:
    """`tracks_of` has each person's face tracks. Other tracks are left out."""
    fields = store.fields("frame", "track", "pose_reason")
    model = actions.Model.load(settings.model)
    persons = np.full(len(fields["track"]), -1, np.int32)
    scores = {action: np.full(len(persons), np.nan, np.float32) for action in model.actions}
    coding = Coding()
    for number, (person, rows) in enumerate(
        zip(tracks_of, rows_of(fields["track"], tracks_of.values()), strict=True)
    ):
        persons[rows] = number
        frames, reasons = fields["frame"][rows], fields["pose_reason"][rows]
        coding.spans.extend(timeline.runs(person, "head_pose", frames, reasons, store.reasons))
    _write_table(draft / "faces.parquet", store, Labels(persons, list(tracks_of)), scores, timeline)
    return coding


def _write_table(
    path: Path, store: FaceStore, persons: Labels, scores: dict[str, np.ndarray], timeline: Timeline
) -> None:
    start = 0
    with TableWriter(path) as table:
        for piece in store.records():
            kept = np.flatnonzero(persons.codes[start : start + len(piece)] >= 0)
            rows, frames = kept + start, piece["frame"][kept].astype(np.int64)
            start += len(piece)
            table.write(
                {"frame": frames, "time_s": timeline.times_s[timeline.frames.searchsorted(frames)]}
                | {"person": Labels(persons.codes[rows], persons.names)}
                | {name: piece[name][kept] for name in MEASURES}
                | {f"{action}_score": score[rows] for action, score in scores.items()}
                | {f"{p}_reason": Labels(piece[f"{p}_reason"][kept], store.reasons) for p in PARTS}
            )

"""The labelled faces of ../shared, as lessons and photographs.

Video: the Real-life Trial data set (Pérez-Rosas, Abouelenien, Mihalcea and Burzo 2015), with
model-labelled blinks and brows. Photographs: MPLab's GENKI-4K, and the Face Research Lab London
Set (DeBruine and Jones 2017).
"""

import csv
import io
import tomllib
import zipfile
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

import mien
from mien.actions import Model, describe
from mien.actions.lessons import ABSENT, SHOWN, Example, Lesson, Photographs
from mien.actions.lids import BLINK, EYES_CLOSED
from mien.actions.signals import stretches
from mien.face import find_faces
from mien.pipeline.face_tables import records_of
from mien.results import spans
from mien.video import Frame
from training.canonical_face import SHARED, photographs

FACES = SHARED / "faces"
BROW_RAISE, BROW_LOWER, SMILE = "brow_raise", "brow_lower", "smile"
UNSURE_BLINK_S = 0.25
# A blink's frames are examples of shut eyes where the landmarks agree that the lids meet.
SHUT_OPENING, NEAR_BLINK_S = 0.08, 0.4


def rows_of(name: str, folder: Path = FACES) -> list[dict[str, str]]:
    with (folder / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def cached(path: Path, make: Callable[[], np.ndarray]) -> np.ndarray:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, make())
    return np.load(path)


def scored_records(clip: dict[str, str], work: Path) -> np.ndarray:
    """The records of the face that a clip's labels are about, from a result made under `work`."""

    def measure() -> np.ndarray:
        Model({}).save(empty := work / "no_actions.npz")
        video = FACES / "videos" / f"{clip['clip']}.mp4"
        result = mien.code(video, work / "results", only="face", model=empty)
        faces = result.faces.to_pandas()
        faces = faces[faces.time_s.between(float(clip["start_s"]), float(clip["end_s"]))]
        away_px = np.hypot(faces.x_px - float(clip["face_x"]), faces.y_px - float(clip["face_y"]))
        near = (away_px < 2 * float(clip["outer_eye_px"])).groupby(faces.person).mean()
        records = np.concatenate(list(records_of(result, near.index[near > 0.5])))
        return records[np.unique(records["frame"], return_index=True)[1]]

    return cached(work / f"{clip['clip']}.npy", measure)


def clip_lessons(work: Path) -> dict[str, Lesson]:
    """A lesson for each clip, by its name."""
    extra = tomllib.loads(Path(__file__).with_name("action_labels.toml").read_text("utf-8"))
    blinks, brows, lessons = rows_of("blinks"), rows_of("brows"), {}
    for clip in rows_of("clips"):
        name, records = clip["clip"], scored_records(clip, work)
        scored = [(float(clip["start_s"]), float(clip["end_s"]))]
        sure, unsure = (
            [float(row["time_s"]) for row in blinks if (row["clip"], row["label"]) == (name, label)]
            for label in ("blink", "unsure")
        )
        examples = {BLINK: [Example(time_s, time_s, time_s) for time_s in sure]}
        coded = {BLINK: spans.subtract(scored, _around(unsure, UNSURE_BLINK_S))}
        runs = brow_runs([row for row in brows if row["clip"] == name])
        for action in (BROW_RAISE, BROW_LOWER):
            examples[action] = [Example(*span) for span in runs.get(action, [])]
            coded[action] = [span for label in runs.keys() - {"unsure"} for span in runs[label]]
        if name not in extra[EYES_CLOSED]["unsure"]:
            held = [tuple(span) for span in extra[EYES_CLOSED]["spans_s"].get(name, [])]
            shut = spans.union([*held, *_shut_in_blinks(records, sure)])
            examples[EYES_CLOSED] = [Example(*span) for span in shut]
            doubtful = _around([*sure, *unsure, *np.ravel(held)], NEAR_BLINK_S)
            coded[EYES_CLOSED] = spans.subtract(scored, doubtful)
        if name not in extra[SMILE]["unsure"]:
            coded[SMILE] = scored
        lessons[name] = Lesson(clip["person"], records, examples, coded)
    return lessons


def brow_runs(rows: list[dict[str, str]]) -> dict[str, list[spans.Interval]]:
    """For each label, the spans between its neighbouring samples, and a little beyond."""
    runs: dict[str, list[spans.Interval]] = {}
    for label, run in groupby(rows, key=lambda row: row["label"]):
        times_s = [float(row["time_s"]) for row in run]
        runs.setdefault(label, []).append((times_s[0] - 0.05, times_s[-1] + 0.05))
    return runs


def _around(times_s: list[float], reach_s: float) -> list[spans.Interval]:
    return spans.union((time_s - reach_s, time_s + reach_s) for time_s in times_s)


def _shut_in_blinks(records: np.ndarray, apexes_s: list[float]) -> Iterator[spans.Interval]:
    times_s = records["time_s"]
    near = np.abs(times_s[:, None] - np.array(apexes_s)).min(1, initial=np.inf) < 0.2
    for start, stop in stretches(near & (records["opening"].mean(1) < SHUT_OPENING)):
        yield times_s[start] - 0.005, times_s[stop - 1] + 0.005


def labelled_photographs(name: str, work: Path) -> Photographs:
    """The largest face of each picture of a set. `frame` is its row in the set's labels.

    Few people who are photographed have their eyes shut or their brows up or down, so all count as
    examples of those actions' absence.
    """
    with zipfile.ZipFile(SHARED / "stills" / f"{name}.zip") as archive:
        rows = list(csv.DictReader(io.StringIO(archive.read("labels.csv").decode())))
    number_of = {row["file"]: number for number, row in enumerate(rows)}

    def measure() -> np.ndarray:
        records = []
        for file, image in photographs(name):
            frame = Frame.from_bgr(image, number_of[file])
            if faces := find_faces(frame):
                records.append(describe(frame, max(faces, key=lambda face: face.outer_eye_px)))
        return np.concatenate(records)

    records = cached(work / f"{name}.npy", measure)
    rows = [rows[number] for number in records["frame"]]
    labels = dict.fromkeys((BLINK, EYES_CLOSED, BROW_RAISE, BROW_LOWER), np.full(len(rows), ABSENT))
    labels[SMILE] = np.array([SHOWN if row["smile"] == "1" else ABSENT for row in rows])
    who = np.array([f"{name} {row.get('person', row['file'])}" for row in rows])
    return Photographs(who, records, labels)


def is_london_pupil(participant: str) -> bool:
    """Odd-numbered London people may be learned from. The others are kept for testing."""
    return int(participant.split()[1]) % 2 == 1


def spliced_smiles(london: Photographs) -> Iterator[Lesson]:
    """Neutral, smiling, neutral: the only smiles in time that there are to learn from."""
    for participant in np.unique(london.participants).tolist():
        own = london.participants == participant
        pair = london.records[own][np.argsort(london.labels[SMILE][own])]
        records = pair[np.repeat([0, 1, 0], 10)]
        records["frame"], records["time_s"] = np.arange(30), np.arange(30) / 10
        yield Lesson(
            participant, records, {SMILE: [Example(1, 1.9)]}, {SMILE: [(0, 3)]}, weight=0.2
        )

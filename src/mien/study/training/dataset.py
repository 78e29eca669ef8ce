"""From a user's videos, results and sheets to each participant's coded events and features."""

import logging
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mien.actions import RECORD
from mien.actions.features.motion import HANDS, HEAD, with_head
from mien.actions.features.record import alike
from mien.actions.training.dataset import Example, LabelledTrack, within
from mien.agreement.pairing import pair_persons
from mien.errors import MienError
from mien.formats import CodedEvents, ReadOptions, read_events
from mien.formats.annotations.coded import CodedEvent
from mien.formats.annotations.reader import events_of_coding
from mien.formats.annotations.vocabulary import SCENE_ACTIONS
from mien.pipeline import source
from mien.pipeline.interpret.faces import KEYPOINT_COLUMNS, records_of, with_hands
from mien.results import Coding, Result, spans
from mien.results.events import is_stay
from mien.results.storage.columns import numpy_columns
from mien.results.storage.folder import is_result
from mien.study import labels
from mien.study.batch.manifest import stem_of
from mien.study.batch.run import code_study
from mien.study.recording import code
from mien.study.sheet.reader import is_study_sheet, read_sheet
from mien.study.study import Study

# Frames this near to coded time are kept too: they show what the person's rest is like.
CONTEXT_S = 30.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Annotation:
    """What a coder says of one participant in one recording.

    The participant is `persons` in the result, and `subject` in the coding.
    """

    participant: str
    result: Result
    persons: Sequence[str]
    coding: CodedEvents
    subject: str | None

    @property
    def actions(self) -> list[str]:
        own = (a for p, a in self.coding.subjects if p == self.subject and is_learnable(a))
        return [action for action in own if self.coding.observed(self.subject, action)]

    def labelled_track(self, actions: Sequence[str], regions: Container[str]) -> LabelledTrack:
        """Events outside the coded spans are left out, since nothing says they were checked."""
        coded, examples = {}, {}
        for action in set(actions) & set(self.actions):
            coded[action] = spans.intersect(
                self.coding.observed(self.subject, action), self.result.timeline.decoded
            )
            events = self.coding.events_of(self.subject, action)
            own = [Example(event.onset_s, event.offset_s, event.apex_s) for event in events]
            middles_s = np.array([example.middle_s for example in own])
            order = middles_s.argsort()
            examples[action] = [
                own[n] for n in sorted(order[within(middles_s[order], coded[action])])
            ]
        wanted = spans.union(span for own in coded.values() for span in own)
        pieces = [
            piece[within(piece["time_s"], wanted, CONTEXT_S)]
            for piece in records_of(self.result, self.persons)
        ]
        records = np.concatenate(alike([np.empty(0, RECORD), *pieces]))
        records = records[np.unique(records["frame"], return_index=True)[1]]
        if HEAD in regions:
            records = with_head(records)
        if HANDS in regions:
            [records] = with_hands([records], self._keypoints(), self.persons)
        return LabelledTrack(self.participant, records, examples, coded)

    def _keypoints(self) -> dict[str, np.ndarray]:
        if not (self.result.folder / "keypoints.parquet").exists():
            raise MienError(
                f"{self.result.folder} has no keypoints to learn the hands from. Code its video "
                "again with --only face,body."
            )
        return numpy_columns(self.result.keypoints.select(KEYPOINT_COLUMNS))


def is_learnable(action: str) -> bool:
    return action not in SCENE_ACTIONS and not is_stay(action)


def annotations_of(
    sources: Sequence[Path],
    events: Sequence[Path],
    participants: Sequence[str],
    out: Path,
    reading: ReadOptions,
    only: str,
) -> list[Annotation]:
    """A source is a study sheet, a video or a result.

    Videos with no result in `out` are coded, with the signals in `only`.
    """
    single = [path for path in sources if not is_study_sheet(path)]
    for given, what in ((events, "files of events"), (participants, "participants")):
        if given and len(given) != len(single):
            raise MienError(
                f"There are {len(single)} videos or results, and {len(given)} {what}. "
                "Give one for each, in the same order."
            )
    if len({path.resolve() for path in sources}) < len(sources):
        raise MienError("A recording is given twice.")
    found = [
        t for path in sources if path not in single for t in _of_sheet(path, out, reading, only)
    ]
    # All events are read first, so that a fault in the last file doesn't come after hours of video.
    files: Sequence[Path | None] = events or [None for _ in single]
    codings = [_coding_of(path, file, reading) for path, file in zip(single, files, strict=True)]
    for number, (path, coding) in enumerate(zip(single, codings, strict=True)):
        result = Result(path) if is_result(path) else _result(path, out, only)
        found += _of_recording(result, coding, participants[number] if participants else None)
    return found


def _coding_of(path: Path, file: Path | None, reading: ReadOptions) -> CodedEvents:
    if not path.exists():
        raise MienError(f"There is no video or result {path}.")
    if file is not None:
        return _checked(read_events(file, replace(reading, reviewed_only=True), path))
    if not is_result(path):
        raise MienError(f"{path} has no coded events. Give a file of them with --events.")
    if not (result := Result(path)).reviewed:
        raise MienError(
            f"{path} has no reviewed spans. Mark some in `mien review`, or give a file of events "
            "with --events."
        )
    coding = _reviewed(result, {person: person for person in result.coding.persons})
    return coding if reading.coded is None else coding.limited_to(reading.coded)


def _reviewed(result: Result, names: Mapping[str, str]) -> CodedEvents:
    """The reviewer's work on some persons, under new names. Its actions may be new to Mien."""
    coded = [
        replace(span, person=name)
        for span in result.reviewed
        for person, name in names.items()
        if span.person in (None, person)
    ]
    events = [
        CodedEvent.of(e, names[e.person])
        for e in result.coding.events
        if e.person is not None and e.person in names
    ]
    subjects = list(dict.fromkeys((span.person, span.what) for span in coded))
    return CodedEvents(result.folder, events, subjects, coded)


def _checked(coding: CodedEvents) -> CodedEvents:
    if not coding.says_what_was_coded:
        raise MienError(
            f"{coding.source} doesn't say which time was coded. Add a tier or rows named `coded`, "
            "or give --coded START-END, or --coded all (in a sheet, the column `coded`)."
        )
    return coding


def _result(video: Path, out: Path, only: str) -> Result:
    """Features are computed once: a result of the same video serves, whatever its settings."""
    folder = out / stem_of(video)
    if is_result(folder):
        result = Result(folder)
        is_whole = "body" not in only or (folder / "keypoints.parquet").exists()
        if is_whole and result.run["input"].get("sha256") == source.content_hash(video):
            return result
    _log.info("Measuring the faces in %s.", video)
    return code(video, out, only=only)


def _of_recording(
    result: Result, coding: CodedEvents, participant: str | None
) -> Iterator[Annotation]:
    if not result.run.get("face_tracks"):
        raise MienError(
            f"{result.folder} has no face to learn from: was it coded with --only scene?"
        )
    # Pairing goes by an action that both have, and a new action is in no result yet.
    seen = [replace(s, what="face") for s in result.coding.spans if s.what == "head_pose"]
    faces = events_of_coding(result.folder, Coding([], seen), result.timeline)
    coders = [p for p, action in coding.subjects if is_learnable(action)]
    theirs = replace(coding, subjects=[(p, "face") for p in dict.fromkeys(coders)])
    if coding.source.is_dir():  # a result also lists people whose faces were never seen
        with_faces = [subject for subject in theirs.subjects if subject[0] in faces.persons]
        theirs = replace(theirs, subjects=with_faces, timeline=None)
    pairs = list(pair_persons(theirs, faces, ["face"]))
    if participant is not None and len(pairs) > 1:
        raise MienError(
            f"{coding.source} has the events of {len(pairs)} people, so one participant's name "
            "won't do. List them in a study sheet."
        )
    for subject, person, _ in pairs:
        name = participant or f"{result.folder.name}/{person}"
        yield Annotation(name, result, [str(person)], coding, subject)


def _of_sheet(sheet: Path, out: Path, reading: ReadOptions, only: str) -> Iterator[Annotation]:
    entries = read_sheet(sheet, must_exist=["events"])
    by_hand = {
        (entry.video, member.participant): _checked(coding)
        for entry in entries
        for member, coding in labels.coded_by_hand(entry, reading, out / stem_of(entry.video))
    }
    study = Study(out, sheet) if out.is_dir() else None
    # Results that are out of date are the user's to code again, under settings of their choice.
    if study is None or not any(is_result(recording.folder) for recording in study.recordings):
        needs_zones = any(member.zone for entry in entries for member in entry.members)
        _log.info("Measuring the faces in the recordings of %s.", sheet)
        code_study(sheet, out, only=None if needs_zones else only)
        study = Study(out, sheet)
    for recording in study.recordings:
        summary = recording.summary
        for member in recording.entry.members:
            name = member.participant
            coding = by_hand.get((recording.entry.video, name))
            if why := summary.failure or summary.seating.problems.get(name):
                if coding is not None:
                    raise MienError(
                        f"{name} in {recording.name} has no result to learn from: {why}. "
                        f"Put that right, and run `mien code {sheet} -o {out}`."
                    )
                continue
            result = Result(recording.folder)
            if coding is None and result.reviewed:
                coding = _reviewed(result, dict.fromkeys(summary.seating.persons[name], name))
                watched = spans.subtract(member.coded or coding.within, recording.entry.excluded)
                coding = coding.limited_to(watched)
            if coding is not None:
                yield Annotation(name, result, summary.seating.persons[name], coding, name)

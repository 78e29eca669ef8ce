"""Interpret faces: each person's events, and `faces.parquet`."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mien import actions
from mien.actions.decoding import Decoded, decode, rest_of
from mien.actions.detectors.baseline import Rest
from mien.actions.detectors.classifier import LIDS_YAW_DEG
from mien.actions.expressivity import expressivity
from mien.actions.features import motion
from mien.actions.features.record import REASON_NAMES
from mien.actions.gaze import in_camera_frame, shipped_gaze, steady_gaze, unrolled
from mien.actions.trace import trace_of
from mien.errors import MienError
from mien.face.face import FROZEN, LIGHT_CHANGE, TURNED_AWAY
from mien.head import LOOK_AT_CAMERA
from mien.head.motion import POSE, roll_about_sight_deg
from mien.pipeline.context import Interpreting
from mien.pipeline.measure.face_store import FEATURES, MEASURES, PARTS, FaceStore, rows_of
from mien.pipeline.settings import Settings, names_in
from mien.results import Coding, Result
from mien.results.storage.columns import Labels

GAZE = ("gaze_yaw_deg", "gaze_pitch_deg")
KEYPOINT_COLUMNS = [
    *("frame", "time_s", "person"),
    *(f"{joint}_{axis}_px" for joint in motion.JOINTS for axis in "xy"),
]
# Values are rounded down to a multiple of this, far below their noise, so that they compress.
_RESOLUTION = 2.0**-8
# Between these yaws, the roll about the line of sight takes over from the pose's own for gaze.
_UNSURE_ROLL_YAW_DEG = 45.0, 65.0

_log = logging.getLogger(__name__)


def chosen_model(settings: Settings) -> actions.Model:
    """The settings' model, for the actions that they choose."""
    names = None if settings.actions is None else names_in(settings.actions)
    model = actions.Model.load(settings.model).chosen(names)
    if motion.HANDS in model.feature_sets and not settings.has("body"):
        raise MienError(
            "The model has actions of the hands, which need the body signal. Add body to --only, "
            "or leave them out with --actions."
        )
    return model


def write_faces(recording: Interpreting, tracks_of: dict[str, list[int]]) -> Coding:
    """`tracks_of` has each person's face tracks. Other tracks are left out."""
    shots, settings = recording.found["shots"], recording.settings
    store = FaceStore(recording.records("face"), shots)
    fields = store.fields("frame", "track", "pose_reason", "x_px", "y_px", *POSE)
    model, timeline = chosen_model(settings), recording.timeline
    count = len(fields["track"])
    persons, spoilt = np.full(count, -1, np.int32), np.zeros((count, len(PARTS)), np.uint8)
    names = _columns_of(trace_of([], model), model, {}, settings)[0]
    columns = {name: np.full(count, np.nan, np.float32) for name in names}
    coding, restless = Coding(), []
    for number, (person, rows) in enumerate(
        zip(tracks_of, rows_of(fields["track"], tracks_of.values()), strict=True)
    ):
        rows = rows[np.lexsort((fields["track"][rows], fields["frame"][rows]))]
        persons[rows], frames = number, fields["frame"][rows]
        pieces: Iterable[np.ndarray] = actions.Features(store.features, tracks_of[person])
        if motion.HANDS in model.feature_sets:
            pieces = with_hands(pieces, recording.columns("keypoints", KEYPOINT_COLUMNS), [person])
        trace = trace_of(pieces, model)
        _level_gaze(trace, {name: fields[name][rows] for name in POSE})
        pose_reasons = _reason_codes(store)[fields["pose_reason"][rows]]
        coding.spans.extend(timeline.runs(person, "head_pose", frames, pose_reasons, REASON_NAMES))
        tiles = shots.at(frames, fields["x_px"][rows], fields["y_px"][rows])
        spoilt[rows] = _mark_spoilt(trace, pose_reasons, tiles["light_change"])
        rests, named = rest_of(trace, model), {}
        if settings.rest_s:
            named = rest_of(trace, model, settings.rest_s)
            restless += [person] if rests.keys() - named.keys() else []
        elif settings.rest_from:
            named = _borrowed_rests(Path(settings.rest_from), model, len(tracks_of))
        values, decoded = _columns_of(trace, model, rests | named, settings, person)
        coding.events.extend(decoded.events)
        for name, own in values.items():
            columns[name][rows] = own
        for action, reasons in decoded.reasons.items():
            coding.spans.extend(timeline.runs(person, action, frames, reasons, REASON_NAMES))
    _report_restless(restless, len(tracks_of), settings)
    _write_table(recording, store, Labels(persons, list(tracks_of)), columns, spoilt)
    return coding


def _reason_codes(store: FaceStore) -> np.ndarray:
    """From the store's codes to places in `REASON_NAMES`."""
    return np.array(list(map(REASON_NAMES.index, store.reasons)), np.uint8)


def _level_gaze(trace: np.ndarray, pose: Mapping[str, np.ndarray]) -> None:
    """The trace's gaze was turned by the pose's roll, which means little at a large yaw."""
    excess_deg = (roll_about_sight_deg(pose) - trace["roll_deg"] + 180) % 360 - 180
    share = np.interp(abs(pose["yaw_deg"]), _UNSURE_ROLL_YAW_DEG, (0, 1))
    yaw_deg, pitch_deg = trace["gaze_deg"].T
    yaw_deg[:], pitch_deg[:] = unrolled(yaw_deg, pitch_deg, share * excess_deg)


def _mark_spoilt(trace: np.ndarray, pose_reasons: np.ndarray, is_relit: np.ndarray) -> np.ndarray:
    """Put into the trace the freezes and changes of light that only the whole recording shows.

    Returns, for each frame and each of `PARTS`, a reason that the face's own records may lack.
    """
    frozen, relit, turned = map(REASON_NAMES.index, (FROZEN, LIGHT_CHANGE, TURNED_AWAY))
    spoilt = np.where(pose_reasons == frozen, frozen, is_relit * relit)
    trace["reason"] = np.where(trace["reason"], trace["reason"], spoilt[:, None])
    trace["gaze_deg"][spoilt > 0] = np.nan
    # The near eye's opening is measured further into profile than its actions are.
    in_profile = (np.abs(trace["yaw_deg"]) > LIDS_YAW_DEG) * turned
    own = {"pose": pose_reasons, "eyes": np.where(spoilt, spoilt, in_profile)}
    return np.column_stack([own.get(part, spoilt) for part in PARTS])


def _columns_of(
    trace: np.ndarray,
    model: actions.Model,
    rests: Mapping[str, Rest],
    settings: Settings,
    person: str | None = None,
) -> tuple[dict[str, np.ndarray], Decoded]:
    """Gaze is still from the line to the camera. A user's own action keeps its column."""
    decoded = decode(trace, model, rests, longest_blink_s=settings.longest_blink_s, person=person)
    gaze_deg = steady_gaze(trace, decoded.lids_down)
    looks = {f"{LOOK_AT_CAMERA}_score": shipped_gaze().at_camera(gaze_deg)}
    gaze = dict(zip(GAZE, gaze_deg.T, strict=True)) | looks
    return gaze | expressivity(trace, model, rests) | decoded.columns, decoded


def _report_restless(restless: list[str], people: int, settings: Settings) -> None:
    if not (settings.rest_s and restless):
        return
    start_s, end_s = settings.rest_s
    if len(restless) == people:
        raise MienError(f"No whole face can be seen in the resting span, {start_s} to {end_s} s.")
    _log.warning(
        "Person %s can't be seen in the resting span, so their rest was found automatically.",
        ", ".join(restless),
    )


def with_hands(
    pieces: Iterable[np.ndarray], keypoints: Mapping[str, np.ndarray], persons: Iterable[str]
) -> Iterator[np.ndarray]:
    """Records with the features of the hands, from the `KEYPOINT_COLUMNS` of the same persons."""
    rows = np.flatnonzero(np.isin(keypoints["person"], list(persons)))
    frames, first = np.unique(keypoints["frame"][rows], return_index=True)
    features = motion.hand_features({name: own[rows[first]] for name, own in keypoints.items()})
    return (motion.with_hands(piece, frames, features) for piece in pieces)


def action_settings(settings: Settings) -> actions.ActionSettings:
    """For a live source, where nobody can say beforehand which face is whose."""
    model = chosen_model(settings)
    chosen = actions.ActionSettings(settings.longest_blink_s, settings.rest_s, {}, model.actions)
    if motion.HANDS in model.feature_sets:
        raise MienError(
            "Actions of the hands are coded in files only. Leave them out with --actions."
        )
    if settings.rest_from is None:
        return chosen
    return replace(chosen, rests=_borrowed_rests(Path(settings.rest_from), model, 1))


def records_of(result: Result, persons: Iterable[str]) -> Iterator[np.ndarray]:
    """The stored records of some of a result's persons, as its edits name them, in pieces."""
    if "face_tracks" not in result.run:
        raise MienError(
            f"{result.folder} was coded without the face signal, so it has no features."
        )
    for person in persons:
        for stretch in result.assignment.stretches_of(person):
            tracks = result.run["face_tracks"].get(stretch.track, [])
            for piece in actions.Features(result.records("face") / FEATURES, tracks):
                yield piece[
                    (stretch.start_s <= piece["time_s"]) & (piece["time_s"] < stretch.end_s)
                ]


def _borrowed_rests(folder: Path, model: actions.Model, count: int) -> dict[str, Rest]:
    """One person's baseline in another result, under this model.

    Numbers name people by order of appearance, so with several they say nothing of who is who.
    """
    other = Result(folder)
    tracks = other.run.get("face_tracks", {})
    faces = [
        name
        for name in other.assignment.persons
        if any(stretch.track in tracks for stretch in other.assignment.stretches_of(name))
    ]
    if len(faces) != 1 or count != 1:
        raise MienError(
            f"A baseline can be reused between recordings of one face, but {folder} has "
            f"{len(faces)} and this one has {count}. Exclude the others, or name a resting span."
        )
    facial = {n: d for n, d in model.sustained.items() if d.classifier.view.region != motion.HANDS}
    model = actions.Model(facial)
    trace = trace_of(records_of(other, faces), model)
    span_s = other.run["settings"]["rest_s"]
    return rest_of(trace, model) | (rest_of(trace, model, span_s) if span_s else {})


def _write_table(
    recording: Interpreting,
    store: FaceStore,
    persons: Labels,
    columns: Mapping[str, np.ndarray],
    spoilt: np.ndarray,
) -> None:
    start, timeline, codes = 0, recording.timeline, _reason_codes(store)
    with recording.writer("faces") as table:
        for piece in store.records():
            kept = np.flatnonzero(persons.codes[start : start + len(piece)] >= 0)
            rows, frames = kept + start, piece["frame"][kept].astype(np.int64)
            start += len(piece)
            own = np.column_stack([codes[piece[f"{part}_reason"][kept]] for part in PARTS])
            reasons = dict(zip(PARTS, np.where(own, own, spoilt[rows]).T, strict=True))
            measures = {name: piece[name][kept] for name in MEASURES}
            values = {name: column[rows] for name, column in columns.items()}
            heads_mm = np.column_stack([measures[f"{axis}_mm"] for axis in "xyz"])
            gaze_deg = in_camera_frame(np.column_stack([values[name] for name in GAZE]), heads_mm)
            values.update(zip(GAZE, gaze_deg.T, strict=True))
            table.write(
                {"frame": frames, "time_s": timeline.times_s[timeline.frames.searchsorted(frames)]}
                | {"person": Labels(persons.codes[rows], persons.names)}
                | measures
                | {name: np.floor(own / _RESOLUTION) * _RESOLUTION for name, own in values.items()}
                | {f"{part}_reason": Labels(own, REASON_NAMES) for part, own in reasons.items()}
            )

"""The series behind the measures, frame by frame, from a result's tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from mien.actions.expressivity import NOT_EXPRESSIONS
from mien.results import Result
from mien.results.series import LONGEST_STEP_S, resampled, smoothed
from mien.results.storage.columns import numpy_columns
from mien.shots import Shots

Columns = dict[str, np.ndarray]

# A body's width across the shoulders: as a share of its stature, and for an average face.
_WIDTH_OF_STATURE, _WIDTH_MM = 0.25, 420.0
# Wrists are followed at this rate, and smoothed over this time.
_WRIST_HZ, _WRIST_SMOOTHING_S = 30, 0.08
_SIDES = ("left", "right")
_ARMS = [
    f"{s}_{joint}_{axis}_px" for joint in ("wrist", "shoulder") for s in _SIDES for axis in "xy"
]
_WRIST_CONFIDENCES = [f"{side}_wrist_confidence" for side in _SIDES]
_COPIED = {"smile_intensity": "smile"} | {
    name: name for name in ("expressivity", "side_difference", "side_sum")
}
_FACE = ["x_px", "y_px", "z_mm", "focal_px", "left_eye_opening", "right_eye_opening"]


def column_names(result: Result, table: str) -> list[str]:
    return result.column_names(table) if result.has(table) else []


def facial_actions(result: Result) -> list[str]:
    names = column_names(result, "faces")
    return [name.removesuffix("_score") for name in names if name.endswith("_score")]


def series_in(result: Result) -> set[str]:
    """The series that a result can give. One from an older Mien lacks some."""
    faces, people = column_names(result, "faces"), column_names(result, "people")
    has = {
        "motion": people,
        "motion_energy": "stature_px" in people,
        "hand_speed": "stature_px" in people and result.has("keypoints"),
        "head_speed": result.has("head_motion"),
        "eye_opening": faces,
        "smile": "smile_intensity" in faces,
        "expressivity": "expressivity" in faces,
        "asymmetry": _sided_expressions(faces),
        "place": _shots_folder(result) and (faces or people),
    }
    return {name for name, is_there in has.items() if is_there}


def frame_series(
    result: Result, persons: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, np.ndarray, Columns]]:
    """For each table and name: the rising frames in which it has a row, and its series in them."""
    faces, people = column_names(result, "faces"), column_names(result, "people")
    shots = Shots.load(folder) if (folder := _shots_folder(result)) else None
    read = partial(_by_person, result, persons)
    scores = [name for name in faces if name in _COPIED or name.endswith(("_left", "_right"))]
    yield from read("faces", [*_FACE, *scores], partial(_of_faces, shots))
    body = ["x_px", "y_px", "motion_energy", *{"stature_px"}.intersection(people)]
    yield from read("people", body, partial(_of_bodies, shots, result.run))
    yield from read("head_motion", ["speed_deg_s"], lambda own: {"head_speed": own["speed_deg_s"]})
    arms = [*_ARMS, *_WRIST_CONFIDENCES]
    for name, frames, own in read("keypoints", arms, partial(_of_arms, shots)):
        yield name, frames, {"hand_px_s": _hand_speed(own), "wrist_confidence": own["confidence"]}


def _shots_folder(result: Result) -> Path | None:
    """It is in `private/`, which a result that was passed on may lack."""
    folder = result.records("shots") if "shots" in result.run["signals"] else None
    return folder if folder and folder.is_dir() else None


def _by_person(
    result: Result,
    persons: Mapping[str, Sequence[str]],
    table: str,
    names: list[str],
    derive: Callable[[Columns], Columns],
) -> Iterator[tuple[str, np.ndarray, Columns]]:
    """Where joined persons overlap for a moment, the frame keeps one of their rows."""
    name_of = {person: name for name, own in persons.items() for person in own}
    pieces = defaultdict(list)
    for batch in result.batches(table, ["frame", "person", *names]):
        columns = numpy_columns(batch)
        series, rows_of = derive(columns) | {"frame": columns["frame"]}, defaultdict(list)
        for row, person in enumerate(columns["person"]):
            rows_of[name_of.get(person)].append(row)
        for name in rows_of.keys() - {None}:
            rows = np.array(rows_of[name])
            pieces[name].append({key: values[rows] for key, values in series.items()})
    for name, own in pieces.items():
        whole = {key: np.concatenate([piece[key] for piece in own]) for key in own[0]}
        frames, rows = np.unique(whole.pop("frame"), return_index=True)
        yield str(name), frames, {key: values[rows] for key, values in whole.items()}


def _sided_expressions(names: Sequence[str] | Columns) -> list[str]:
    actions = (name.removesuffix("_left") for name in names if name.endswith("_left"))
    return [action for action in actions if action not in NOT_EXPRESSIONS]


def _tiles(
    shots: Shots | None, frames: np.ndarray, x_px: np.ndarray, y_px: np.ndarray
) -> np.ndarray:
    """The shot that holds each point, or NaN while its tile is frozen."""
    if shots is None:
        return np.zeros(len(frames))
    tiles = shots.at(frames, np.nan_to_num(x_px), np.nan_to_num(y_px))
    return np.where(tiles["frozen"], np.nan, tiles["shot"])


def _of_faces(shots: Shots | None, own: Columns) -> Columns:
    series = {
        "eye_opening": _known_mean([own[f"{side}_eye_opening"] for side in _SIDES]),
        "face_x_px": own["x_px"],
        "face_y_px": own["y_px"],
        "face_width_px": _WIDTH_MM * own["focal_px"] / own["z_mm"],
        "face_tile": _tiles(shots, own["frame"], own["x_px"], own["y_px"]),
    }
    if sided := _sided_expressions(own):
        left, right = (np.array([own[f"{action}_{side}"] for action in sided]) for side in _SIDES)
        # A result of Mien 0.2.0 has no columns of these names to replace them.
        series["side_difference"] = abs(left - right).sum(axis=0)
        series["side_sum"] = (left + right).sum(axis=0)
        series["side_peak"] = np.maximum(left, right).max(axis=0)
    return series | {name: own[column] for column, name in _COPIED.items() if column in own}


def _of_bodies(shots: Shots | None, run: Mapping, own: Columns) -> Columns:
    return {
        "motion": own["motion_energy"],
        "motion_px2": own["motion_energy"] * run["width"] * run["height"],
        "body_x_px": own["x_px"],
        "body_y_px": own["y_px"],
        "body_width_px": _WIDTH_OF_STATURE * own.get("stature_px", own["x_px"] * np.nan),
        "body_tile": _tiles(shots, own["frame"], own["x_px"], own["y_px"]),
    }


def _of_arms(shots: Shots | None, own: Columns) -> Columns:
    """Each wrist is placed from its own shoulder, so neither walking nor the camera moves it."""
    wrists_px, shoulders_px = np.split(np.column_stack([own[name] for name in _ARMS]), 2, axis=1)
    x_px, y_px = (_known_mean(shoulders_px.T[axis::2]) for axis in (0, 1))
    tiles = _tiles(shots, own["frame"], x_px, y_px)
    arms_px = np.where(np.isnan(tiles)[:, None], np.nan, wrists_px - shoulders_px)
    left_px, right_px = np.split(arms_px, 2, axis=1)
    confidences = np.column_stack([own[name] for name in _WRIST_CONFIDENCES])
    confidence = np.where(np.isnan(arms_px[:, ::2]), 0, confidences).max(axis=1)
    wrists = {"left": left_px, "right": right_px, "confidence": confidence}
    return wrists | {"time_s": own["time_s"], "tile": tiles}


def _hand_speed(own: Columns) -> np.ndarray:
    times_s, speeds = own["time_s"], np.full((2, len(own["time_s"])), np.nan)
    breaks = np.flatnonzero((np.diff(times_s) > LONGEST_STEP_S) | (abs(np.diff(own["tile"])) > 0))
    for rows in np.split(np.arange(len(times_s)), breaks + 1):
        grid_s = np.arange(times_s[rows[0]], times_s[rows[-1]], 1 / _WRIST_HZ)
        for speed, side in zip(speeds, _SIDES, strict=True) if len(grid_s) > 2 else ():
            path_px = resampled(times_s[rows], own[side][rows], grid_s, LONGEST_STEP_S)
            velocity = smoothed(np.gradient(path_px, axis=0), _WRIST_SMOOTHING_S * _WRIST_HZ)
            speed[rows] = np.interp(times_s[rows], grid_s, np.hypot(*velocity.T) * _WRIST_HZ)
    return _known_mean(speeds)


def _known_mean(series: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """The mean of a left and a right series, or the one that is known."""
    return (np.fmin(*series) + np.fmax(*series)) / 2

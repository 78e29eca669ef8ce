"""OpenFace 2's CSV, with its names, units and signs, for what Mien measures."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien.actions.catalogue import ACTIONS
from mien.formats.numeric import rounded, write_numbers
from mien.formats.registry import FORMATS, Format
from mien.formats.selection import ExportSelection
from mien.formats.tools import landmarks
from mien.results import spans
from mien.results.series import within

_MEASURES = ["x_px", "y_px", "x_mm", "y_mm", "z_mm", "yaw_deg", "pitch_deg", "roll_deg", "focal_px"]
_REASONS = [f"{part}_reason" for part in ("pose", "eyes", "brows", "mouth")]
_GAZE = ["gaze_yaw_deg", "gaze_pitch_deg"]
# OpenFace places a head by the mean of its 68 points, and Mien by the point between the eyes. This
# is the first in the frame of the second, on the canonical face.
CENTRE_MM = (0.0, 36.7, -5.7)
# OpenFace's action units. Readers such as py-feat want a column for each, even an empty one.
_WITH_INTENSITY = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)
_WITH_PRESENCE = tuple(sorted((*_WITH_INTENSITY, 28)))
# Mien's intensity is 1 for a typical action and about 2.5 for an extreme one. OpenFace's ends at 5.
_INTENSITY_SCALE, _HIGHEST_INTENSITY = 2, 5

Columns = dict[str, np.ndarray]


def write(path: Path, selection: ExportSelection) -> None:
    """A row for each face and frame, and one with `success` 0 for a frame with no face."""
    write_numbers(path, _pieces(selection), header=True)


def _pieces(selection: ExportSelection) -> Iterator[Columns]:
    result, timeline = selection.result, selection.result.timeline
    points = landmarks.Landmarks(result) if landmarks.are_stored(result) else None
    stored = selection.result.column_names("faces")
    optional = [*_GAZE, *(f"{name}_{own}" for name in ACTIONS for own in ("score", "intensity"))]
    names = [*_MEASURES, *_REASONS, *(name for name in optional if name in stored)]
    presence, done = _Presence(selection), 0
    for faces in landmarks.with_empty_last(selection.columns("faces", names), names):
        is_last = not len(faces["frame"])
        stop = len(timeline.frames) if is_last else timeline.nearest(faces["time_s"][-1]) + 1
        empty = done + np.flatnonzero(~np.isin(timeline.frames[done:stop], faces["frame"]))
        done = stop
        values = _gaze(faces) | _pose(selection, faces) | (points.of(faces) if points else {})
        values |= _intensities(faces) | presence.of(faces)
        success = np.isfinite(faces["yaw_deg"])
        seen = np.mean([~faces[name].astype(bool) for name in _REASONS], axis=0)
        frames = np.append(faces["frame"], timeline.frames[empty])
        order, gaps = frames.argsort(kind="stable"), np.full(len(empty), np.nan)
        zeros = np.zeros(len(empty), int)
        yield {
            "frame": frames[order] + 1,
            "face_id": np.append(faces["number"] - 1, gaps)[order],
            "timestamp": rounded(np.append(faces["time_s"], timeline.times_s[empty]), 3)[order],
            "confidence": np.append(seen * success, zeros)[order],
            "success": np.append(success, zeros)[order],
            **{name: np.append(column, gaps)[order] for name, column in values.items()},
        }


def _actions_with(unit: int) -> list[str]:
    """Those that show the unit. OpenFace has no AU43: its AU45 is on whenever the eyes are shut."""
    units = {45, 43} if unit == 45 else {unit}
    return [name for name, action in ACTIONS.items() if units.intersection(action.aus)]


def _column(faces: Columns, name: str) -> np.ndarray:
    """Empty if the result doesn't have it."""
    return faces.get(name, np.full(len(faces["frame"]), np.nan))


def _intensities(faces: Columns) -> Columns:
    columns = {}
    for unit in _WITH_INTENSITY:
        coded = [name for name in _actions_with(unit) if f"{name}_intensity" in faces]
        # AU1's own detector says more of it than that of AU1+2 does.
        alone = [name for name in coded if len(ACTIONS[name].aus) == 1]
        own = [_column(faces, f"{name}_intensity") for name in alone or coded or [""]]
        scaled = _INTENSITY_SCALE * np.fmax.reduce(own)
        columns[f"AU{unit:02}_r"] = rounded(np.minimum(scaled, _HIGHEST_INTENSITY), 2)
    return columns


def _gaze(faces: Columns) -> Columns:
    """Unit vectors to the right, down and away from the camera. Both eyes get Mien's one gaze."""
    yaw, pitch = (np.radians(_column(faces, name)) for name in _GAZE)
    x, y, z = -np.sin(yaw) * np.cos(pitch), -np.sin(pitch), -np.cos(yaw) * np.cos(pitch)
    axes = {"x": rounded(x, 4), "y": rounded(y, 4), "z": rounded(z, 4)}
    return {
        **{f"gaze_{eye}_{axis}": own for eye in (0, 1) for axis, own in axes.items()},
        "gaze_angle_x": rounded(np.arctan2(x, -z), 3),
        "gaze_angle_y": rounded(np.arctan2(y, -z), 3),
    }


def _pose(selection: ExportSelection, faces: Columns) -> Columns:
    run = selection.result.run
    # Distance grows with the focal length that is assumed, so OpenFace's default stands in for
    # Mien's. One that the user gave is the camera's own, and stays.
    default_px = (500 * run["width"] / 640 + 500 * run["height"] / 480) / 2
    focal_px = run["settings"].get("focal_length_px") or default_px
    eyes_mm = (faces["x_mm"], faces["y_mm"], faces["z_mm"] * focal_px / faces["focal_px"])
    angles = np.radians([-faces["pitch_deg"], faces["yaw_deg"], faces["roll_deg"]])
    centre_mm = np.add(eyes_mm, _turned(CENTRE_MM, angles))
    return {
        **{f"pose_T{axis}": rounded(own, 1) for axis, own in zip("xyz", centre_mm, strict=True)},
        **{f"pose_R{axis}": rounded(own, 3) for axis, own in zip("xyz", angles, strict=True)},
    }


def _turned(point: tuple[float, float, float], angles: np.ndarray) -> np.ndarray:
    """Rx·Ry·Rz times `point`, for each column of (3, n) angles."""
    turned = np.outer(point, np.ones(angles.shape[1]))
    for axis in (2, 1, 0):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        cos, sin = np.cos(angles[axis]), np.sin(angles[axis])
        turned[u], turned[v] = cos * turned[u] - sin * turned[v], sin * turned[u] + cos * turned[v]
    return turned


class _Presence:
    """`AUnn_c` from the events, so that edits count: 1, 0, or NaN where it can't be observed."""

    def __init__(self, selection: ExportSelection) -> None:
        self._spans = {
            unit: {n: self._edges(selection, name, unit) for name, n in selection.numbers.items()}
            for unit in _WITH_PRESENCE
        }

    @staticmethod
    def _edges(selection: ExportSelection, name: str, unit: int) -> list[np.ndarray]:
        """When the unit could be observed, and when it was on."""
        coding, timeline, actions = selection.coding, selection.result.timeline, _actions_with(unit)
        seen = (interval for action in actions for interval in coding.observable(name, action))
        on = (timeline.extent(e) for action in actions for e in coding.events_of(name, action))
        return [np.array(spans.union(intervals)) for intervals in (seen, on)]

    def of(self, faces: Columns) -> Columns:
        columns = {unit: np.full(len(faces["frame"]), np.nan) for unit in self._spans}
        for number in np.unique(faces["number"]).tolist():
            rows = np.flatnonzero(faces["number"] == number)
            for unit, of_person in self._spans.items():
                for value, intervals in enumerate(of_person[number]):
                    columns[unit][rows[within(intervals, faces["time_s"][rows])]] = value
        for unit, column in columns.items():
            for name in (own for own in _actions_with(unit) if not ACTIONS[own].events):
                columns[unit] = np.fmax(column, np.floor(_column(faces, f"{name}_score") + 0.5))
        return {f"AU{unit:02}_c": column for unit, column in columns.items()}


FORMATS.add(
    Format(
        "openface",
        ".csv",
        "head pose, gaze, landmarks and action units, as OpenFace 2's CSV",
        needs=("faces",),
        write=write,
        advice=lambda selection: selection.numbering("the column face_id", 0),
    )
)

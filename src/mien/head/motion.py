"""A head's movement in the room, with the camera's own taken out."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mien.results.series import LONGEST_STEP_S, runs, smoothed

RATE_HZ = 50
POSE = ("yaw_deg", "pitch_deg", "roll_deg", "x_mm", "y_mm", "z_mm")
# Speed is that of the movement below about 2 Hz, which 10 frames a second still show.
_SPEED_SMOOTHING_S = 0.08
# No neck turns this fast. Such a step is a cut that went unnoticed, or a slip of the tracker.
_FASTEST_DEG_S = 600


class HeadPath(NamedTuple):
    """An unbroken stretch of movement, sampled at `RATE_HZ`."""

    times_s: np.ndarray
    angles_deg: np.ndarray
    """(n, 3) turns so far about the head's own axes: nodding, shaking and tilting."""
    positions_mm: np.ndarray
    """(n, 3) moves so far."""
    distance_mm: float
    """From the camera."""


def rotations(yaw_deg: np.ndarray, pitch_deg: np.ndarray, roll_deg: np.ndarray) -> np.ndarray:
    """(n, 3, 3) matrices from the head's frame to the camera's: Rx(−pitch)·Ry(yaw)·Rz(roll)."""

    def about(axis: int, angles_deg: np.ndarray) -> np.ndarray:
        first, second, angles = (axis + 1) % 3, (axis + 2) % 3, np.radians(angles_deg)
        matrices = np.tile(np.eye(3), (len(angles), 1, 1))
        matrices[:, first, first] = matrices[:, second, second] = np.cos(angles)
        matrices[:, second, first], matrices[:, first, second] = np.sin(angles), -np.sin(angles)
        return matrices

    return about(0, -pitch_deg) @ about(1, yaw_deg) @ about(2, roll_deg)


def roll_about_sight_deg(pose: Mapping[str, np.ndarray]) -> np.ndarray:
    """The roll that a camera would see if it were aimed at the head. `pose` has `POSE`'s columns.

    The pose's own roll trades off against its pitch as its yaw nears 90°, which that of someone
    at the picture's edge does while their eyes can still be seen.
    """
    yaw, pitch, roll, x, y, z = (np.asarray(pose[name], float) for name in POSE)
    aimed = rotations(*np.degrees([np.arctan2(x, np.hypot(y, z)), np.arctan2(y, z), 0 * x]))
    seen = aimed.transpose(0, 2, 1) @ rotations(yaw, pitch, roll)
    return np.degrees(np.arctan2(-seen[:, 0, 1], seen[:, 0, 0]))


def background_turns(motion: np.ndarray, points_px: np.ndarray, focal_px: np.ndarray) -> np.ndarray:
    """(n, 3) radians by which the room turned in the camera's frame, since the frame before.

    `motion` is (n, 2, 3), the background's similarity transforms, judged at (n, 2) `points_px`.
    """
    shifts_px = (motion[:, :, :2] @ points_px[:, :, None])[:, :, 0] + motion[:, :, 2] - points_px
    rolls = np.arctan2(motion[:, 1, 0], motion[:, 0, 0])
    return np.column_stack([-shifts_px[:, 1] / focal_px, shifts_px[:, 0] / focal_px, rolls])


def head_paths(
    times_s: np.ndarray, pose: Mapping[str, np.ndarray], background: np.ndarray
) -> Iterator[tuple[slice, HeadPath]]:
    """Each unbroken stretch of frames, with its path.

    `pose` has the columns of `POSE`. `background` is `background_turns`, and NaN where the frame
    can't be compared with the one before.
    """
    yaw, pitch, roll, *position = (np.asarray(pose[name], float) for name in POSE)
    turned, places_mm, room = rotations(yaw, pitch, roll), np.column_stack(position), background[1:]
    steps = turned[:-1].transpose(0, 2, 1) @ turned[1:]
    sines = (steps - steps.transpose(0, 2, 1))[:, [2, 0, 1], [1, 2, 0]] / 2
    turns_deg = np.degrees(np.arcsin(sines.clip(-1, 1)) - (room[:, None] @ turned[1:])[:, 0])
    across = room * (1, 1, 0)  # the roll is about the head itself
    moves_mm = np.diff(places_mm, axis=0) - np.cross(across, places_mm[1:])
    steps_s = np.diff(times_s)
    is_plausible = np.linalg.norm(turns_deg, axis=1) < _FASTEST_DEG_S * steps_s
    for start, stop in runs(is_plausible & (steps_s <= LONGEST_STEP_S)):
        own_s = times_s[start : stop + 1]
        grid_s = np.arange(np.ceil(own_s[0] * RATE_HZ), own_s[-1] * RATE_HZ) / RATE_HZ
        if len(grid_s) > 2:
            totals = np.cumsum(np.hstack([turns_deg[start:stop], moves_mm[start:stop]]), axis=0)
            path = np.column_stack([np.interp(grid_s, own_s, [0, *own]) for own in totals.T])
            distance_mm = float(np.median(places_mm[start : stop + 1, 2]))
            yield slice(start, stop + 1), HeadPath(grid_s, path[:, :3], path[:, 3:], distance_mm)


def velocity_deg_s(path: HeadPath, smoothing_s: float) -> np.ndarray:
    return smoothed(np.gradient(path.angles_deg, axis=0) * RATE_HZ, smoothing_s * RATE_HZ)


def speed_deg_s(path: HeadPath) -> np.ndarray:
    return np.linalg.norm(velocity_deg_s(path, _SPEED_SMOOTHING_S), axis=1)

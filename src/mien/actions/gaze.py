"""Where the eyes look, from irises, lids, the eyes' picture and the head's pose."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from mien.actions.detectors.classifier import FeatureSelection, views_of
from mien.actions.filters import sigmoid, unbroken, window_mean
from mien.results.series import runs

GAZE_FILE = Path(__file__).with_name("gaze_model.npz")
EYES = FeatureSelection("eyes", grey=1.4, landmarks=2.0, mesh=1.6)
LONGEST_CARRIED_S = 0.6
_SMOOTHING_S = 0.045  # each side
_TURN_DEG, _CROSS_WEIGHT, _CURVE_WEIGHT = 14.0, 0.28, 0.2  # put the head's terms on the eyes' scale


@dataclass(frozen=True)
class Gaze:
    """Weights that give degrees from `gaze_inputs`. `training/action_gaze.py` fits them.

    A look is at the camera within an ellipse with the half-axes `reach_deg`.
    """

    yaw: np.ndarray
    pitch: np.ndarray
    reach_deg: np.ndarray
    odds_slope: np.ndarray

    def from_sight_deg(self, records: np.ndarray) -> np.ndarray:
        """(frames, 2) yaw and pitch from the line to the camera, along the picture's axes.

        NaN where both eyes are hidden.
        """
        across, up = gaze_inputs(records)
        yaw, pitch = unrolled(across @ self.yaw, up @ self.pitch, records["roll_deg"])
        seen = (records["eyes_reason"] == 0).any(1)
        return np.where(seen[:, None], np.column_stack([yaw, pitch]), np.nan)

    def at_camera(self, from_sight_deg: np.ndarray) -> np.ndarray:
        """The probability of a look into the camera."""
        return sigmoid(self.odds_slope * (1 - np.hypot(*(from_sight_deg / self.reach_deg).T)))


@cache
def shipped_gaze() -> Gaze:
    with np.load(GAZE_FILE) as file:
        return Gaze(file["yaw"], file["pitch"], file["reach_deg"], file["odds_slope"])


def gaze_inputs(records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those for yaw, which a mirror negates, and those for pitch, which it leaves alone."""
    halves, (yaw, pitch) = EYES.halves(records), views_of(records).T[:, :, None] / _TURN_DEG
    odd, even = (halves[:, 1] - halves[:, 0]) / 2, (halves[:, 1] + halves[:, 0]) / 2
    cross, curve = _CROSS_WEIGHT * yaw, _CURVE_WEIGHT
    return (
        np.hstack([odd, cross * even, yaw, curve * yaw * abs(yaw), curve * yaw * pitch]),
        np.hstack([even, cross * odd, pitch, curve * pitch * abs(pitch), abs(yaw), 3 + 0 * yaw]),
    )


def unrolled(
    yaw: np.ndarray, pitch: np.ndarray, roll_deg: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the axes of a head that is rolled clockwise to those of the picture."""
    cos, sin = (wave(np.radians(roll_deg, dtype=np.float32)) for wave in (np.cos, np.sin))
    return yaw * cos - pitch * sin, pitch * cos + yaw * sin


def steady_gaze(trace: np.ndarray, lids_down: np.ndarray) -> np.ndarray:
    """With less of each frame's noise. Falling lids would pass for a look down, so gaze is carried
    across a blink from the frames on both sides, and is NaN in a longer closure."""
    times_s, gaze_deg = trace["time_s"], trace["gaze_deg"]
    steady = np.full_like(gaze_deg, np.nan)
    for rows in unbroken(times_s, ~np.isnan(gaze_deg[:, 0]), trace["track"]):
        own_s, is_open = times_s[rows], ~lids_down[rows]
        if not is_open.any():
            continue
        carried = np.column_stack(
            [np.interp(own_s, own_s[is_open], a[is_open]) for a in gaze_deg[rows].T]
        )
        steady[rows] = window_mean(own_s, carried, _SMOOTHING_S, _SMOOTHING_S)
        for start, stop in runs(~is_open):
            if own_s[stop - 1] - own_s[start] > LONGEST_CARRIED_S:
                steady[rows[start:stop]] = np.nan
    return steady


def in_camera_frame(from_sight_deg: np.ndarray, heads_mm: np.ndarray) -> np.ndarray:
    """Gaze with the zero of the head's angles, for heads at (frames, 3) places."""
    x, y, z = heads_mm.T
    return from_sight_deg + np.degrees([np.arctan2(x, np.hypot(y, z)), np.arctan2(y, z)]).T

"""Nods and shakes: strokes to and fro about one axis of the head, with no rest between them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mien.head import NOD, SHAKE
from mien.head.motion import RATE_HZ, HeadPath, velocity_deg_s
from mien.results import Event
from mien.results.series import runs, smoothed
from mien.results.timeline import nearest

# Fewer frames a second than this can't show a quick nod.
_LOWEST_FPS = 9.5
# For each gesture: the head's axis, and the fewest strokes. Sideways and back is a glance.
_GESTURES = {NOD: (0, 2), SHAKE: (1, 3)}
_SMOOTHING_S = 0.02
# Movement slower than this is posture, on which a gesture rides.
_DRIFT_S, _DRIFT_DEG_S = 0.4, 20.0
# A stroke is faster than this, is at least this large, and is over in this time.
_SLOWEST_DEG_S, _SMALLEST_DEG, _LONGEST_S = 4.0, 1.8, 0.65
# A stroke begins and ends at this share of its peak speed.
_EDGE_SHARE = 0.2
# A longer rest between two strokes makes them a look and its return.
_LONGEST_REST_S = 0.16
# Neighbouring strokes of one gesture differ in size by less than this factor.
_MOST_UNEVEN = 3.5
# A gesture comes back: it ends within this share of its whole travel from where it began.
_MOST_NET_SHARE = 0.3
# The gesture's axis carries at least this many times the movement about the other two.
_LEAST_DOMINANCE = 1.0
# Talkers bob all the time. A gesture's strokes add up to this, and a single cycle's to the second.
_LEAST_TRAVEL_DEG, _LEAST_SINGLE_TRAVEL_DEG = 8.0, 10.0
# A head that swings about a point further off than this leans, or the camera does. The neck's
# pivot is about 120 mm behind the eyes. Distance is measured only to the second share of itself.
_FURTHEST_PIVOT_MM, _DISTANCE_NOISE = 300.0, 0.02
# A first or last stroke under this share of the typical one counts as half a stroke.
_HALF_STROKE_SHARE = 0.7


class Gesture(NamedTuple):
    action: str
    onset_s: float
    apex_s: float
    offset_s: float
    cycles: float
    amplitude_deg: float
    """From one extreme to the other, in a typical stroke."""


class _Stroke(NamedTuple):
    start: int
    stop: int
    size_deg: float
    """Signed."""


def is_too_slow(times_s: np.ndarray) -> bool:
    return bool(np.median(np.diff(times_s)) > 1 / _LOWEST_FPS)


def gesture_events(person: str, times_s: np.ndarray, path: HeadPath) -> Iterator[Event]:
    """The path's gestures, at the nearest of the frames' `times_s`."""
    for action, *own_s, cycles, amplitude_deg in find_gestures(path):
        onset_s, apex_s, offset_s = (float(times_s[nearest(times_s, each)]) for each in own_s)
        yield Event(
            person, action, onset_s, apex_s, offset_s, cycles=cycles, amplitude_deg=amplitude_deg
        )


def find_gestures(path: HeadPath) -> list[Gesture]:
    velocity = velocity_deg_s(path, _SMOOTHING_S)
    # Capped, since a quick turn to look would otherwise leave a rebound on either side.
    drift = smoothed(velocity.clip(-_DRIFT_DEG_S, _DRIFT_DEG_S), _DRIFT_S * RATE_HZ)
    velocity -= drift
    found = []
    for action, (axis, fewest) in _GESTURES.items():
        for chain in _chains(_strokes(velocity, axis)):
            sizes_deg = np.abs([stroke.size_deg for stroke in chain])
            least_deg = _LEAST_TRAVEL_DEG if len(chain) > 2 else _LEAST_SINGLE_TRAVEL_DEG
            if len(chain) < fewest or sizes_deg.sum() < least_deg:
                continue
            net_deg = abs(sum(stroke.size_deg for stroke in chain))
            if net_deg > _MOST_NET_SHARE * sizes_deg.sum():
                continue
            own = velocity[chain[0].start : chain[-1].stop] ** 2
            others = own.sum() - own[:, axis].sum()
            if own[:, axis].sum() >= _LEAST_DOMINANCE**2 * others and not _leans(path, chain):
                found.append(_gesture(action, path, axis, chain))
    return sorted(found, key=lambda gesture: gesture.onset_s)


def _strokes(velocity: np.ndarray, axis: int) -> list[_Stroke]:
    strokes, own = [], velocity[:, axis]
    for sign in (1, -1):
        for start, stop in runs(sign * own > _SLOWEST_DEG_S):
            speeds = sign * own[start:stop]
            if speeds.sum() >= _SMALLEST_DEG * RATE_HZ:
                first, last = start + np.flatnonzero(speeds > _EDGE_SHARE * speeds.max())[[0, -1]]
                if last + 1 - first <= _LONGEST_S * RATE_HZ:
                    strokes.append(_Stroke(first, last + 1, sign * speeds.sum() / RATE_HZ))
    return sorted(strokes)


def _chains(strokes: list[_Stroke]) -> Iterator[list[_Stroke]]:
    chain: list[_Stroke] = []
    for stroke in strokes:
        if chain:
            is_prompt = stroke.start - chain[-1].stop <= _LONGEST_REST_S * RATE_HZ
            is_reply = 1 / _MOST_UNEVEN < -stroke.size_deg / chain[-1].size_deg < _MOST_UNEVEN
            if not (is_prompt and is_reply):
                yield chain
                chain = []
        chain.append(stroke)
    if chain:
        yield chain


def _leans(path: HeadPath, chain: list[_Stroke]) -> bool:
    """Whether the head travels with each stroke further than a turn of the neck would take it."""
    last = len(path.times_s) - 1
    moves_mm = [
        np.sign(size_deg) * (path.positions_mm[min(stop, last)] - path.positions_mm[start])
        for start, stop, size_deg in chain
    ]
    right, down, away = np.abs(np.mean(moves_mm, axis=0))
    travel_mm = np.linalg.norm([right, down, max(away - _DISTANCE_NOISE * path.distance_mm, 0)])
    turn = np.radians(np.mean([abs(stroke.size_deg) for stroke in chain]))
    return bool(travel_mm > _FURTHEST_PIVOT_MM * turn)


def _gesture(action: str, path: HeadPath, axis: int, chain: list[_Stroke]) -> Gesture:
    angles_deg = path.angles_deg[:, axis]
    reach = round(_LONGEST_REST_S * RATE_HZ / 2)
    sizes_deg = [np.ptp(angles_deg[max(s.start - reach, 0) : s.stop + reach]) for s in chain]
    # A swing to both sides of rest begins and ends with half a stroke.
    typical_deg = float(np.median(sizes_deg[1:-1] or sizes_deg))
    strokes = sum(
        0.5 if size_deg < _HALF_STROKE_SHARE * typical_deg else 1
        for size_deg in sizes_deg[:: len(chain) - 1]
    )
    apex = max(chain[:-1], key=lambda stroke: abs(stroke.size_deg)).stop
    onset_s, apex_s, offset_s = path.times_s[[chain[0].start, apex, chain[-1].stop - 1]].tolist()
    cycles = max(round(len(chain) - 2 + strokes), 2) / 2
    return Gesture(action, onset_s, apex_s, offset_s, cycles, typical_deg)

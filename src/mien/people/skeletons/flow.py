"""Move joints from one frame to the next by optic flow. Lengths are in working pixels."""

import cv2
import numpy as np

from mien.kernels import kernel

_PATCH, _LEVELS = (13, 13), 2
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
# A patch that differs by this many grey levels from the one it was matched to shows something else.
_MOST_ERROR = 25.0
_MOST_SAMPLES = 1500
_HEAD_REACHES = 2.5  # a head extends this many times as far from the nose as a joint's reach


def follow_points(
    before: np.ndarray, after: np.ndarray, points: np.ndarray, guesses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The steps of (n, 2) points between two grey pictures, and which of them are sure.

    The search starts from the `guesses`, which also stand in for the steps that are not sure.
    """
    starts = points.astype(np.float32)
    ends, found, errors = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        starts,
        (points + guesses).astype(np.float32),
        winSize=_PATCH,
        maxLevel=_LEVELS,
        criteria=_CRITERIA,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    sure = (found[:, 0] > 0) & (errors[:, 0] < _MOST_ERROR)
    return np.where(sure[:, None], ends - starts, guesses), sure


@kernel
def stirring(
    moved: np.ndarray, area: tuple[int, int, int, int], joints: np.ndarray, reach: float
) -> tuple[np.ndarray, float, float]:
    """Which joints have a `MOVED` pixel within `reach`, and how many such pixels `area` holds.

    The second count leaves out those around the head, which is the first joint.
    """
    left, top, right, bottom = area
    near, step = np.zeros(len(joints), np.bool_), 1 + len(moved) // _MOST_SAMPLES
    every = below_head = 0.0
    for n in range(0, len(moved), step):
        x, y = moved[n].x, moved[n].y
        if left <= x < right and top <= y < bottom:
            for joint in range(len(joints)):
                near[joint] |= max(abs(x - joints[joint, 0]), abs(y - joints[joint, 1])) < reach
            every += step
            from_head = max(abs(x - joints[0, 0]), abs(y - joints[0, 1]))
            below_head += step * (from_head > _HEAD_REACHES * reach)
    return near, every, below_head

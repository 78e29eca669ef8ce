"""How the head moved between two frames, by optic flow on its own surface.

Each place on the rigid part of the face gives one brightness-constancy equation, and all are solved
together for one step of the head, as in Brand's model-based flow, which the paper planned to add.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from mien.face import motion
from mien.face.motion import AXES
from mien.face.patch import Patch, Placement, level_at, place
from mien.face.pose import Camera, Pose
from mien.face.rigid import Quaternion, Vector
from mien.face.surface import Surface
from mien.kernels import kernel

_SPACING_MM = 3.5
_ITERATIONS = 3
_LEAST_NOISE_LEVELS = 0.3


class Flow(NamedTuple):
    """A step of the head, and the (6, 6) inverse of its covariance."""

    step: np.ndarray
    information: np.ndarray


@functools.cache
def _rigid_skin() -> Surface:
    """Nose, cheekbones, eye corners and upper forehead: what lids, brows and lips don't move."""
    x, y = np.meshgrid(np.arange(-16, 17) * _SPACING_MM, np.arange(-17, 12) * _SPACING_MM)
    eyes = (abs(abs(x) - 31) < 13) & (y < 9)
    brows = (y > -42) & (y < -7)
    cheeks = y > 42 - 0.45 * abs(x)
    kept = ~(brows | (eyes & (y >= -7)) | cheeks)
    return Surface(x[kept], y[kept])


def head_flow(
    before: Patch, pose: Pose, after: Patch, guess: Pose, anchors_mm: np.ndarray, camera: Camera
) -> Flow:
    """The step from `pose`, which the head had in `before`, to `after`. It must be near `guess`."""
    points_mm = _rigid_skin().on(anchors_mm)
    levels, rows = _equations(before.planes[0], before.from_rays(camera), *pose, points_mm)
    q, t, system = _align(after.planes[0], after.from_rays(camera), *guess, points_mm, levels, rows)
    step = np.empty(AXES)
    motion.step_between(*pose, q, t, step)
    return Flow(step, system[:AXES])


@kernel
def _equations(
    luma: np.ndarray, from_rays: Placement, q: Quaternion, t: Vector, points_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each place's brightness, and how a step of the head would change what is seen there."""
    cos, sin, _, _ = from_rays
    levels, rows = np.zeros(len(points_mm)), np.zeros((len(points_mm), AXES))
    for n in range(len(points_mm)):
        seen = motion.seen_at(q, t, points_mm, n)
        x, y = place(from_rays, seen)
        levels[n] = level_at(luma, x, y)
        across = level_at(luma, x + 0.5, y) - level_at(luma, x - 0.5, y)
        down = level_at(luma, x, y + 0.5) - level_at(luma, x, y - 0.5)
        by_x = across * cos - down * sin
        by_y = across * sin + down * cos
        motion.slopes(t, seen, by_x, by_y, rows[n])
    return levels, rows


@kernel
def _align(
    luma: np.ndarray,
    from_rays: Placement,
    q: Quaternion,
    t: Vector,
    points_mm: np.ndarray,
    levels: np.ndarray,
    rows: np.ndarray,
) -> tuple[Quaternion, Vector, np.ndarray]:
    count = len(levels)
    residuals = np.zeros(count)
    for _ in range(_ITERATIONS):
        flicker = noise = 0.0
        for n in range(count):
            x, y = place(from_rays, motion.seen_at(q, t, points_mm, n))
            residuals[n] = levels[n] - level_at(luma, x, y)
            flicker += residuals[n] / count
        for n in range(count):
            noise += math.fabs(residuals[n] - flicker) / count
        variance = max(noise, _LEAST_NOISE_LEVELS) ** 2
        # Cauchy weights: a place that changed by itself says little about the head.
        system = np.zeros((AXES + 1, AXES))
        for n in range(count):
            residual = residuals[n] - flicker
            motion.add_equation(system, rows[n], residual, 1 / (variance + residual**2 / 4))
        q, t = motion.stepped(q, t, motion.solution(system))
    return q, t, system

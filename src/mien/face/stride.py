"""One face from one frame to the next.

Eyes, brows and lips are measured in every frame. The rest of a head is nearly rigid, and while it
moves calmly optic flow follows it as well as the mesh does. So the whole mesh runs only a few times
a second, and whenever the flow can't account for the picture.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from mien.face import motion, rigid
from mien.face.canonical import canonical_face
from mien.face.flow import Flow, head_flow, skin_of
from mien.face.geometry import lifted
from mien.face.landmarks import LOWER_LIP, RIGHT_IRIS
from mien.face.look import Look, look_at
from mien.face.mesh import own_mesh
from mien.face.patch import Patch
from mien.face.pose import Camera, Pose, pose_from_mesh
from mien.face.rigid import Quaternion, Vector
from mien.kernels import brief_kernel
from mien.video import Frame

FIRST_WHOLE_LOOKS = 4
# Past these the flow strays from the mesh.
_MOST_MISFIT, _MOST_TURN_DEG, _LEAST_LOGIT = 0.12, 4.0, 12.0
# A patch that changes more than this may have something new in it, such as a hand.
_MOST_CHANGE = 0.1
# In speech the chin moves half as far as the lower lip, and the jaw less toward its hinge.
_CHIN_SHARE, _JAW_REACH_MM = 0.45, 45.0


class _Whole(NamedTuple):
    """The last look by the whole mesh, and the rigid head that it suggests."""

    number: int
    time_s: float
    look: Look
    camera: Camera
    pose: Pose
    anchors_mm: np.ndarray
    skin_mm: np.ndarray


class Stride(NamedTuple):
    """`flow` is the head's step since the frame before, and `change` that of its patch."""

    look: Look
    flow: Flow | None
    change: float
    pose: Pose
    whole: _Whole

    @property
    def is_smooth(self) -> bool:
        """Whether the flow accounts for the rigid part of the face."""
        return self.flow is not None and self.flow.misfit < _MOST_MISFIT


def first_stride(look: Look, frame: Frame, camera: Camera) -> Stride:
    whole = _whole(1, frame.time_s, look, camera)
    return Stride(look, None, 0.0, whole.pose, whole)


def next_stride(last: Stride, frame: Frame, whole_mesh_s: float) -> Stride | None:
    """None if the face is gone."""
    whole = last.whole
    may_carry = (
        whole.number >= FIRST_WHOLE_LOOKS
        and frame.time_s - whole.time_s < whole_mesh_s
        and whole.look.sighting.logit > _LEAST_LOGIT
        and last.is_smooth
    )
    carried = _by_flow(last, last.flow.step, frame) if may_carry and last.flow else None
    return carried or _by_mesh(last, frame)


def _by_mesh(last: Stride, frame: Frame) -> Stride | None:
    look = look_at(own_mesh(), frame, last.look.sighting.next_window)
    if not look:
        return None
    camera, anchors_mm, before = last.whole.camera, last.whole.anchors_mm, last.look.patch
    rough = pose_from_mesh(anchors_mm, look.anchors, camera)
    guess = motion.fit_to_rays(rough, anchors_mm, camera.rays(look.anchors)).pose
    flow = head_flow(before, last.pose, look.patch, guess, last.whole.skin_mm, camera)
    whole = _whole(last.whole.number + 1, frame.time_s, look, camera)
    return Stride(look, flow, before.change_to(look.patch), whole.pose, whole)


def _whole(number: int, time_s: float, look: Look, camera: Camera) -> _Whole:
    anchors_mm, pose = lifted(look.anchors, camera)
    return _Whole(number, time_s, look, camera, pose, anchors_mm, skin_of(anchors_mm))


def _by_flow(last: Stride, step: np.ndarray, frame: Frame) -> Stride | None:
    """None if this frame needs the whole mesh. `step` is the head's last."""
    mesh, whole, window = own_mesh(), last.whole, last.look.sighting.next_window
    mesh.crop(frame, window)
    before, patch, seen = last.look.patch, Patch.from_crop(mesh.crop, window), whole.look.sighting
    guess = Pose(*motion.stepped(*last.pose, step))
    flow = head_flow(before, last.pose, patch, guess, whole.skin_mm, whole.camera)
    change = before.change_to(patch)
    q, t, anchors, coarse = _carried(
        *last.pose, flow.step, *whole.camera, whole.anchors_mm, whole.look.anchors, seen.coarse
    )
    turn_deg = math.degrees(math.hypot(*rigid.turn_between(whole.pose.quaternion, q)))
    calm = flow.misfit < _MOST_MISFIT and change < _MOST_CHANGE and turn_deg < _MOST_TURN_DEG
    sighting = mesh.parts(window, coarse, seen) if calm else None
    if not sighting:
        return None
    _move_jaw(sighting.points, coarse, seen.points, seen.coarse, _jaw_shares())
    return Stride(Look(sighting, patch, anchors), flow, change, Pose(q, t), whole)


@brief_kernel
def _carried(
    q: Quaternion,
    t: Vector,
    step: np.ndarray,
    focal_px: float,
    x_px: float,
    y_px: float,
    anchors_mm: np.ndarray,
    anchors: np.ndarray,
    points: np.ndarray,
) -> tuple[Quaternion, Vector, np.ndarray, np.ndarray]:
    """The pose after `step`, and where the mesh's `anchors` and other `points` then are."""
    q, t = motion.stepped(q, t, step)
    distance, count = math.sqrt(t[0] ** 2 + t[1] ** 2 + t[2] ** 2), len(anchors)
    moved, depth_lost = np.zeros((count, 3)), 0.0
    for n in range(count):
        x, y, z = motion.seen_at(q, t, anchors_mm, n)
        moved[n, 0], moved[n, 1] = x_px + focal_px * x, y_px + focal_px * y
        # The mesh's depths run along the line of sight, from no fixed origin.
        moved[n, 2] = z * (x * t[0] + y * t[1] + t[2]) / distance * focal_px / t[2]
        depth_lost += (anchors[n, 2] - moved[n, 2]) / count
    for n in range(count):
        moved[n, 2] += depth_lost
    scale, turn, shift = rigid.similarity(anchors, moved)
    return q, t, moved, rigid.moved(points, scale, turn, shift)


@functools.cache
def _jaw_shares() -> np.ndarray:
    """How far each coarse point goes with the lower lip. The lip's own are measured."""
    x, y, _ = canonical_face().points_mm[:RIGHT_IRIS].T
    below_lip = y > y[LOWER_LIP] + 1 - 0.35 * np.maximum(abs(x) - 25, 0)
    return _CHIN_SHARE * np.exp(-((x / _JAW_REACH_MM) ** 2)) * below_lip


@brief_kernel
def _move_jaw(
    points: np.ndarray,
    coarse: np.ndarray,
    points_then: np.ndarray,
    coarse_then: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Follow what the lower lip has done since then, over and above the head's movement."""
    for axis in range(2):
        drop = points[LOWER_LIP, axis] - coarse[LOWER_LIP, axis]
        drop -= points_then[LOWER_LIP, axis] - coarse_then[LOWER_LIP, axis]
        for n in range(len(shares)):
            points[n, axis] += shares[n] * drop

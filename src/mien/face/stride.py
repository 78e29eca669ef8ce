"""One face from one frame to the next.

Eyes, brows and lips are measured in every frame. The rest of a head is nearly rigid, and while it
moves calmly optic flow follows it as well as the mesh does. So the whole mesh runs only a few times
a second, and whenever the flow can't account for the picture.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mien.face import motion, rigid
from mien.face.crops import Window
from mien.face.flow import Flow, head_flow, skin_of
from mien.face.geometry import lifted
from mien.face.glance import Glance, glance_at, inner_crop, sightings
from mien.face.look import Carried, Look, look_at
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


class Stride(NamedTuple):
    """`flow` is the head's step since the frame before, and `change` that of its patch."""

    look: Look
    flow: Flow | None = None
    change: float = 0.0

    @property
    def is_smooth(self) -> bool:
        """Whether the flow accounts for the rigid part of the face."""
        return _is_smooth(self.flow)


class _Whole(NamedTuple):
    """The last look by the whole mesh, and the rigid head that it suggests."""

    number: int
    time_s: float
    look: Look
    camera: Camera
    pose: Pose
    anchors_mm: np.ndarray
    skin_mm: np.ndarray


class Trace(NamedTuple):
    """As much of a stride as the next one depends on. With no `glance`, it is `whole`'s frame."""

    whole: _Whole
    pose: Pose
    patch: Patch
    anchors: np.ndarray
    flow: Flow | None = None
    change: float = 0.0
    glance: Glance | None = None

    @property
    def next_window(self) -> Window:
        return (self.glance or self.whole.look.sighting).next_window


def first_trace(look: Look, frame: Frame, camera: Camera, number: int = 1) -> Trace:
    anchors_mm, pose = lifted(look.anchors, camera)
    whole = _Whole(number, frame.time_s, look, camera, pose, anchors_mm, skin_of(anchors_mm))
    return Trace(whole, pose, look.patch, look.anchors)


def next_trace(last: Trace, frame: Frame, whole_mesh_s: float) -> Trace | None:
    """None if the face is gone."""
    whole = last.whole
    may_carry = (
        whole.number >= FIRST_WHOLE_LOOKS
        and frame.time_s - whole.time_s < whole_mesh_s
        and whole.look.sighting.logit > _LEAST_LOGIT
        and _is_smooth(last.flow)
    )
    carried = _by_flow(last, last.flow.step, frame) if may_carry and last.flow else None
    return carried or _by_mesh(last, frame)


def strides_of(traces: Sequence[Trace]) -> list[Stride]:
    seen, strides = iter(sightings([trace.glance for trace in traces if trace.glance])), []
    for whole, _, patch, anchors, flow, change, glance in traces:
        carried = Carried(anchors, whole.look.reading)
        look = Look(next(seen), patch, carried) if glance else whole.look
        strides.append(Stride(look, flow, change))
    return strides


def _is_smooth(flow: Flow | None) -> bool:
    return flow is not None and flow.misfit < _MOST_MISFIT


def _by_mesh(last: Trace, frame: Frame) -> Trace | None:
    look = look_at(own_mesh(), frame, last.next_window)
    if not look:
        return None
    camera, anchors_mm = last.whole.camera, last.whole.anchors_mm
    rough = pose_from_mesh(anchors_mm, look.anchors, camera)
    guess = motion.fit_to_rays(rough, anchors_mm, camera.rays(look.anchors)).pose
    flow = head_flow(last.patch, last.pose, look.patch, guess, last.whole.skin_mm, camera)
    trace = first_trace(look, frame, camera, last.whole.number + 1)
    return trace._replace(flow=flow, change=last.patch.change_to(look.patch))


def _by_flow(last: Trace, step: np.ndarray, frame: Frame) -> Trace | None:
    """None if this frame needs the whole mesh. `step` is the head's last."""
    whole, window = last.whole, last.next_window
    crop, seen = inner_crop(frame, window), whole.look.sighting
    patch, guess = Patch.of(crop), Pose(*motion.stepped(*last.pose, step))
    flow = head_flow(last.patch, last.pose, patch, guess, whole.skin_mm, whole.camera)
    change = last.patch.change_to(patch)
    q, t, anchors, coarse = _carried(
        *last.pose, flow.step, *whole.camera, whole.anchors_mm, whole.look.anchors, seen.coarse
    )
    turn_deg = math.degrees(math.hypot(*rigid.turn_between(whole.pose.quaternion, q)))
    calm = _is_smooth(flow) and change < _MOST_CHANGE and turn_deg < _MOST_TURN_DEG
    glance = glance_at(crop, window, coarse, seen) if calm else None
    return Trace(whole, Pose(q, t), patch, anchors, flow, change, glance) if glance else None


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

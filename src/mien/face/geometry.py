"""Section 2: each person's own shape, and the camera's focal length."""

import functools
import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from mien.face import rigid
from mien.face.canonical import canonical_face
from mien.face.landmarks import ANCHORS
from mien.face.pose import Camera, Pose, pose_from_mesh

VIEW_COUNT = 30
_VIEW_BIN_DEG = 6.0
_VIEW_INTERVAL_S = 0.15
_LONGEST_REFIT_S = 30.0
_GLIDE_S = 0.8

_ITERATIONS, _FOCAL_ITERATIONS = 2, 10
_SHAPE_SPREAD_MM, _FREE_SHAPE_MM = 2.0, 20.0
# How far the log of the true focal length may lie from the default's, and how well the views
# must pin it down before the default is given up.
_FOCAL_SPREAD, _FOCAL_KNOWN = 0.7, 0.04


class Geometry(NamedTuple):
    """A person's anchors in the head's frame, and the camera that they were seen through."""

    anchors_mm: np.ndarray
    camera: Camera


@functools.cache
def canonical_anchors() -> np.ndarray:
    return canonical_face().points_mm[ANCHORS]


def interpolation_weights(points_mm: np.ndarray) -> np.ndarray:
    """(n, anchors) weights that spread the anchors' displacements to points of the canonical face.

    This is equation 1 with φ(r) = r, and the affine term that its two constraints stand for.
    """
    anchors = canonical_anchors()

    def basis(points: np.ndarray) -> np.ndarray:
        distances = np.linalg.norm(points[:, None] - anchors, axis=2)
        return np.column_stack([distances, np.ones(len(points)), points])

    conditions = basis(anchors)
    constraints = np.column_stack([conditions[:, -4:].T, np.zeros((4, 4))])
    return basis(points_mm) @ np.linalg.inv(np.vstack([conditions, constraints]))[:, :-4]


@functools.cache
def _mesh_weights() -> np.ndarray:
    return interpolation_weights(canonical_face().points_mm)


def deformed_mesh(anchors_mm: np.ndarray) -> np.ndarray:
    """The (478, 3) canonical face, bent to pass through a person's anchors."""
    return canonical_face().points_mm + _mesh_weights() @ (anchors_mm - canonical_anchors())


def lifted(view: np.ndarray, camera: Camera) -> tuple[np.ndarray, Pose]:
    """The anchors and pose that one view of the mesh's (anchors, 3) points suggests by itself."""
    pose = pose_from_mesh(canonical_anchors(), view, camera)
    scale, _, origin = rigid.similarity(canonical_anchors(), view)
    rays = camera.rays(view)
    distances = math.hypot(*pose.translation_mm) + (view[:, 2] - origin[2]) / scale
    # The mesh's depths run along the line of sight, not along the camera's axis.
    sight = np.array(pose.translation_mm) / math.hypot(*pose.translation_mm)
    points = rays * (distances / (rays @ sight))[:, None]
    return (points - pose.translation_mm) @ rigid.rotation_matrix(pose.quaternion), pose


def fit_geometry(
    views: np.ndarray, camera: Camera, *, fit_focal: bool, noise_mm: float = 2.0
) -> Geometry:
    """Bundle adjustment of anchors, poses and focal length, over (views, anchors, 3) points.

    `camera` stays as it is unless the views settle the focal length. `noise_mm` is the error of a
    landmark; it is above the mesh's own, whose errors repeat from one view to the next.
    """
    if fit_focal and _focal_spread(views, camera, noise_mm) < _FOCAL_KNOWN:
        camera = _adjust(views, camera, noise_mm, _FREE_SHAPE_MM, free_focal=True).camera
    return _adjust(views, camera, noise_mm, _SHAPE_SPREAD_MM, free_focal=False)


def _focal_spread(views: np.ndarray, camera: Camera, noise_mm: float) -> float:
    """The spread of log focal length, were the shape unknown.

    In one view a deeper face and a shorter lens look alike. Only turning tells them apart.
    """
    anchors, poses = _first_guess(views, camera)
    by_shared = _linearise(views, anchors, poses, camera).by_shared / noise_mm
    normal = by_shared.T @ by_shared + np.diag(_prior(anchors, _FREE_SHAPE_MM))
    return math.sqrt(np.linalg.inv(normal)[-1, -1])


def _first_guess(views: np.ndarray, camera: Camera) -> tuple[np.ndarray, tuple[Pose, ...]]:
    shapes, poses = zip(*(lifted(view, camera) for view in views), strict=True)
    return np.mean(shapes, axis=0), poses


def _prior(anchors: np.ndarray, spread_mm: float) -> np.ndarray:
    return np.append(np.full(anchors.size, spread_mm**-2), _FOCAL_SPREAD**-2)


def _adjust(
    views: np.ndarray, default: Camera, noise_mm: float, spread_mm: float, *, free_focal: bool
) -> Geometry:
    """Gauss-Newton, with the anchors expected within `spread_mm` of where the mesh puts them."""
    expected, poses = _first_guess(views, default)
    anchors, camera, prior = expected, default, _prior(expected, spread_mm) * noise_mm**2
    free = anchors.size + free_focal
    for _ in range(_FOCAL_ITERATIONS if free_focal else _ITERATIONS):
        system = _linearise(views, anchors, poses, camera)
        drift = np.append(anchors - expected, math.log(camera.focal_px / default.focal_px))
        normal = system.by_shared.T @ system.by_shared + np.diag(prior)
        gradient = system.by_shared.T @ system.residuals - prior * drift
        step = np.zeros(len(prior))
        step[:free] = np.linalg.solve(normal[:free, :free], gradient[:free])
        zoom = math.exp(min(max(step[-1], -0.5), 0.5))
        anchors = anchors + step[:-1].reshape(-1, 3)
        camera = camera._replace(focal_px=camera.focal_px * zoom)
        pose_steps = (system.pose_steps @ np.append(-step, 1)).tolist()
        poses = tuple(
            Pose(rigid.turned(q, *turn), (x + right, y + down, (z + away) * zoom))
            for (q, (x, y, z)), (*turn, right, down, away) in zip(poses, pose_steps, strict=True)
        )
    return Geometry(anchors, camera)


class _System(NamedTuple):
    """Residuals in mm at the head, and their derivatives, with each view's pose eliminated.

    What is shared is the anchors, then a dolly zoom: log focal length, with the head backing off to
    match. `pose_steps` gives each view's best step for each shared column and for the residuals.
    """

    residuals: np.ndarray
    by_shared: np.ndarray
    pose_steps: np.ndarray


def _linearise(
    views: np.ndarray, anchors: np.ndarray, poses: tuple[Pose, ...], camera: Camera
) -> _System:
    count, size = len(views), len(anchors)
    rotations = np.array([rigid.rotation_matrix(pose.quaternion) for pose in poses])
    translations = np.array([pose.translation_mm for pose in poses])[:, None]
    turned = anchors @ rotations.transpose(0, 2, 1)
    points, depths = turned + translations, translations[..., 2:]
    rays = points[..., :2] / points[..., 2:]
    by_point = np.zeros((count, size, 2, 3))
    by_point[..., 0, 0] = by_point[..., 1, 1] = 1
    by_point[..., 2] = -rays
    by_point *= (depths / points[..., 2:])[..., None]
    by_pose = np.concatenate([np.cross(turned[:, :, None], by_point), by_point], axis=3)
    by_anchor = np.zeros((count, size, 2, size, 3))
    by_anchor[:, range(size), :, range(size)] = (by_point @ rotations[:, None]).swapaxes(0, 1)
    by_zoom = depths * (rays + by_point[..., 2])
    residuals = (views[..., :2] - camera.project(points)) * depths / camera.focal_px
    columns = by_anchor.reshape(count, size, 2, -1), by_zoom[..., None], residuals[..., None]
    shared = np.concatenate(columns, axis=3).reshape(count, 2 * size, -1)
    by_pose = by_pose.reshape(count, 2 * size, 6)
    across = by_pose.transpose(0, 2, 1)
    pose_steps = np.linalg.inv(across @ by_pose) @ across @ shared
    rest = (shared - by_pose @ pose_steps).reshape(count * 2 * size, -1)
    return _System(rest[:, -1], rest[:, :-1], pose_steps)


class GeometryFitter:
    """Keeps views of one person that are spread over poses, and refits ever more rarely."""

    def __init__(self, view: np.ndarray, camera: Camera, time_s: float, *, fit_focal: bool) -> None:
        self.geometry = self._target = Geometry(lifted(view, camera)[0], camera)
        self._camera, self._fit_focal = camera, fit_focal
        self._views: list[tuple[tuple[int, int], np.ndarray]] = []
        self._offered = 0
        self._next_fit = 2
        self._offered_s = -math.inf
        self._time_s, self._gliding_s = time_s, 0.0

    def offer(self, view: np.ndarray, view_deg: tuple[float, float], time_s: float) -> None:
        """Consider a view in which the whole face shows."""
        if time_s - self._offered_s < _VIEW_INTERVAL_S:
            return
        self._offered_s = time_s
        self._offered += 1
        cell = round(view_deg[0] / _VIEW_BIN_DEG), round(view_deg[1] / _VIEW_BIN_DEG)
        self._views.append((cell, view))
        if len(self._views) > VIEW_COUNT:
            # Thin the most crowded pose. Old views mostly stay, so that the shape settles.
            crowded = Counter(cell for cell, _ in reversed(self._views)).most_common(1)[0][0]
            members = [n for n, (cell, _) in enumerate(self._views) if cell == crowded]
            del self._views[members[-1 if self._offered % 4 else self._offered // 4 % len(members)]]
        if self._offered >= self._next_fit:
            self._next_fit += min(self._offered, round(_LONGEST_REFIT_S / _VIEW_INTERVAL_S))
            views = np.array([view for _, view in self._views])
            self._target = fit_geometry(views, self._camera, fit_focal=self._fit_focal)
            self._gliding_s = _GLIDE_S

    def advance(self, time_s: float) -> Geometry:
        """Glide toward the latest fit: a jump in shape would look like a facial action."""
        elapsed_s, self._time_s = max(0.0, time_s - self._time_s), time_s
        (anchors, camera), target = self.geometry, self._target
        if elapsed_s >= self._gliding_s:
            self.geometry, self._gliding_s = target, 0.0
            return target
        share = elapsed_s / self._gliding_s
        self._gliding_s -= elapsed_s
        focal_px = camera.focal_px + share * (target.camera.focal_px - camera.focal_px)
        anchors = anchors + share * (target.anchors_mm - anchors)
        self.geometry = Geometry(anchors, Camera(focal_px, *camera[1:]))
        return self.geometry

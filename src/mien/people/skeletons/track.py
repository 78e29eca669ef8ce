"""One person whom the body network has found: its latest pose, carried to the present frame.

Places are in display pixels, with a pixel's centre at whole numbers.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from mien.body.network import Pose
from mien.body.skeleton import HEAD_JOINTS, HIPS, JOINTS, SHOULDERS, WRISTS
from mien.people import clothes
from mien.people.motion_energy import LAG_S, Change
from mien.people.records import NO_FACE, ROUNDING_S
from mien.people.skeletons.evidence import JointEvidence
from mien.people.skeletons.flow import follow_points, stirring
from mien.people.skeletons.labelling import MARGIN, label_cells
from mien.people.skeletons.liveness import Liveness
from mien.people.skeletons.silhouette import Silhouette
from mien.scene.mixture.components import CELL
from mien.scene.view import SceneView
from mien.shots.framing import IDENTITY, Tile
from mien.video.frame import Frame

# When the network runs again. Lengths are in statures, and count from the last run.
_SHORTEST_S = 0.1  # never sooner than this
_LIMB_MOVE = 0.025  # when a limb has moved so far against the trunk
_TRAVEL = 0.1  # when the trunk has moved so far
_SWEPT, _SWEPT_S = 0.01, 0.13  # when so much has changed below the head, as when a hand appears
_MOVING_S, _STILL_S = 1.0, 3.0  # after so long with and without any movement
_YOUNG_S, _YOUTH_S = 0.3, 0.75  # and this soon in a new track's first moments, to confirm it
LONGEST_CARRY_S = _STILL_S

# A joint moves only if a pixel within this many statures, or working pixels, has changed.
_NEAR, _NEAR_PX = 0.04, 4.0
# Under a moving camera, a joint that hasn't stirred keeps its place unless the network puts it this
# many statures away.
_DEADBAND = 0.03
# A silhouette may take in a neighbour. Its core lies within this many statures of the skeleton.
CORE = 0.1
_WALKING = 0.2  # statures a second
# Time constants with which what is known of a person follows the network.
_VELOCITY_S, _VELOCITY_BEHIND_S, _STATURE_S, _CLOTHES_S = 0.5, 2.0, 1.0, 2.0
# Someone talks if at most this share of what moves around them lies away from the head. One who
# passes a poster moves more than that.
_MOST_ELSEWHERE = 0.3
# The place of someone whom the network misses is a guess once this share of them has changed.
_WORN = 0.3
_TRUNK = np.zeros(len(JOINTS), bool)
_TRUNK[HEAD_JOINTS] = _TRUNK[SHOULDERS] = _TRUNK[HIPS] = True


class Scene(NamedTuple):
    """One frame, as the tracks need it."""

    frame: Frame
    view: SceneView
    luma_before: np.ndarray
    has_foreground: bool
    """Whether the view's mask can be believed, as it can't be under a camera that moves much."""


def camera_steps(tile: Tile, points: np.ndarray) -> np.ndarray:
    """How far the camera has moved (n, 2) points since the previous frame; 0 if it isn't known."""
    if tile.motion is None or tile.motion is IDENTITY:
        return np.zeros_like(points)
    steps: np.ndarray = points @ tile.motion[:, :2].T + tile.motion[:, 2] - points
    return steps


class SkeletonTrack:
    pose: Pose
    """The network's last good one."""
    joints: np.ndarray
    """(17, 2) in this frame, hidden ones too."""
    silhouette: Silhouette
    distances: np.ndarray
    """For each cell of the silhouette's area, its distance from the skeleton in statures."""

    # Since the network last ran: the trunk's shift, each joint's against the trunk, the joints near
    # which pixels changed, the area that changed below the head, whether any did, and whether the
    # light changed or the camera jumped.
    _shift: np.ndarray
    _limbs: np.ndarray
    _stirred: np.ndarray
    _swept: float
    _has_stirred: bool
    is_disturbed: bool
    _logits: np.ndarray

    def __init__(self, number: int, body: int, slot: int, pose: Pose, scene: Scene, tile: Tile):
        self.number, self.body, self.slot, self.tile = number, body, slot, tile
        self.born_s = self.confirmed_s = self.first_missed_s = self._now_s = scene.frame.time_s
        self.face = self.last_face = NO_FACE
        self.is_crossing = self.is_behind = False
        self.agility = 0.0
        """By how many statures a second the person usually leaves a straight course."""
        self.overlap = 0.0
        """The largest share of its box, or of a neighbour's, that the two have in common."""
        self.velocity, self.stature_px = np.zeros(2), pose.stature_px
        self.joints, self._coasted = pose.joints.copy(), _upper_body(pose.joints)
        self._trunk_velocity = np.zeros(2)
        self.correction = np.zeros_like(self.joints)
        """How far the last keyframe moved the joints from where they had been carried."""
        self.steps = np.zeros_like(self.joints)
        """How far each joint has moved in this frame, net of the camera, as it was carried."""
        self.moves = self.steps
        """The same with a keyframe's correction, where that is of a joint which stayed in view."""
        self.worn = 0.0
        """The share of the silhouette that has changed while the network has missed the person."""
        self._evidence = JointEvidence(scene.view)
        pose = self._evidence.believable(pose)
        self.pose = pose
        self._take_silhouette(pose, scene.view, None)
        self.clothes = self.clothes_now = self.describe_clothes(scene.view)
        self._start_carrying()
        self._liveness = Liveness(scene.frame, pose, self.extent)

    @property
    def has_moved(self) -> bool:
        """Whether the person has yet done what no picture of one does."""
        return self._liveness.has_moved

    @property
    def is_missed(self) -> bool:
        """Whether the network didn't find the person when it last ran."""
        return self.looked_s > self.confirmed_s

    @property
    def is_guess(self) -> bool:
        """Whether the person may have gone from where the track has them."""
        return self.is_missed and self.face == NO_FACE and self.worn > _WORN

    @property
    def expected(self) -> Pose:
        """The last good pose, moved to where the trunk is now."""
        pose, (right, down) = self.pose, self._shift.tolist()
        window, after = (
            w._replace(x=w.x + right, y=w.y + down) for w in (pose.window, pose.next_window)
        )
        return replace(
            pose, window=window, next_window=after, landmarks=pose.landmarks + self._shift
        )

    @property
    def extent(self) -> np.ndarray:
        """Left, top, right and bottom of the expected silhouette, within the tile."""
        left, top, width, height = self.tile.box
        edges = np.reshape(self.pose.extent, (2, 2)) + self._shift
        return edges.clip((left, top), (left + width, top + height)).ravel()

    def carry(self, scene: Scene, tile: Tile, change: Change) -> None:
        """Move the joints by optic flow, and the silhouette by the mixture, to this frame."""
        view, scale, self.tile = scene.view, scene.view.scale, tile
        step_s, self._now_s = max(view.time_s - self._now_s, ROUNDING_S), view.time_s
        rows, columns = self.silhouette.area
        area = CELL * columns.start, CELL * rows.start, CELL * columns.stop, CELL * rows.stop
        places, stature = (self.joints + 0.5) / scale - 0.5, self.stature_px / scale
        near, moved, below_head = stirring(
            change.moved, area, places, max(_NEAR * stature, _NEAR_PX)
        )
        near |= math.isnan(change.energy_of_pixel)
        camera, seen = camera_steps(tile, self.joints), self.pose.seen
        steps, trunk_step = np.zeros_like(camera), np.zeros(2)
        followed = near & seen
        if followed.any():
            cut = np.s_[area[1] : area[3], area[0] : area[2]]
            guesses = (camera[followed] + self._trunk_velocity * step_s) / scale
            pictures = scene.luma_before[cut], view.luma[cut]
            flow, _ = follow_points(*pictures, places[followed] - area[:2], guesses)
            steps[followed] = scale * flow - camera[followed]
            trunk_step = _median(steps[seen & _TRUNK if (seen & _TRUNK).any() else seen])
            # The flow may follow whoever is in front of a walker.
            is_walking = math.hypot(*self.velocity) > _WALKING * self.stature_px
            if self.is_missed or (self.is_behind and is_walking):
                steps[:] = trunk_step = self.velocity * step_s
            steps[~seen] = trunk_step
        camera_step = camera[_TRUNK].mean(axis=0) if camera.any() else camera[0]
        self.joints = self.joints + camera + steps
        self.steps = self.moves = steps
        self._shift = self._shift + camera_step + trunk_step
        self._liveness.walked_px += trunk_step
        self._limbs += steps - trunk_step
        self._stirred |= near
        self._swept += below_head * step_s / LAG_S / stature**2
        self._has_stirred |= moved > 0
        self.is_disturbed |= tile.light_change or tile.motion is None
        is_calm = not (self.is_disturbed or tile.camera_moving or self.is_missed)
        self._liveness.talked_s += step_s * (is_calm and below_head < _MOST_ELSEWHERE * moved)
        self._trunk_velocity = trunk_step / step_s
        self._coasted += camera_step + self.velocity * step_s
        if moved or camera_step.any():
            side = CELL * scale
            moves = (camera + steps)[seen] / side
            self.silhouette.carry(view.cells, self.joints[seen] / side, moves, camera_step / side)

    def is_due(self) -> bool:
        """Whether the network should run on this frame."""
        age_s, stature = self._now_s - self.looked_s + ROUNDING_S, self.stature_px
        travel = math.hypot(*(self._shift - self._shift_at_look)) / stature
        if age_s < _SHORTEST_S:
            return travel > MARGIN
        if self.is_missed or self._now_s < self.born_s + _YOUTH_S:
            longest_s = _SHORTEST_S if self.is_missed and self.face == NO_FACE else _YOUNG_S
        else:
            longest_s = _MOVING_S if self._has_stirred else _STILL_S
        limb_move = np.hypot(*self._limbs[WRISTS.start :].T).max() / stature
        has_changed = (self._swept > _SWEPT or self.is_disturbed) and age_s > _SWEPT_S
        return age_s > longest_s or has_changed or travel > _TRAVEL or limb_move > _LIMB_MOVE

    def swerve(self, pose: Pose) -> np.ndarray:
        """How far a pose is from where the person would be, had they kept their velocity."""
        return np.asarray(_upper_body(pose.joints) - self._coasted)

    def accept(self, pose: Pose, scene: Scene) -> None:
        """Make this frame a keyframe."""
        view, since_s = scene.view, max(self._now_s - self.confirmed_s, ROUNDING_S)
        error = pose.joints - self.joints
        self._evidence.update(view)
        # The network's jitter must not move someone who keeps still.
        if self.tile.camera_moving:
            held = np.hypot(*error.T) < _DEADBAND * self.stature_px
        else:
            held = self._evidence.unmoved(pose, self.joints)
        held &= ~self._stirred & (not self.is_missed)
        believed = np.where(self.pose.seen[:, None], self.joints, np.nan)
        pose = self._evidence.believable(pose, believed)
        self.correction = np.where(held[:, None], 0.0, error)
        self.joints = self.joints + self.correction
        trunk_error = self.correction[_TRUNK & (pose.seen | ~pose.seen[_TRUNK].any())].mean(axis=0)
        kept = pose.seen & self.pose.seen
        self.moves = self.steps + np.where(kept[:, None], self.correction, trunk_error)
        memory_s = _VELOCITY_BEHIND_S if self.is_behind else _VELOCITY_S
        rate = max(_rate(since_s, memory_s), since_s / max(self._now_s - self.born_s, since_s))
        swerve = self.swerve(pose) / since_s
        self.velocity = self.velocity + rate * swerve
        if self._now_s > self.born_s + _VELOCITY_S and self.overlap == 0:
            swerving = math.hypot(*swerve) / self.stature_px
            self.agility += _rate(since_s, _VELOCITY_BEHIND_S) * (swerving - self.agility)
        self._coasted = _upper_body(pose.joints)
        self._liveness.walked_px += trunk_error
        if self._has_stirred:
            self.stature_px += _rate(since_s, _STATURE_S) * (pose.stature_px - self.stature_px)
        self._take_silhouette(pose, view, None if self.is_missed else self.silhouette)
        self.clothes_now = self.describe_clothes(view)
        rate = 1.0 if self.is_disturbed else _rate(since_s, _CLOTHES_S)
        blend = self.clothes + rate * (self.clothes_now.astype(float) - self.clothes)
        self.clothes = np.where(self.clothes == 0, self.clothes_now, blend)
        self.clothes = np.where(self.clothes_now == 0, 0, self.clothes)
        self.pose, self.confirmed_s, self.worn = pose, self._now_s, 0.0
        self._start_carrying()

    def miss(self, view: SceneView) -> None:
        """The network didn't find the person. The last good silhouette stands in."""
        if not self.is_missed:
            self.first_missed_s = self._now_s
        own = self.silhouette.parts > 0
        self.worn += float((self.silhouette.changed[own] > 0).mean()) if own.any() else 1.0
        self._take_silhouette(self.expected, view, None)
        self._start_carrying(self._shift)

    def test_liveness(self, frame: Frame) -> None:
        if not self.is_missed and self._liveness.is_due(frame.time_s):
            seen = frame, self.expected, self.extent, self.joints
            self._liveness.test(*seen, self.stature_px, self.confirmed_s)

    def outlines(self, scale: int) -> list[np.ndarray]:
        """The silhouette as polygons."""
        own, corner = self.silhouette, (self.silhouette.left, self.silhouette.top)
        lines, _ = cv2.findContours(own.parts, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [(line[:, 0] + corner + 0.5) * CELL * scale - 0.5 for line in lines if len(line) > 4]

    def describe_clothes(self, view: SceneView, pose: Pose | None = None) -> np.ndarray:
        """The colours under the present silhouette, or under that of another `pose`."""
        own = label_cells(pose, self.stature_px, view, self.tile) if pose else self.silhouette
        return clothes.describe_clothes(view.cells, own.left, own.top, own.parts)

    def _start_carrying(self, shift: np.ndarray | None = None) -> None:
        self.looked_s = self._now_s
        self._shift = self._shift_at_look = np.zeros(2) if shift is None else shift
        self._limbs, self._stirred = np.zeros_like(self.joints), np.zeros(len(JOINTS), bool)
        self._swept, self._has_stirred, self.is_disturbed = 0.0, False, False

    def _take_silhouette(self, pose: Pose, view: SceneView, before: Silhouette | None) -> None:
        earlier = None
        if before and not self.tile.camera_moving:
            earlier = np.full(view.cells.shape[1:], np.nan, np.float32)
            earlier[before.area] = np.where(before.changed == 0, self._logits, np.nan)
        labels = label_cells(pose, self.stature_px, view, self.tile, earlier)
        self.silhouette = Silhouette(view.cells, labels.left, labels.top, labels.parts)
        self.distances, self._logits = labels.distances, labels.logits


def _upper_body(joints: np.ndarray) -> np.ndarray:
    """Between the middles of the head and of the shoulders, which sways least in a walk."""
    return np.asarray((joints[HEAD_JOINTS].mean(axis=0) + joints[SHOULDERS].mean(axis=0)) / 2)


def _median(steps: np.ndarray) -> np.ndarray:
    """Of each column. NumPy's own takes twenty times as long on so few rows."""
    ordered = np.sort(steps, axis=0)
    return np.asarray(ordered[(len(steps) - 1) // 2] + ordered[len(steps) // 2]) / 2


def _rate(step_s: float, memory_s: float) -> float:
    return 1 - math.exp(-step_s / memory_s)

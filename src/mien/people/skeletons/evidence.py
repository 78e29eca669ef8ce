"""What the picture's changes say about the network's joints.

The network jitters, and in a close-up it puts wrists on lamps and cushions with great confidence.
A joint that has really moved, or come into view, has changed the picture where it is.
"""

from dataclasses import replace

import cv2
import numpy as np

from mien.body.network import Pose
from mien.body.skeleton import ELBOWS, HIPS, JOINTS, SHOULDERS, WRISTS
from mien.scene.mixture.components import CELL
from mien.scene.view import SceneView

_CHANGED_LEVELS = 12  # of grey, for a cell
# A joint may have moved if this share of the cells within this many statures has changed.
_NEAR, _STIRRED = 0.04, 0.02
# It has shown itself if this share of those within this many statures has.
_AT, _SHOWN = 0.015, 0.25
# The arms of someone whose hips are out of view need this confidence, and must have shown
# themselves, or else be as sure as the second and lie on the silhouette from the shoulder on.
_LIKELY, _SURE = 0.65, 0.8
# An arm that was believed is believed again within this many statures.
_SAME_PLACE = 0.05
_ALONG_BONE = 0.35, 0.7  # where a bone is tested for lying on the silhouette
_ARMS = slice(ELBOWS.start, WRISTS.stop)


class JointEvidence:
    """For one track. Call `update` at each keyframe, and then the rest."""

    def __init__(self, view: SceneView) -> None:
        self._reference, self._side = view.cells[0].copy(), CELL * view.scale
        self._changed = np.zeros(self._reference.shape, np.uint8)

    def update(self, view: SceneView) -> None:
        changed = cv2.absdiff(view.cells[0], self._reference) > _CHANGED_LEVELS
        np.copyto(self._reference, view.cells[0], where=changed)
        self._changed = changed.view(np.uint8)

    def unmoved(self, pose: Pose, carried: np.ndarray) -> np.ndarray:
        """The joints where nothing has changed, at the new place or at the `carried` one."""
        places = np.array([pose.joints, carried])
        return np.asarray((self._share(places, _NEAR * pose.stature_px) < _STIRRED).all(axis=0))

    def believable(self, pose: Pose, believed: np.ndarray | None = None) -> Pose:
        """The pose less the arms that may be invented. `believed` has the joints that were not, as
        carried to this frame, with NaN for the rest."""
        if pose.seen[HIPS].any() or not pose.seen[_ARMS].any():
            return pose
        joints, confidence = pose.joints, pose.confidence
        shown = self._share(joints, _AT * pose.stature_px) > _SHOWN
        attached = np.ones(2, bool)
        for upper, lower in ((SHOULDERS, ELBOWS), (ELBOWS, WRISTS)):
            attached &= confidence[lower] > _SURE
            for share in _ALONG_BONE:
                attached &= pose.covers(joints[upper] + share * (joints[lower] - joints[upper]))
            shown[lower] |= attached
        kept = np.ones(len(JOINTS), bool)
        kept[_ARMS] = (shown & (confidence > _LIKELY))[_ARMS]
        if believed is not None:
            kept |= np.hypot(*(joints - believed).T) < _SAME_PLACE * pose.stature_px
        return replace(pose, in_picture=pose.in_picture & kept)

    def _share(self, places: np.ndarray, reach_px: float) -> np.ndarray:
        """The share of changed cells around some (..., 2) places."""
        side = 2 * round(reach_px / self._side) + 1
        shares = cv2.boxFilter(self._changed, cv2.CV_32F, (side, side))
        cells = (places / self._side).clip(0, np.subtract(shares.shape[::-1], 1)).astype(int)
        return np.asarray(shares[cells[..., 1], cells[..., 0]])

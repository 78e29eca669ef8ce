"""Follows every skeleton: runs the network where it is due, and says whose each cell is."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, combinations

import cv2
import numpy as np

from mien.body.detector import Proposal
from mien.body.finder import Finder, is_same_person
from mien.body.network import Pose
from mien.body.skeleton import HIPS
from mien.errors import MienError
from mien.kernels import kernel
from mien.networks.crops import Window
from mien.people import clothes
from mien.people.blobs.rows import CROSSED, CROSSING
from mien.people.motion_energy import MotionEnergy
from mien.people.owners import CODE, MOST_BLOBS, MOST_SKELETONS, owner_code, owner_of
from mien.people.records import NO_FACE
from mien.people.skeletons.neighbours import SURE_LOGIT, Head, logit_within
from mien.people.skeletons.search import LEAST_LOGIT_ON_FACE, Find, Search, SeenFace
from mien.people.skeletons.track import CORE, Scene, SkeletonTrack
from mien.scene.foreground.run_length import widen
from mien.scene.mixture.components import CELL
from mien.shots.framing import Framing, Tile

# Someone who is followed already needs only these log odds.
_LEAST_KEPT_LOGIT = -2.5
# How much a person's poses differ from one run to the next: in place, by statures and by statures a
# second once their velocity is known and before; in stature, by a share; and in colour units.
_JITTER, _SWERVING, _SWERVING_AT_FIRST, _SETTLING_S = 0.03, 0.1, 0.6, 0.4
_STATURE_JITTER, _CLOTHES_JITTER = 0.1, 0.4
# A pose that differs by this many times as much is someone else's, in a crowd and alone.
_MOST_MISFIT, _MOST_MISFIT_ALONE = 3.0, 7.0
# The detector's head is someone else's if it is this many statures from where it was expected.
_MOST_JUMP = 0.15
# Someone whom the network misses, and who shows no face, is lost after the first time if this share
# of their silhouette has changed, and after the second in any case.
_PATIENCE_S, _WORN, _LONGEST_MISS_S = 0.35, 0.5, 4.0
# Behind someone else, they are carried on at their last velocity for this long.
_PATIENCE_BEHIND_S = 1.5
# The detector's window around someone who is missed, in the lengths of their box.
_AROUND = 1.5
# A crop over this many cells wide shows the errors of a rough silhouette, and gets a sharp one.
_SHARP_CELLS = 110
# A new pose is a piece of someone else if this share of its joints is on them.
_MOST_TAKEN = 0.7
# A walker whom the foreground shows is followed as a blob if they are under both this many pixels
# and this share of the tile's height. That costs a fiftieth as much, and keeps identities better.
_SMALL_PX, _SMALL_SHARE = 160.0, 0.3
# So is a larger one, until the network has these log odds: a blob beats a doubtful skeleton.
_BETTER_THAN_A_BLOB = 1.0

# For this long a new track may turn out to be a second fit to someone who is followed already:
# the network misses it, with its hips within this many statures of theirs.
_ECHO_S, _ECHO_APART = 1.0, 0.15
# A pose is on foreground if this share of its joints is.
_ON_FOREGROUND = 0.3

_CLEARANCE = np.ones((5, 5), np.uint8)  # cells
_AS_NEAR = 0.04  # statures within which two skeletons are equally near to a cell
_STRAY = 0.002  # of a silhouette's cells, on each side, lie outside its box

# What `SkeletonTracker.counts` gives for each track.
CELLS, CONTESTED, SUM_X, SUM_Y, LEFT, TOP, RIGHT, BOTTOM = range(8)


class SkeletonTracker:
    owners: np.ndarray
    """The code of each cell in the latest frame."""

    def __init__(self, last_track: np.ndarray, allowed: np.ndarray) -> None:
        """`last_track` holds the last number given to a track. `allowed` is 0 at excluded cells."""
        self.tracks: list[SkeletonTrack] = []
        self._last_track, self._allowed = last_track, allowed
        self._finder = Finder()
        self.search = Search(self._finder, self._is_taken, self._free_cells)
        self._nearest = np.empty(allowed.shape, np.float32)
        self._contested = np.zeros(MOST_BLOBS + MOST_SKELETONS, np.int64)
        self._usual_px: float | None = None
        self.promoted: list[int] = []
        """The blobs that have become skeletons in the latest frame."""

    def update(
        self,
        scene: Scene,
        framing: Framing,
        motion: MotionEnergy,
        faces: Sequence[SeenFace],
        blobs: np.ndarray,
    ) -> None:
        """`blobs` are the `BODY_ROW`s of the blobs in the previous frame."""
        self._scene, tiles = scene, {tile.id: tile for tile in framing.tiles}
        self.tracks = [track for track in self.tracks if track.tile.id in tiles]
        for track in self.tracks:
            tile = tiles[track.tile.id]
            track.carry(scene, tile, motion.find(tile))
        self._join_faces(faces)
        for track in sorted(filter(SkeletonTrack.is_due, self.tracks), key=_depth):
            self._look(track, faces)
        for track in self.tracks:
            track.test_liveness(scene.frame)
        for track in dict.fromkeys([*self._duplicates(), *filter(self._is_lost, self.tracks)]):
            self.tracks.remove(track)
            self.search.look_for(track, scene.frame.time_s)

        self._end_crossings()
        self._paint()
        self.promoted, joined = [], {track.face for track in self.tracks}
        alone = [face for face in faces if face.track not in joined]
        filled = np.count_nonzero(self.owners) / self.owners.size
        finds = self.search.finds(scene, framing, alone, blobs, filled)
        for find in chain(finds, self._where_it_stirs(framing, motion)):
            if self._start(find):
                self._paint()
                self._join_faces(faces)

    def counts(self, track: SkeletonTrack) -> np.ndarray:
        """A track's `CELLS` to `BOTTOM`, in cells."""
        own = track.silhouette
        counts = _count(self.owners, track.slot, own.left, own.top, *own.parts.shape)
        counts[CONTESTED] = self._contested[track.slot]
        return counts

    def _where_it_stirs(self, framing: Framing, motion: MotionEnergy) -> Iterator[Find]:
        """Under a moving camera, what moves against the background stands in for foreground."""
        scene = self._scene
        statures = [track.stature_px for track in self.tracks if track.pose.is_whole]
        self._usual_px = float(np.median(statures)) if statures else self._usual_px
        for tile in framing.tiles:
            if tile.camera_moving and self.search.may_try_movement(scene.frame.time_s):
                moved = motion.find(tile).moved
                x, y = moved["x"] // CELL, moved["y"] // CELL
                free = self._free_cells()[y, x]
                places = (np.column_stack([x, y])[free] + 0.5) * CELL * scene.view.scale
                yield from self.search.in_movement(scene.frame, tile, places, self._usual_px)

    def _join_faces(self, faces: Sequence[SeenFace]) -> None:
        for track in self.tracks:
            track.face = NO_FACE
        pairs = [(f.misfit(t.joints), f.track, n) for f in faces for n, t in enumerate(self.tracks)]
        joined = set()
        for misfit, face, place in sorted(pairs):
            if misfit < 1 and face not in joined and self.tracks[place].face == NO_FACE:
                track = self.tracks[place]
                # A skeleton that has left a face for another beside it may have changed persons.
                if track.last_face != face and any(f.track == track.last_face for f in faces):
                    track.number = self._next_number()
                track.face = track.last_face = face
                joined.add(face)

    def _next_number(self) -> int:
        self._last_track[0] += 1
        return int(self._last_track[0])

    def _look(self, track: SkeletonTrack, faces: Sequence[SeenFace]) -> None:
        """Run the network on a track, with whoever stands in front of it painted out."""
        scene, extent = self._scene, track.extent
        beside = [t for t in self.tracks if t is not track and _overlap(t.extent, extent) > 0]
        in_front = [t for t in beside if _depth(t) < _depth(track) and not t.is_missed]
        # Of people who show no hips, as at a table, it isn't clear who is in front of whom.
        in_front = [other for other in in_front if other.pose.seen[HIPS].any()]
        others = [line for other in in_front for line in other.outlines(scene.view.scale)]
        window, finder = track.expected.next_window, self._finder
        for is_retry in (False, True):
            pose = self._pose(track, window, others)
            on_face = any(f.track == track.face and f.misfit(pose.joints) < 1 for f in faces)
            is_good = pose.logit > (LEAST_LOGIT_ON_FACE if on_face else _LEAST_KEPT_LOGIT)
            is_good = is_good and bool((pose.behind(others) if others else pose).seen.any())
            if is_good and (on_face or self._fits(track, pose, beside)):
                is_large = window.side > _SHARP_CELLS * CELL * scene.view.scale
                pose = finder.look.sharpened(pose, scene.frame) if is_large else pose
                track.accept(pose.behind(others) if others else pose, scene)
                return
            # The crop may have been the fault, so the detector is asked for another.
            if is_retry or not (hit := self._detect_near(track)):
                break
            window = hit.window
        track.miss(scene.view)

    def _pose(self, track: SkeletonTrack, window: Window, others: Sequence[np.ndarray]) -> Pose:
        """With a close-up's neighbours shown as last time or, if that is in doubt, as is better."""
        frame, neighbours, look = self._scene.frame, self.search.neighbours, self._finder.look
        x, y = track.joints[0].tolist()
        neighbours.note(head := Head(x, y, window.side, track.body), track.tile, frame.time_s)
        areas = neighbours.areas(head, track.tile)
        own = areas[-1]
        if track.pose.area != track.tile.box:
            areas.reverse()
        pose = look(frame, window, areas[0], others)
        if len(areas) == 1 or logit_within(pose, own) >= SURE_LOGIT:
            return pose
        other = look(frame, window, areas[1], others)
        if logit_within(other, own) > logit_within(pose, own):
            return other
        # The first is run again, since only the network's latest pose can be sharpened.
        return look(frame, window, areas[0], others)

    def _detect_near(self, track: SkeletonTrack) -> Proposal | None:
        head, (left, top, right, bottom) = track.joints[0], track.extent.tolist()
        side = _AROUND * max(right - left, bottom - top, 1.0)
        window = Window((left + right) / 2, (top + bottom) / 2, side)
        hits = self._finder.detect(self._scene.frame, window, track.tile.box)
        near = [h for h in hits if math.dist(h.head[:2], head) < _MOST_JUMP * track.stature_px]
        return min(near, key=lambda hit: math.dist(hit.head[:2], head), default=None)

    def _fits(self, track: SkeletonTrack, pose: Pose, beside: Sequence[SkeletonTrack]) -> bool:
        """Whether a pose is of a track's own person, and not of someone who is passing them."""
        now_s, misfit = self._scene.frame.time_s, self._misfit(track, pose)
        if not beside:
            return misfit < _MOST_MISFIT_ALONE or now_s < track.born_s + _SETTLING_S
        for other in beside:
            side = min(pose.next_window.side, other.pose.next_window.side)
            is_theirs = not other.is_missed and is_same_person(pose.joints, other.joints, side)
            if is_theirs and self._misfit(other, pose) < misfit:
                return False
        return misfit < _MOST_MISFIT

    def _misfit(self, track: SkeletonTrack, pose: Pose) -> float:
        """How unlike a track a pose is in place, size and clothes: about 1 for the right one."""
        now_s, stature = self._scene.frame.time_s, track.stature_px
        swerving = _SWERVING if now_s > track.born_s + _SETTLING_S else _SWERVING_AT_FIRST
        place = math.hypot(*track.swerve(pose)) / stature
        place /= _JITTER + max(swerving, track.agility) * (now_s - track.confirmed_s)
        size = math.log(pose.stature_px / stature) / _STATURE_JITTER
        unlike = clothes.difference(track.clothes, track.describe_clothes(self._scene.view, pose))
        is_comparable = math.isfinite(unlike) and not track.is_disturbed
        return math.hypot(place, size, unlike / _CLOTHES_JITTER if is_comparable else 1.0)

    def _duplicates(self) -> Iterator[SkeletonTrack]:
        """Of two tracks that have come to be on one person, the one that is less like them."""
        now_s = self._scene.frame.time_s
        for one, other in combinations(self.tracks, 2):
            if one.tile is not other.tile or now_s not in (one.looked_s, other.looked_s):
                continue
            side = min(one.pose.next_window.side, other.pose.next_window.side)
            are_seen = not (one.is_missed or other.is_missed)
            if are_seen and is_same_person(one.joints, other.joints, side):
                yield max(one, other, key=_unlikeness)
            elif other.is_missed and now_s < other.born_s + _ECHO_S:
                apart_px = math.hypot(*(one.joints - other.joints)[HIPS].mean(axis=0))
                if apart_px < _ECHO_APART * one.stature_px:
                    yield other

    def _end_crossings(self) -> None:
        """Two may change places unnoticed while they cross, so each goes on in a new track."""
        extents = [track.extent for track in self.tracks] if len(self.tracks) > 1 else []
        for place, track in enumerate(self.tracks):
            overlaps = [
                (_overlap(extents[place], extent), other)
                for extent, other in zip(extents, self.tracks, strict=False)
                if other is not track
            ]
            track.overlap = max((share for share, _ in overlaps), default=0.0)
            track.is_behind = track.face == NO_FACE and any(
                share > CROSSED and _depth(other) < _depth(track) for share, other in overlaps
            )
            if track.is_crossing and track.overlap < CROSSED and not track.is_missed:
                track.number, track.is_crossing = self._next_number(), False
            track.is_crossing |= track.overlap > CROSSING and track.face == NO_FACE

    def _is_lost(self, track: SkeletonTrack) -> bool:
        if not track.is_missed or track.face != NO_FACE:
            return False
        missed_s = track.looked_s - track.first_missed_s
        if track.worn < _WORN:
            return missed_s > _LONGEST_MISS_S
        return missed_s > (_PATIENCE_BEHIND_S if track.is_behind else _PATIENCE_S)

    def _start(self, find: Find) -> bool:
        pose, tile, blob = find
        joints = pose.joints[pose.seen]
        if len(joints) and self._resume(pose, tile):
            return True
        if not len(joints) or np.mean([self._is_taken(*joint) for joint in joints]) > _MOST_TAKEN:
            return False
        for track in self.tracks:
            side = min(pose.next_window.side, track.pose.next_window.side)
            if not track.is_guess and is_same_person(pose.joints, track.joints, side):
                return False
        is_small = pose.stature_px < min(_SMALL_PX, _SMALL_SHARE * tile.box[3])
        is_blob = self._scene.has_foreground and (blob is not None or self._is_foreground(joints))
        is_doubtful = pose.logit < _BETTER_THAN_A_BLOB and not tile.camera_moving
        if is_blob and (is_small or is_doubtful):
            return False
        if len(self.tracks) == MOST_SKELETONS:
            raise MienError(
                f"More than {MOST_SKELETONS} people are in view at {self._scene.frame.time_s:.2f} "
                "s, which is Mien's limit. Crop the picture to those that matter."
            )
        number, used = self._next_number(), {track.slot for track in self.tracks}
        slot = next(n for n in range(MOST_BLOBS, MOST_BLOBS + MOST_SKELETONS) if n not in used)
        track = SkeletonTrack(number, number, slot, pose, self._scene, tile)
        if blob is not None:
            track.body = int(blob["body"])
            track.velocity += (blob["vx_px_s"], blob["vy_px_s"])
            self.promoted.append(track.body)
        self.tracks.append(track)
        return True

    def _resume(self, pose: Pose, tile: Tile) -> bool:
        """Give a pose to the track that has just missed its person there, if there is one."""
        extent = np.array(pose.extent)
        near = [t for t in self.tracks if t.tile is tile and _overlap(t.extent, extent) > 0]
        for track in sorted((t for t in near if t.is_missed), key=lambda t: self._misfit(t, pose)):
            if self._fits(track, pose, [other for other in near if other is not track]):
                track.accept(pose, self._scene)
                return True
        return False

    def _cell(self, x_px: float, y_px: float) -> tuple[int, int]:
        side, (rows, columns) = CELL * self._scene.view.scale, self.owners.shape
        return min(max(int(y_px / side), 0), rows - 1), min(max(int(x_px / side), 0), columns - 1)

    def _is_taken(self, x_px: float, y_px: float) -> bool:
        cell = self._cell(x_px, y_px)
        slot = owner_of(int(self.owners[cell]))
        is_theirs = any(track.slot == slot and not track.is_missed for track in self.tracks)
        return bool(is_theirs and self._nearest[cell] < CORE) or not self._allowed[cell]

    def _free_cells(self) -> np.ndarray:
        return (cv2.dilate(self.owners, _CLEARANCE) == 0) & (self._allowed > 0)

    def _is_foreground(self, joints: np.ndarray) -> bool:
        mask = self._scene.view.cell_mask
        return bool(np.mean([mask[self._cell(*joint)] > 0 for joint in joints]) > _ON_FOREGROUND)

    def _paint(self) -> None:
        self.owners = np.zeros(self._allowed.shape, CODE)
        self._contested[:] = 0
        maps = self.owners, self._nearest, self._allowed, self._contested
        for track in self.tracks:
            own = track.silhouette
            # A silhouette that is a guess yields to any other. One that may be a poster's leans.
            yielding = track.is_missed + _AS_NEAR * (not track.has_moved)
            distances = track.distances + np.float32(yielding)
            _paint(*maps, own.parts, distances, own.left, own.top, track.slot)


def _depth(track: SkeletonTrack) -> tuple[bool, float]:
    """Lower for someone nearer the camera, who looks taller and has their feet lower down."""
    return track.is_missed, -track.stature_px - track.extent[3]


def _unlikeness(track: SkeletonTrack) -> tuple[bool, bool, float, int]:
    unlike = clothes.difference(track.clothes, track.clothes_now)
    return track.is_missed, track.face == NO_FACE, round(2 * min(unlike, 9)), track.number


def _overlap(one: np.ndarray, other: np.ndarray) -> float:
    """The share of the smaller of two extents that lies in the other."""
    (left, top, right, bottom), (start, high, stop, low) = one.tolist(), other.tolist()
    across, down = min(right, stop) - max(left, start), min(bottom, low) - max(top, high)
    smaller = min((right - left) * (bottom - top), (stop - start) * (low - high))
    return float(max(across, 0) * max(down, 0) / max(smaller, 1))


@kernel
def _paint(
    owners: np.ndarray,
    nearest: np.ndarray,
    allowed: np.ndarray,
    contested: np.ndarray,
    parts: np.ndarray,
    distances: np.ndarray,
    left: int,
    top: int,
    slot: int,
) -> None:
    """Add a silhouette to `owners`. A cell that two claim goes to the nearer skeleton.

    It is `contested` if both are about as near.
    """
    for j in range(parts.shape[0]):
        for i in range(parts.shape[1]):
            y, x = np.uint32(top + j), np.uint32(left + i)
            if not parts[j, i] or not allowed[y, x]:
                continue
            if owners[y, x] and abs(distances[j, i] - nearest[y, x]) < _AS_NEAR:
                contested[slot] += 1
                contested[owner_of(widen(owners[y, x]))] += 1
            if not owners[y, x] or distances[j, i] < nearest[y, x]:
                owners[y, x], nearest[y, x] = owner_code(slot, parts[j, i] - 1), distances[j, i]


@kernel
def _count(
    owners: np.ndarray, slot: int, left: int, top: int, height: int, width: int
) -> np.ndarray:
    """The edges leave out the outermost `_STRAY` of the cells."""
    counts, across, down = np.zeros(BOTTOM + 1), np.zeros(width), np.zeros(height)
    for j in range(height):
        line = owners[top + j, left : left + width]
        for i in range(width):
            own = owner_of(np.int32(line[i])) == slot
            across[i] += own
            down[j] += own
    counts[CELLS] = down.sum()
    for axis, (sums, start) in enumerate(((across, left), (down, top))):
        below, stray = 0.0, _STRAY * counts[CELLS]
        for n in range(len(sums)):
            counts[SUM_X + axis] += sums[n] * (start + n + 0.5)
            counts[LEFT + axis] = start + n if below <= stray else counts[LEFT + axis]
            if below < counts[CELLS] - stray:
                counts[RIGHT + axis] = start + n + 1
            below += sums[n]
    return counts

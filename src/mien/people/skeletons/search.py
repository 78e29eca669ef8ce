"""Where to look for people who are not followed yet.

Faces, blobs of foreground, people who were just lost and a rare sweep of each tile propose. The
landmark network confirms.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from mien.body.detector import sweep_windows
from mien.body.finder import Finder
from mien.body.network import Pose
from mien.body.skeleton import HEAD_JOINTS
from mien.networks.crops import Window
from mien.people.clothes import likeness_map
from mien.people.motion_energy import LAG_S, tile_area
from mien.people.records import BOX
from mien.people.skeletons.neighbours import SURE_LOGIT, Head, Neighbours
from mien.people.skeletons.track import Scene, SkeletonTrack, camera_steps
from mien.scene.mixture.components import CELL
from mien.shots.framing import Framing, Tile
from mien.video.frame import Box, Frame

# Of the detector's guesses in one window, so many are tried, from these log odds on.
_MOST_TRIES, _LEAST_DETECTION = 4, -0.3
# A track starts from a doubtful pose, since later frames will judge it, and from a worse one if its
# head is on a face.
_LEAST_LOGIT, LEAST_LOGIT_ON_FACE = -1.0, -4.0
# A new shot is swept more finely only while its people fill less than this share of it.
_FILLED = 0.12
# Later, one window is swept at a time. Before a fixed camera, whoever comes is foreground, so after
# one round the pause is the longest. Where people fill the picture, pauses are this many times as
# long.
_PAUSE_S, _LONGEST_PAUSE_S, _MOVING_PAUSE_S, _FILLED_PAUSES = 0.3, 4.0, 0.15, 3.0
# A face or blob is tried again after a pause that doubles between these.
_RETRY_S, _LONGEST_RETRY_S = 0.3, 5.0
# Blobs are tried this often at most, from this length in pixels on.
_BLOB_PAUSE_S, LEAST_BLOB_PX = 0.13, 40.0
# Someone who was lost is looked for along their way, this often and for this long.
_LOST_PAUSE_S, _LOST_S = 0.25, 3.0
# Their speed is taken to fade with this time constant.
_COASTING_S = 1.0
# Under a moving camera they are also sought by their clothes, if they leant by less than this, in
# radians. They may be this many statures off their way, and as many more each second.
_MOST_LEAN, _REACH, _REACH_A_SECOND = 0.6, 0.5, 0.5
_FLAT_GROUND = 2.5  # people move this many times as far across the picture as up or down
_LEAST_LIKENESS, _LEAST_LOGIT_IN_CLOTHES = 0.3, -2.0
# The detector's window around a face, and a guess at the body's crop, in heights of the face.
_AROUND_FACE, _FACE_TO_HIPS, _BODY_CROP = 6.0, 3.2, 10.5
# A blob this many times as tall as wide needs no detector: its crop is this many times its height.
_UPRIGHT, _UPRIGHT_CROP = 1.5, 1.3
# The detector's window around any other blob, in its lengths. A pose is a blob's if its stature is
# this share of the blob's height.
_AROUND_BLOB, _LEAST_STATURE = 1.6, 0.6
_HALF_BOX = np.array([0.2, 0.55])  # of an upright figure, in statures
_ON_FACE = 0.6  # of a face's side: how far from it a skeleton's head may be
# Movement is tried this often, not twice in one place within the second time, and needs so many
# pixels, of which so many are sampled. Until someone is found, people are this share of the tile.
_MOVEMENT_PAUSE_S, _TRIED_S, _LEAST_MOVED, _MOST_MOVED, _USUAL_STATURE = 0.25, 0.8, 25, 200, 0.4


class SeenFace(NamedTuple):
    track: int
    box: Box
    roll_deg: float = 0.0

    @property
    def centre(self) -> np.ndarray:
        return np.add(self.box[:2], np.divide(self.box[2:], 2))

    @property
    def head(self) -> Head:
        x, y = self.centre.tolist()
        return Head(x, y, _BODY_CROP * max(self.box[2:]))

    def misfit(self, joints: np.ndarray) -> float:
        """How far a skeleton's head is from this face; it is on the face under 1."""
        apart = math.hypot(*(joints[HEAD_JOINTS].mean(axis=0) - self.centre))
        return apart / (_ON_FACE * max(self.box[2:]))


class Find(NamedTuple):
    pose: Pose
    tile: Tile
    blob: np.void | None = None
    """The `BODY_ROW` of the blob that it was found in."""


@dataclass
class _Retry:
    due_s: float
    pause_s: float = _RETRY_S

    def postpone(self, now_s: float) -> None:
        self.due_s, self.pause_s = now_s + self.pause_s, min(2 * self.pause_s, _LONGEST_RETRY_S)


@dataclass
class _Lost:
    window: Window
    velocity: np.ndarray
    shot: int
    lost_s: float
    due_s: float
    clothes: np.ndarray | None
    """If they were upright and in full view."""
    stature_px: float


@dataclass
class Search:
    finder: Finder
    is_taken: Callable[[float, float], bool]
    """Whether a point is on someone who is followed, or in an excluded area."""
    free_cells: Callable[[], np.ndarray]
    """A mask of the cells that are well clear of everyone who is followed."""
    neighbours: Neighbours = field(default_factory=Neighbours)
    logits: dict[int, float] = field(default_factory=dict)
    """For each blob that was tried in the latest frame, the log odds that it is a person."""

    def __post_init__(self) -> None:
        self._shots: set[int] = set()
        self._queue: deque[tuple[int, Window]] = deque()
        self._swept_s, self._pause_s = -math.inf, _PAUSE_S
        self._faces: dict[int, _Retry] = {}
        self._blobs: dict[int, _Retry] = {}
        self._lost: list[_Lost] = []
        self._tried: list[tuple[float, np.ndarray]] = []
        self._blob_s = self._movement_s = self._now_s = -math.inf

    def look_for(self, track: SkeletonTrack, now_s: float) -> None:
        """Keep looking for someone who has just been lost."""
        window = track.expected.next_window
        is_upright = track.pose.is_whole and abs(window.angle) < _MOST_LEAN and track.has_moved
        looks = track.clothes if is_upright else None, track.stature_px
        self._lost.append(_Lost(window, track.velocity, track.tile.id, now_s, now_s, *looks))

    def finds(
        self,
        scene: Scene,
        framing: Framing,
        faces: Sequence[SeenFace],
        blobs: np.ndarray,
        filled: float,
    ) -> Iterator[Find]:
        """People in this frame, one by one, so that `is_taken` knows of each before the next.

        `faces` are those with no skeleton, and `blobs` are the `BODY_ROW`s of the previous frame.
        Skeletons have `filled` this share of the picture.
        """
        frame = scene.frame
        step_s, self._now_s = frame.time_s - self._now_s, frame.time_s
        tiles = {tile.id: tile for tile in framing.tiles}
        for tile in tiles.values():
            if tile.id not in self._shots:
                yield from self._open(frame, tile, is_first=not self._shots)
                self._swept_s, self._pause_s = frame.time_s, _PAUSE_S
        self._shots = set(tiles)
        yield from self._near_faces(frame, framing, faces)
        yield from self._where_lost(scene, tiles, step_s)
        yield from self._in_blobs(frame, tiles, blobs, step_s)
        yield from self._sweep_on(frame, tiles, filled)

    def may_try_movement(self, now_s: float) -> bool:
        return now_s >= self._movement_s + _MOVEMENT_PAUSE_S

    def in_movement(
        self, frame: Frame, tile: Tile, places: np.ndarray, stature_px: float | None
    ) -> Iterator[Find]:
        """Try an upright figure where most of the (n, 2) moved `places` are."""
        self._movement_s, stature_px = frame.time_s, stature_px or _USUAL_STATURE * tile.box[3]
        half = stature_px * _HALF_BOX
        self._tried = [(at_s, at) for at_s, at in self._tried if frame.time_s < at_s + _TRIED_S]
        for _, place in self._tried:
            places = places[(np.abs(places - place) > half).any(axis=1)]
        if len(places) < _LEAST_MOVED:
            return
        places = places[:: 1 + len(places) // _MOST_MOVED]
        near = (np.abs(places[:, None] - places) < half).all(axis=2)
        cluster = places[near[near.sum(axis=1).argmax()]]
        if len(cluster) >= _LEAST_MOVED:
            x, y = middle = (cluster.min(axis=0) + cluster.max(axis=0)) / 2
            self._tried.append((frame.time_s, middle))
            pose = self._best(frame, Window(x, y, _UPRIGHT_CROP * stature_px), tile)
            if pose and pose.logit > _LEAST_LOGIT and not self.is_taken(*pose.joints[0]):
                yield Find(pose, tile)

    def _open(self, frame: Frame, tile: Tile, is_first: bool) -> Iterator[Find]:
        filled = 0.0
        for level, swept in groupby(sweep_windows(tile.box), itemgetter(0)):
            if filled > _FILLED or (level > 1 and filled > 0 and not is_first):
                return
            for pose in self._detected(frame, [window for _, window in swept], tile):
                left, top, right, bottom = pose.extent
                filled += (right - left) * (bottom - top) / (tile.box[2] * tile.box[3])
                yield Find(pose, tile)

    def _sweep_on(self, frame: Frame, tiles: dict[int, Tile], filled: float) -> Iterator[Find]:
        is_moving = any(tile.camera_moving for tile in tiles.values())
        pause_s = _MOVING_PAUSE_S if is_moving else self._pause_s
        pause_s = min(pause_s * (_FILLED_PAUSES if filled > _FILLED else 1), _LONGEST_PAUSE_S)
        if frame.time_s < self._swept_s + pause_s:
            return
        if not self._queue:
            every = [(*each, shot) for shot, t in tiles.items() for each in sweep_windows(t.box)]
            self._queue.extend((shot, window) for _, window, shot in sorted(every))
        shot, window = self._queue.popleft()
        if not self._queue:
            self._pause_s = _LONGEST_PAUSE_S
        if shot in tiles:
            self._swept_s = frame.time_s
            if not self.is_taken(window.x, window.y) or window.side >= max(tiles[shot].box[2:]):
                yield from (
                    Find(p, tiles[shot]) for p in self._detected(frame, [window], tiles[shot])
                )
        else:
            self._queue.clear()

    def _near_faces(
        self, frame: Frame, framing: Framing, faces: Sequence[SeenFace]
    ) -> Iterator[Find]:
        now_s = frame.time_s
        self._faces = {face.track: self._faces.get(face.track) or _Retry(now_s) for face in faces}
        for face in faces:
            self.neighbours.note(face.head, framing.tile_at(*face.centre), now_s)
        for face in faces:
            (x, y), height, angle = face.centre, max(face.box[2:]), math.radians(face.roll_deg)
            if now_s < self._faces[face.track].due_s or self.is_taken(x, y):
                continue
            self._faces[face.track].postpone(now_s)
            tile, down = framing.tile_at(x, y), _FACE_TO_HIPS * height
            hits = self.finder.detect(frame, Window(x, y, _AROUND_FACE * height, angle), tile.box)
            windows = [h.window for h in hits if math.hypot(h.head.x - x, h.head.y - y) < height]
            hips = x - down * math.sin(angle), y + down * math.cos(angle)
            for window in (*windows[:1], Window(*hips, _BODY_CROP * height, angle)):
                pose = self._best(frame, window, tile, face.head)
                if pose and pose.logit > LEAST_LOGIT_ON_FACE and face.misfit(pose.joints) < 1:
                    yield Find(pose, tile)
                    break

    def _where_lost(self, scene: Scene, tiles: dict[int, Tile], step_s: float) -> Iterator[Find]:
        frame, now_s = scene.frame, scene.frame.time_s
        self._lost = [e for e in self._lost if e.shot in tiles and now_s < e.lost_s + _LOST_S]
        for lost in self._lost:
            tile, place = tiles[lost.shot], np.array([lost.window[:2]])
            x, y = (place + camera_steps(tile, place) + lost.velocity * step_s)[0].tolist()
            lost.velocity = lost.velocity * math.exp(-step_s / _COASTING_S)
            lost.window = lost.window._replace(x=x, y=y)
            if now_s >= lost.due_s and 0 < x - tile.box[0] < tile.box[2]:
                lost.due_s = now_s + _LOST_PAUSE_S
                # With a foreground to go by, whoever comes out again is found as a blob.
                if tile.camera_moving and lost.clothes is not None:
                    poses = self._by_clothes(scene, lost, lost.clothes, tile)
                else:
                    poses = self._detected(frame, [Window(x, y, lost.window.side)], tile)
                for pose in poses:
                    lost.lost_s = -math.inf
                    yield Find(pose, tile)

    def _by_clothes(
        self, scene: Scene, lost: _Lost, clothes: np.ndarray, tile: Tile
    ) -> Iterator[Pose]:
        """Try the free place nearby whose colours are most like someone's who was lost."""
        side = CELL * scene.view.scale
        area = tile_area(tile, side, scene.view.cells.shape[1:])
        likeness = likeness_map(scene.view.cells[:, *area], clothes, lost.stature_px / side)
        y, x = (side * (each + 0.5) for each in np.ogrid[area])
        reach = lost.stature_px * (_REACH + _REACH_A_SECOND * (scene.frame.time_s - lost.lost_s))
        apart = np.hypot(x - lost.window.x, _FLAT_GROUND * (y - lost.window.y))
        likeness = likeness * self.free_cells()[area] / (1 + (apart / reach) ** 4)
        row, column = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[row, column] < _LEAST_LIKENESS:
            return
        window = Window(x[0, column], y[row, 0], _UPRIGHT_CROP * lost.stature_px)
        pose = self._best(scene.frame, window, tile)
        if pose and pose.logit > _LEAST_LOGIT_IN_CLOTHES and not self.is_taken(*pose.joints[0]):
            yield pose

    def _in_blobs(
        self, frame: Frame, tiles: dict[int, Tile], blobs: np.ndarray, step_s: float
    ) -> Iterator[Find]:
        now_s, self.logits = frame.time_s, {}
        bodies = blobs["body"].tolist()
        self._blobs = {body: self._blobs.get(body) or _Retry(now_s + LAG_S) for body in bodies}
        if now_s < self._blob_s + _BLOB_PAUSE_S:
            return
        large = np.maximum(blobs["width_px"], blobs["height_px"]) >= LEAST_BLOB_PX
        due = [
            b for b in blobs[large] if b["shot"] in tiles and self._blobs[b["body"]].due_s <= now_s
        ]
        if not due:
            return
        # The least often tried comes first, and of those the largest.
        blob = min(due, key=lambda blob: (self._blobs[blob["body"]].pause_s, -blob["pixels"]))
        self._blobs[blob["body"]].postpone(now_s)
        self._blob_s, tile = now_s, tiles[blob["shot"]]
        left, top, width, height = (float(blob[name]) for name in BOX)
        x = left + width / 2 + step_s * float(blob["vx_px_s"])
        y = top + height / 2 + step_s * float(blob["vy_px_s"])
        if height > _UPRIGHT * width and not blob["at_edge"]:
            best = self._best(frame, Window(x, y, _UPRIGHT_CROP * height), tile)
            poses = [best] if best and not self.is_taken(*best.joints[0]) else []
        else:
            around = Window(x, y, _AROUND_BLOB * max(width, height))
            poses = list(self._detected(frame, [around], tile))
        self.logits[blob["body"]] = -math.inf
        for pose in poses:
            middle = np.abs(pose.joints[pose.seen | ~pose.seen.any()].mean(axis=0) - (x, y))
            is_it = (
                middle < (width / 2, height / 2)
            ).all() and pose.stature_px > _LEAST_STATURE * height
            if is_it:
                self.logits[blob["body"]] = max(self.logits[blob["body"]], pose.logit)
            if pose.logit > _LEAST_LOGIT:
                yield Find(pose, tile, blob if is_it else None)

    def _detected(self, frame: Frame, windows: Sequence[Window], tile: Tile) -> Iterator[Pose]:
        hits = [
            hit
            for window in windows
            for hit in self.finder.detect(frame, window, tile.box)[:_MOST_TRIES]
            if hit.logit > _LEAST_DETECTION
        ]
        heads = [Head(hit.head.x, hit.head.y, hit.window.side) for hit in hits]
        for head in heads:
            self.neighbours.note(head, tile, frame.time_s)
        for hit, head in zip(hits, heads, strict=True):
            if not self.is_taken(head.x, head.y):
                pose = self._best(frame, hit.window, tile, head)
                if pose and pose.logit > _LEAST_LOGIT:
                    yield pose

    def _best(
        self, frame: Frame, window: Window, tile: Tile, head: Head | None = None
    ) -> Pose | None:
        """The best of the first two passes. If it is in doubt, `head`'s neighbours are hidden."""
        poses: list[Pose] = []
        for area in self.neighbours.areas(head, tile) if head else [tile.box]:
            if all(pose.logit < SURE_LOGIT for pose in poses):
                poses += islice(self.finder.passes(frame, window, area), 2)
        return max(poses, key=lambda pose: pose.logit, default=None)

"""Follows bodies from frame to frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mien.kernels import kernel
from mien.scene.assignment import FORE
from mien.scene.components import NONE, ROWS
from mien.scene.people import blobs, bodies, contact, grouping, parts, sightings
from mien.scene.people.bodies import BODY, MOST_BODIES
from mien.scene.people.faces import Box, FaceFilter, seat_faces
from mien.scene.people.movement import LAG_S, Movement, share_movement
from mien.scene.people.records import PARTS, REGION, SIGHTING
from mien.scene.people.regrouping import Regrouper
from mien.scene.people.sitters import Sitters
from mien.scene.people.stature import STATURE, learn_stature
from mien.scene.people.zones import Zone
from mien.scene.view import SceneView

_MOST_REGIONS = 2048


class Observed(NamedTuple):
    """One frame's findings. The next frame reuses the arrays."""

    sightings: np.ndarray
    """A `SIGHTING` for each body in view, be it a person or not."""
    regions: np.ndarray
    """Their `REGION`s."""
    zone_energies: np.ndarray
    """Each zone's motion energy; NaN if it could not be measured."""


class PeopleTracker:
    """Groups the foreground into bodies, and measures them. It never looks ahead.

    A track ends when its body is lost or has crossed another. `mien.scene.people.linking` joins
    tracks afterwards, and decides which are people.
    """

    def __init__(self, zones: Sequence[Zone] = (), excluded: Sequence[Zone] = ()) -> None:
        self._zones, self._excluded = zones, excluded
        self._bodies = np.zeros(MOST_BODIES, BODY)
        self._used = 0
        self._last_track = np.zeros(1, np.int64)
        self._stature = np.zeros(1, STATURE)
        self.believed = FaceFilter(self._stature)
        """Call it once a frame, for the faces to give to the scene model and to `update`."""
        self._regrouper = Regrouper(self._bodies, self._stature, self._last_track)
        self._overlaps = np.zeros((MOST_BODIES, blobs.MOST_BLOBS))
        self._claimed = np.zeros((MOST_BODIES, blobs.MOST_BLOBS), bool)
        self._sums = np.zeros((ROWS, len(PARTS)), parts.SUMS)
        self._sightings = np.zeros(MOST_BODIES, SIGHTING)
        self._regions = np.zeros(_MOST_REGIONS, REGION)
        self._shown = np.zeros(MOST_BODIES, np.int64)
        self._counts = np.zeros((MOST_BODIES, len(PARTS)), np.int64)
        self._doubtful = np.zeros(MOST_BODIES, np.int64)
        self._boxes = np.zeros((2, MOST_BODIES, 4))
        self._time_s: float | None = None
        self._relit_s = -np.inf
        self.kept: list[Box] = []
        """The boxes of proven people, which the scene model must not absorb."""
        self.heads: list[Box] = []
        """The boxes of heads that show no face yet."""

    def _start(self, view: SceneView) -> None:
        shape = view.mask.shape
        self._owned = np.empty(view.mask.size, blobs.RUN)
        self._movement = Movement(shape)
        self._start_shot(view)
        self._nobody = np.zeros(shape, np.uint8)
        allowed = np.full(shape, 255, np.uint8)
        for area in self._excluded:
            allowed[area.raster(shape, view.scale)] = 0
        self._find_blobs = blobs.BlobFinder(allowed)
        # One bit for each zone, so that a moved pixel is looked up once.
        self._zone_bits = np.zeros(shape, np.int64)
        for bit, zone in enumerate(self._zones):
            self._zone_bits[zone.raster(shape, view.scale) & (allowed > 0)] |= np.int64(1) << bit
        self._zone_energies = np.zeros(len(self._zones))

    def _start_shot(self, view: SceneView) -> None:
        self._bodies["track"], self._stature[:], self._used = 0, 0, 0
        self._sitters = Sitters(view.luma)
        self.believed.start_shot(view.time_s, view.scale)

    def update(
        self, view: SceneView, frame: int, faces: Sequence[tuple[int, Box]] = ()
    ) -> Observed:
        """`faces` has the track and the (left, top, width, height) display box of each face."""
        if self._time_s is None:
            self._start(view)
        step_s = LAG_S if self._time_s is None else max(view.time_s - self._time_s, 1e-4)
        last_s, self._time_s = self._time_s or 0.0, view.time_s
        if view.light_change:
            self._relit_s = view.time_s
        if view.cut:
            self._start_shot(view)
        mask, placed = view.mask, None
        if faces or self._sitters:
            mask, placed = self._sitters.update(view, faces, step_s)
        runs, found = self._find_blobs(mask)

        count = region_count = 0
        self.owners = self._nobody
        """(H, W) uint8: 0, or 4 × (1 + the body's row) + the part, for each pixel."""
        if len(runs) or self._used:
            self.owners = np.zeros(mask.shape, np.uint8)
            bodies.predict(self._bodies, last_s, step_s, *view.shift_px)
            owned = self._assign(view, mask, runs, found, placed, step_s)
            count, region_count = self._describe(view, owned, frame, step_s)
        self._movement.remember(view, self.owners)
        if count or self._zones:
            self._measure_movement(view, self._sightings[:count], step_s)
        if count:
            self._regrouper.update(self._used, self._sightings[:count], self.owners, view.time_s)
            bodies.learn_looks(self._bodies, view.cells, mask, self.owners, view.time_s, step_s)
        return Observed(self._sightings[:count], self._regions[:region_count], self._zone_energies)

    def _assign(
        self,
        view: SceneView,
        mask: np.ndarray,
        runs: np.ndarray,
        found: np.ndarray,
        faces: np.ndarray | None,
        step_s: float,
    ) -> np.ndarray:
        """Decide whose each foreground pixel is, and return the runs that are somebody's."""
        now_s, overlaps, stature = view.time_s, self._overlaps, self._stature
        every = self._bodies
        if faces is not None:
            seat_faces(every, faces, len(mask), now_s, self._last_track)
        grouping.count_overlaps(every, runs, len(found), step_s, overlaps)
        if grouping.find_unclear(every, len(found), overlaps, *mask.shape):
            contact.locate(every, mask, view.cells, step_s)
            grouping.count_overlaps(every, runs, len(found), step_s / 4, overlaps)
        grouping.claim_blobs(every, found, overlaps, self._claimed)
        grouping.adopt_blobs(every, found, overlaps, stature, mask.size, now_s, self._last_track)
        count = contact.share_runs(every, found, self._claimed, runs, view.cells, self._owned)
        owned = self._owned[:count]
        bodies.measure(every, owned)
        bodies.follow(every, stature, now_s, step_s, self._relit_s)
        learn_stature(stature, every, len(mask), mask.shape[1], step_s)
        self._used = sightings.retire(every, now_s)
        return owned

    def _describe(
        self, view: SceneView, owned: np.ndarray, frame: int, step_s: float
    ) -> tuple[int, int]:
        """Name the parts and fill the records, which are counted."""
        used, count, region_count = self._bodies[: self._used], 0, 0
        parts.find_joints(used, owned, view.cells, step_s)
        self._sightings["frame"], self._sightings["time_s"] = frame, view.time_s
        kept, heads = _list_bodies(used, view.scale, self._shown, self._boxes)
        self.kept, self.heads = self._boxes[0, :kept].tolist(), self._boxes[1, :heads].tolist()
        shown = self._shown[self._shown >= 0].tolist()
        support, components, cells = view.best[FORE], view.components, view.cells
        if self._sitters:
            support = np.where(view.cell_mask, support, np.int16(NONE))
        for count, index in enumerate(shown):
            parts.name_parts(
                used, index, owned, support, components, cells, self.owners, self._sums
            )
            sightings.describe_body(
                used,
                index,
                cells,
                self.owners,
                view.scale,
                self._last_track,
                self._sightings,
                count,
            )
            region_count += parts.collect_regions(
                self._sums,
                components,
                view.scale,
                self._sightings,
                count,
                self._regions[region_count:],
            )
        while self._sitters.there_all_along:
            own = self._sightings["face"] == self._sitters.there_all_along.pop()
            self._sightings["there_all_along"] |= own
        return len(shown), region_count

    def _measure_movement(self, view: SceneView, records: np.ndarray, step_s: float) -> None:
        moved, earlier, energy, reason = self._movement.find()
        if len(records):
            used = self._bodies[: self._used]
            since_s = view.time_s - LAG_S - step_s
            share_movement(used, moved, self.owners, earlier, since_s, self._counts, self._doubtful)
            sightings.add_movement(
                used,
                self._shown,
                self._counts,
                self._doubtful,
                energy,
                reason,
                step_s / LAG_S,
                records,
            )
        if self._zones:
            _sum_zones(moved, self._zone_bits, energy, self._zone_energies)


@kernel
def _list_bodies(
    used: np.ndarray, scale: int, shown: np.ndarray, boxes: np.ndarray
) -> tuple[int, int]:
    """List the rows of the bodies in view, and count the boxes to keep and the boxes of heads."""
    count = kept = heads = 0
    for index in range(len(used)):
        body = used[index]
        if not body.track or not (body.pixels or body.touching):
            continue
        shown[count] = index
        count += 1
        if body.proven and body.pixels:
            box = boxes[0, kept]
            box[0], box[2] = scale * body.left, scale * (body.right - body.left)
            box[1], box[3] = scale * body.top, scale * (body.bottom - body.top)
            kept += 1
        if body.pixels and not body.pinned:
            box = boxes[1, heads]
            box[0], box[1] = scale * (body.head_x - body.neck / 2), scale * body.crown
            box[2] = box[3] = scale * body.neck
            heads += 1
    for place in range(count, len(shown)):
        shown[place] = -1
    return kept, heads


@kernel
def _sum_zones(moved: np.ndarray, bits: np.ndarray, energy: float, totals: np.ndarray) -> None:
    for zone in range(len(totals)):
        count = 0
        for pixel in moved:
            count += (bits[pixel.y, pixel.x] >> zone) & 1
        totals[zone] = count * energy

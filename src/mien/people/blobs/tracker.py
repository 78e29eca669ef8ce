"""Follows blobs from frame to frame."""

import numpy as np

from mien.kernels import kernel
from mien.people.blobs import occlusion, rows, state
from mien.people.blobs.claims import adopt_blobs, claim_blobs, count_overlaps, find_unclear
from mien.people.blobs.height_prior import STATURE, learn_stature
from mien.people.blobs.merge_split import Regrouper
from mien.people.motion_energy import LAG_S
from mien.people.owners import MOST_BLOBS
from mien.people.records import ROUNDING_S, blank_rows
from mien.scene.foreground.run_length import RUN, find_blobs
from mien.scene.mixture.components import CELL
from mien.scene.view import SceneView

_MOST_PIECES = 512  # blobs in a frame; more are noise
_LOCATED_SLACK = 0.25  # of the usual, once a body has been located by its looks


class BlobTracker:
    """Groups foreground into bodies, be they people or not. It never looks ahead.

    A track ends when its body is lost or has crossed another.
    """

    def __init__(self, last_track: np.ndarray, shape: tuple[int, ...]) -> None:
        """`last_track` holds the last number given to a track. `shape` is the working picture's."""
        self._bodies, self._stature = np.zeros(MOST_BLOBS, state.BODY), np.zeros(1, STATURE)
        self._last_track, self._used = last_track, 0
        self._regrouper = Regrouper(self._bodies, self._stature, last_track)
        self._owned = np.empty(shape[0] * shape[1], RUN)
        self._time_s: float | None = None
        self._relit_s, self._step_s = -np.inf, LAG_S

    def restart(self) -> None:
        self._bodies["id"], self._stature[:], self._used = 0, 0, 0

    def drop(self, body: int) -> None:
        self._bodies["id"][self._bodies["id"] == body] = 0

    def update(
        self, view: SceneView, mask: np.ndarray, owners: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Share out `mask`, and mark it in `owners`. Returns each body's `BODY_ROW` and slot."""
        if self._time_s is not None:
            self._step_s = max(view.time_s - self._time_s, ROUNDING_S)
        last_s, self._time_s, step_s = self._time_s or 0.0, view.time_s, self._step_s
        if view.light_change:
            self._relit_s = view.time_s
        runs, blobs = find_blobs(mask, True, _MOST_PIECES)
        if not len(runs) and not self._used:
            return blank_rows(0), np.empty(0, np.int64)

        state.predict(self._bodies, last_s, step_s, *view.shift_px)
        overlaps = count_overlaps(self._bodies, runs, len(blobs), step_s)
        if find_unclear(self._bodies, overlaps, *mask.shape):
            occlusion.locate(self._bodies, mask, view.cells, step_s)
            overlaps = count_overlaps(self._bodies, runs, len(blobs), _LOCATED_SLACK * step_s)
        kept, times_s = (self._bodies, self._stature), (view.time_s, step_s, self._relit_s)
        self._used, count = _settle(
            *kept, self._last_track, runs, blobs, overlaps, view.cells, *times_s, self._owned
        )
        records, used = blank_rows(self._used), self._bodies[: self._used]
        records["time_s"] = view.time_s
        slots = rows.describe(
            used, self._owned[:count], view.cells, view.scale, self._last_track, owners, records
        )
        return records[: len(slots)], slots

    def learn(
        self, view: SceneView, mask: np.ndarray, owners: np.ndarray, records: np.ndarray
    ) -> None:
        """End the frame, once `update`'s records have their motion energy."""
        if len(records):
            self._regrouper.update(self._used, records, owners, view.time_s)
            state.learn_looks(self._bodies, view.cells, mask, owners, view.time_s, self._step_s)


@kernel
def _settle(
    every: np.ndarray,
    stature: np.ndarray,
    last_track: np.ndarray,
    runs: np.ndarray,
    blobs: np.ndarray,
    overlaps: np.ndarray,
    cells: np.ndarray,
    now_s: float,
    step_s: float,
    relit_s: float,
    owned: np.ndarray,
) -> tuple[int, int]:
    """Share out the blobs, and update `every` body. Counts the rows in use and runs `owned`."""
    height, width = CELL * cells.shape[1], CELL * cells.shape[2]
    claimed = claim_blobs(every, blobs, overlaps)
    adopt_blobs(every, blobs, overlaps, stature, height * width, now_s, last_track)
    owned = occlusion.share_runs(every, blobs, claimed, runs, cells, owned)
    state.measure(every, owned)
    state.follow(every, stature, now_s, step_s, relit_s)
    learn_stature(stature, every, height, width, step_s)
    return rows.retire(every, now_s), len(owned)

"""The whole picture: tiles, cuts, camera motion, changes of light, and time with no picture."""

import math
from collections import deque
from typing import TYPE_CHECKING

from mien.pipeline.context import (
    Findings,
    FrameMeasurer,
    Interpreting,
    Joining,
    Measuring,
    Sighting,
)
from mien.results import Coding, Event, Span, Timeline
from mien.results.storage.columns import RecordLog
from mien.shots import Framing, Shots, stored
from mien.shots.framing import longest_step_s
from mien.signal import SIGNALS, Signal

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from mien.video import Frame

CUT = "cut"
FROZEN, NO_PICTURE = "frozen", "no_picture"

# A chunk goes on for this long for a tile whose edges the next one can't find.
_TILE_PATIENCE_S = 120.0


class _Measurer(FrameMeasurer):
    def __init__(self, given: Measuring) -> None:
        from mien.shots.tracker import ShotTracker

        self._tracker = ShotTracker()
        self._ready: deque[Framing] = deque()
        self._rows = RecordLog(given.folder / stored.FILE, stored.TILE_ROW)

    def update(self, frame: "Frame", found: Findings) -> Framing:
        if not self._ready:
            self._ready.extend(map(self._tracker.update, [frame, *found.coming]))
        framing = self._ready.popleft()
        for row in stored.rows_of(framing, frame.index, frame.time_s):
            self._rows.append(row)
        return framing

    def sightings(self, own: Framing) -> "Iterator[Sighting]":
        for tile in own.tiles:
            state = tile.camera_moving, tile.light_change, tile.cut
            yield Sighting("tile", tile.id, tile.box, _TILE_PATIENCE_S, state)
            if tile.frozen:  # only a tracker that saw it stop can know
                yield Sighting("freeze", tile.id, tile.box, math.inf)

    def close(self) -> None:
        self._rows.flush()


def _join(given: Joining) -> None:
    from mien.pipeline.chunks.joining import join_records

    join_records(given.chunks, "shots", given.folder, stored.FILE, shot="shots")


def _interpret(recording: Interpreting) -> Coding:
    """Hands on `Shots`, takes holes out of the timeline, and lists them and freezes in the run."""
    from mien.pipeline.interpret.close_ups import without_background

    shots = Shots.load(recording.records("shots"))
    shots = shots.with_fixed_cameras(without_background(recording, shots))
    recording.found["shots"] = shots
    timeline, holes = _without_holes(recording.timeline, 1 / recording.run["fps"])
    recording.timeline, frozen = timeline, shots.frozen_frames
    freezes = timeline.runs(None, "", frozen, 0 * frozen, [FROZEN])
    recording.run["no_picture"] = [
        {"start_s": round(span.start_s, 6), "end_s": round(span.end_s, 6), "reason": span.reason}
        for span in sorted(holes + freezes, key=lambda span: span.start_s)
    ]
    cuts = [_cut(time_s) for time_s in shots.cuts_s.tolist()]
    return Coding(cuts, [Span(None, CUT, *interval) for interval in timeline.decoded])


def _without_holes(timeline: Timeline, period_s: float) -> tuple[Timeline, list[Span]]:
    times_s, ends_s = timeline.times_s, timeline.ends_s.copy()
    before = ends_s - times_s > longest_step_s(period_s)
    holes = zip((times_s[before] + period_s).tolist(), ends_s[before].tolist(), strict=True)
    ends_s[before] = times_s[before] + period_s
    spans = [Span(None, "", *hole, NO_PICTURE) for hole in holes]
    return Timeline(timeline.frames, times_s, ends_s), spans


def _cut(time_s: float) -> Event:
    return Event(None, CUT, time_s, time_s, time_s)


class _LiveCuts:
    def update(self, time_s: float, faces: object, found: Findings) -> "Iterable[Event]":
        return [_cut(time_s)] if found["shots"].cut else []

    def finish(self) -> "Iterable[Event]":
        return []


SIGNALS.add(
    Signal(
        name="shots",
        version=2,
        runs="when_needed",
        measure=_Measurer,
        join=_join,
        interpret=_interpret,
        live=lambda _: _LiveCuts(),
        events={CUT: "#7a7f87"},
    )
)

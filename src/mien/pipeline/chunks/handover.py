"""Where one chunk ends: in the first frame in which a later one sees all that it sees.

A tracker that has just started knows less than one that has followed the recording: not that the
picture froze a minute ago, nor where someone lies asleep. So chunks overlap until they agree. Each
publishes what it saw in its opening, and the one before compares that with its own view.
"""

import math
import pickle
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mien.files import replacing
from mien.pipeline.context import Sighting
from mien.video.frame import Box, Frame

# A chunk's opening lies between these times after its first frame. Before it, filters are settling
# and faces' shapes are being fitted.
WARM_UP_S, OPENING_S = 3.0, 25.0
# For this long into an opening, what is seen must also be in the same state.
_SAME_STATE_S = 6.0
_LEAST_OVERLAP = 0.6  # of two boxes on the same thing: their intersection over their union
_POLL_S = 0.02

Sightings = Mapping[str, Sequence[Sighting]]
"""Each signal's, in one frame."""


class Handover(NamedTuple):
    chunk: int
    """The number of the chunk that takes over."""
    time_s: float
    frame: int
    later_frame: int
    """The first frame that is the later chunk's, as the earlier one numbers it and as it does."""
    continued: dict[str, dict[int, int]]
    """For each signal, the later chunk's tracks that continue the earlier one's."""


class _View(NamedTuple):
    time_s: float
    frame: int
    sightings: Sightings


class Opening:
    """Gathers what a chunk sees at its start, and publishes it as the file `path`."""

    def __init__(self, path: Path) -> None:
        self._path, self._first_s = path, math.inf
        self._views: list[_View] | None = []

    def update(self, frame: Frame, sightings: Callable[[], Sightings]) -> None:
        self._first_s = min(self._first_s, frame.time_s)
        if frame.time_s > self._first_s + OPENING_S:
            self.publish()
        elif self._views is not None and frame.time_s >= self._first_s + WARM_UP_S:
            self._views.append(_View(frame.time_s, frame.index, sightings()))

    def publish(self) -> None:
        if self._views is not None:
            with replacing(self._path) as draft:
                draft.write_bytes(pickle.dumps(self._views))
            self._views = None


class LaterChunks:
    """The openings of the chunks that may take over, each read when its time has come.

    `chunks` has the number, start and opening's path of each. `waiting` is called while an opening
    is not yet published, and may raise.
    """

    def __init__(
        self, chunks: Sequence[tuple[int, float, Path]], waiting: Callable[[], object]
    ) -> None:
        self._chunks, self._waiting = deque(chunks), waiting
        self._views: deque[_View] = deque()
        self._number, self._since_s = 0, math.inf

    def handover(self, frame: Frame, sightings: Callable[[], Sightings]) -> Handover | None:
        """None if this frame is still the earlier chunk's."""
        view = self._view_at(frame.time_s)
        if view is None:
            return None
        self._since_s = min(self._since_s, frame.time_s)
        waited_s, continued = frame.time_s - self._since_s, {}
        for name, own in sightings().items():
            pairs = matches(own, view.sightings[name])
            if not all(_is_settled(each, pairs.get(n), waited_s) for n, each in enumerate(own)):
                return None
            continued[name] = {later.track: own[n].track for n, later in pairs.items()}
        return Handover(self._number, frame.time_s, frame.index, view.frame, continued)

    def _view_at(self, time_s: float) -> _View | None:
        while True:
            while self._views and self._views[0].time_s < time_s:
                self._views.popleft()
            if self._views or not self._chunks or time_s < self._chunks[0][1] + WARM_UP_S:
                return self._views[0] if self._views and self._views[0].time_s == time_s else None
            self._number, _, path = self._chunks.popleft()
            while not path.exists():
                self._waiting()
                time.sleep(_POLL_S)
            self._views = deque(pickle.loads(path.read_bytes()))


def _is_settled(own: Sighting, later: Sighting | None, waited_s: float) -> bool:
    if later is None:
        return waited_s >= own.patience_s
    return later.state == own.state or waited_s >= _SAME_STATE_S


def matches(earlier: Sequence[Sighting], later: Sequence[Sighting]) -> dict[int, Sighting]:
    """By their places in `earlier`, the `later` sightings of the same things, one to one."""
    overlaps = [
        (_overlap(one.box, other.box), place, other_place)
        for place, one in enumerate(earlier)
        for other_place, other in enumerate(later)
        if one.kind == other.kind
    ]
    pairs: dict[int, int] = {}
    for overlap, place, other_place in sorted(overlaps, reverse=True):
        if overlap > _LEAST_OVERLAP and place not in pairs and other_place not in pairs.values():
            pairs[place] = other_place
    return {place: later[other_place] for place, other_place in pairs.items()}


def _overlap(one: Box, other: Box) -> float:
    across, down = (
        max(min(one[n] + one[n + 2], other[n] + other[n + 2]) - max(one[n], other[n]), 0)
        for n in (0, 1)
    )
    return across * down / max(one[2] * one[3] + other[2] * other[3] - across * down, 1)

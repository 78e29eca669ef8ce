"""Follow a face through the coming frames while the tracker is still busy with this one."""

import os
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor

from mien.face.stride import Stride, next_stride
from mien.video import Frame

BATCH = 8
"""Frames are handed over this many at a time, so the tracker can use twice as many coming ones."""
_MOST_LANES = 4


def lanes() -> Executor:
    """Threads that start when they are first needed, and end when this is collected."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_LANES), "mien-mesh")


class Foresight:
    """A stride depends only on its frame and on the one before, so any thread can take it."""

    def __init__(self, first: Stride, whole_mesh_s: float) -> None:
        self.latest, self._whole_mesh_s = first, whole_mesh_s
        self._ready: deque[Stride | None] = deque()
        self._ordered: Future[deque[Stride | None]] | None = None

    def take(self, frame: Frame, coming: Sequence[Frame], lanes: Executor) -> Stride | None:
        """The stride into `frame`, or None if the face is gone. `coming` must come next."""
        if not self._ready:
            self._ready = self._ordered.result() if self._ordered else self._through([frame])
            batch = coming[len(self._ready) - 1 :][:BATCH] if self._ready[-1] else ()
            self._ordered = lanes.submit(self._through, batch) if batch else None
        return self._ready.popleft()

    def _through(self, frames: Sequence[Frame]) -> deque[Stride | None]:
        strides: deque[Stride | None] = deque()
        for frame in frames:
            stride = next_stride(self.latest, frame, self._whole_mesh_s)
            strides.append(stride)
            if stride is None:
                break
            self.latest = stride
        return strides

"""Run the mesh on the next frame while the tracker is still busy with this one."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from itertools import cycle

from mien.face.crops import Window
from mien.face.look import Look, look_at
from mien.face.mesh import Mesh
from mien.video import Frame

_LANES = 2


class Foresight:
    """A look depends only on its frame and window, so where it is taken changes no result."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh, self._lanes = mesh, [_Lane() for _ in range(_LANES)]
        self._frame: Frame | None = None
        self._ordered: dict[Window, Future[Look | None]] = {}

    def order(self, frame: Frame, windows: Iterable[Window]) -> None:
        # A face keeps to its lane, whose weights then stay in that core's cache.
        lanes = zip(windows, cycle(self._lanes))
        self._frame, self._ordered = frame, {w: lane.order(frame, w) for w, lane in lanes}

    def look(self, frame: Frame, window: Window) -> Look | None:
        if frame is self._frame and window in self._ordered:
            return self._ordered[window].result()
        return look_at(self._mesh, frame, window)


class _Lane:
    """A thread with its own mesh. It starts with the first order, and ends when it is collected."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "mien-mesh")

    @cached_property
    def _mesh(self) -> Mesh:
        return Mesh()

    def order(self, frame: Frame, window: Window) -> Future[Look | None]:
        return self._pool.submit(look_at, self._mesh, frame, window)

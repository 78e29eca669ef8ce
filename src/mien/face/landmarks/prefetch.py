"""Follow a face through a batch of frames at once, which is quicker than one by one."""

from collections import deque
from collections.abc import Sequence

from mien.face.landmarks.keyframes import FlowState, TrackStep, next_flow_state, steps_of
from mien.video import Frame


class Prefetcher:
    """A `FlowState` depends only on its frame and on the one before, so batches change nothing."""

    def __init__(self, first: FlowState, whole_mesh_s: float) -> None:
        self._last: FlowState | None = first
        self._whole_mesh_s = whole_mesh_s
        self._ready: deque[TrackStep] = deque()

    def take(self, frame: Frame, coming: Sequence[Frame]) -> TrackStep | None:
        """The step into `frame`, or None if the face is gone. `coming` must come next."""
        if not self._ready:
            self._ready.extend(steps_of(self._follow([frame, *coming])))
        return self._ready.popleft() if self._ready else None

    def _follow(self, frames: Sequence[Frame]) -> list[FlowState]:
        """A state for each frame, until the face is lost."""
        flow_states = []
        for frame in frames:
            self._last = self._last and next_flow_state(self._last, frame, self._whole_mesh_s)
            if self._last:
                flow_states.append(self._last)
        return flow_states

"""Stream frames through the signals' measurers, into compact records on disk."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np

from mien.pipeline import warm_up
from mien.pipeline.context import Findings, FrameMeasurer, Measuring, Sighting
from mien.pipeline.settings import Settings
from mien.pipeline.threads import Behind, libraries_unthreaded
from mien.results.storage.columns import RecordLog
from mien.results.storage.folder import FRAMES, MEASURED
from mien.signal import SIGNALS, Signal
from mien.video import Frame, Video

_FRAME_RECORD = np.dtype([("frame", "<i8"), ("time_s", "<f8")])


class Measurer:
    """Feeds frames, from a file or a stream, to `signals`: by default all that `settings` asks for.

    Everything is written under `draft`, and is whole once the `with` block ends.
    """

    def __init__(
        self,
        draft: Path,
        settings: Settings,
        fps: float,
        *,
        signals: Iterable[Signal] | None = None,
        video: Video | None = None,
        threaded: bool = False,
        batch_size: int = 1,
    ) -> None:
        self._frames = RecordLog(draft / FRAMES, _FRAME_RECORD)
        self._behind, self._exits = Behind(batch_size, threaded=threaded), ExitStack()
        self._found, self._threaded = Findings(), threaded
        self.measurers: dict[str, FrameMeasurer] = {}
        for signal in settings.signals if signals is None else signals:
            if signal.measure:
                (folder := draft / MEASURED / signal.name).mkdir(exist_ok=True)
                given = Measuring(draft, folder, settings, fps, video, self._behind.run)
                self.measurers[signal.name] = signal.measure(given)

    def look_ahead(self, sampled: Iterable[Frame]) -> None:
        """For a file: frames from all over it, before the first `update`."""
        takers = [each for name, each in self.measurers.items() if SIGNALS[name].samples_ahead]
        sampled = list(sampled) if len(takers) > 1 else sampled
        for measurer in takers:
            measurer.look_ahead(sampled)

    def update(self, frame: Frame, coming: Sequence[Frame] = ()) -> Findings:
        """What each signal found. It lasts until the next frame."""
        self._frames.append((frame.index, round(frame.time_s, 6)))
        found = self._found
        found.coming = coming
        for name, measurer in self.measurers.items():
            found[name] = measurer.update(frame, found)
        return found

    def sightings(self) -> dict[str, list[Sighting]]:
        """What each signal follows in the latest frame."""
        return {name: [*own.sightings(self._found[name])] for name, own in self.measurers.items()}

    def summaries(self) -> dict[str, Any]:
        return {name: measurer.summary() for name, measurer in self.measurers.items()}

    def __enter__(self) -> Self:
        from mien.kernels import announcing_compilation

        self._exits.enter_context(libraries_unthreaded())
        self._exits.enter_context(announcing_compilation(self._share_compiling))
        for measurer in reversed(self.measurers.values()):
            self._exits.callback(measurer.close)
        return self

    def _share_compiling(self) -> None:
        """The faces' kernels come first, so another core can do the foreground's meanwhile."""
        if self._threaded and self.measurers.keys() >= {"face", "foreground"}:
            self._exits.enter_context(warm_up.compiling_foreground())

    def __exit__(self, *_: object) -> None:
        with self._exits:
            self._behind.finish()
            self._frames.flush()

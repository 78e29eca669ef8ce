"""What a signal is given to measure, to join chunks and to interpret."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq

from mien import signal
from mien.pipeline.settings import Settings
from mien.results import Coding, Timeline
from mien.results.storage.columns import TableWriter, numpy_columns
from mien.results.storage.folder import MEASURED

if TYPE_CHECKING:
    from mien.pipeline.chunks.joining import Chunk
    from mien.video import Frame, Video
    from mien.video.frame import Box


@dataclass(frozen=True)
class Measuring:
    draft: Path
    """The result that is being written."""
    folder: Path
    """The signal's own, for its records."""
    settings: Settings
    fps: float
    video: "Video | None"
    """None for a live source, and for one chunk of a file."""
    later: Callable[[Callable[[], object]], None]
    """Makes a call in turn, perhaps on the storing thread. Live, it is made at once."""


class Findings(dict[str, Any]):
    """What each signal's `update` last returned: in this frame, if it has had its turn."""

    coming: "Sequence[Frame]" = ()
    """The rest of this frame's batch, on which a measurer may work ahead."""


class Sighting(NamedTuple):
    """Something that a tracker follows, as two chunks compare it where they overlap."""

    kind: str
    track: int
    box: "Box"
    patience_s: float
    """How long the earlier chunk goes on for it, if the later one has nothing of the kind there."""
    state: Hashable = None
    """What both should also agree on, if they soon can."""


class FrameMeasurer:
    """Takes a recording's frames in order, and stores records that are whole after `close`."""

    def look_ahead(self, sampled: "Iterable[Frame]") -> None:
        """Take frames from all over a file, if the signal `samples_ahead`."""

    def update(self, frame: "Frame", found: Findings) -> Any:
        """Returns what other signals, and live events, may need of this frame."""

    def sightings(self, own: Any) -> Iterable[Sighting]:
        """What it follows in the frame for which `update` returned `own`."""
        return ()

    def close(self) -> None:
        pass

    def summary(self) -> Any:
        """Once a chunk is closed: what `Signal.join` needs besides records. It is never stored."""


@dataclass(frozen=True)
class Joining:
    draft: Path
    folder: Path
    """The signal's own, for the records of the whole recording."""
    settings: Settings
    video: "Video"
    chunks: "Sequence[Chunk]"


@dataclass
class Interpreting:
    draft: Path
    settings: Settings
    timeline: Timeline
    run: dict[str, Any]
    """`run.json` so far, with `width`, `height` and `fps`. A signal may add entries."""
    coding: Coding = field(default_factory=Coding)
    """The events and spans of the signals that came before."""
    found: dict[str, Any] = field(default_factory=dict)
    """What those signals handed on, each under its own name."""

    def ran(self, name: str) -> bool:
        return name in self.run["signals"]

    def records(self, name: str) -> Path:
        """The folder into which a signal measured."""
        return self.draft / MEASURED / name

    def writer(self, table: str) -> TableWriter:
        return TableWriter(self.draft / signal.tables()[table].file)

    def columns(self, table: str, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Whole columns of a table that an earlier signal wrote."""
        with pq.ParquetFile(self.draft / signal.tables()[table].file) as file:
            return numpy_columns(file.read(names, use_threads=False))

"""What a signal needs to join its chunks' records, as if one tracker had made them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mien.pipeline.chunks.handover import Handover
from mien.results.storage.columns import RecordLog, read_records
from mien.results.storage.folder import MEASURED
from mien.video.decoding import LostSpan


class MeasuredChunk(NamedTuple):
    draft: Path
    """Laid out as a result's, with frames and tracks that are numbered in the chunk's own way."""
    lost: list[LostSpan]
    summaries: dict[str, Any]
    """From each signal's `FrameMeasurer.summary`."""
    handover: Handover | None
    """None if it went on to the recording's end."""


class Numbering:
    """Gives a chunk's tracks their numbers in the whole recording. Negative ones mean no track."""

    def __init__(self, unused: Iterator[int], continued: Mapping[int, int]) -> None:
        self.continued = continued
        self._numbers = defaultdict(unused.__next__, continued)

    def __getitem__(self, track: int) -> int:
        return track if track < 0 else self._numbers[track]

    def of(self, tracks: np.ndarray) -> np.ndarray:
        own, places = np.unique(tracks, return_inverse=True)
        return np.array([self[track] for track in own.tolist()], tracks.dtype)[places]


@dataclass(frozen=True)
class Chunk:
    """The part of a measured chunk that counts: from `start_s` up to `end_s`."""

    measured: MeasuredChunk
    start_s: float
    end_s: float
    frames: tuple[float, float]
    """The same bounds, in its own frame numbers."""
    frame_shift: int
    """What turns those into the recording's."""
    numberings: Mapping[str, Numbering]
    """By signal."""

    def folder(self, signal: str) -> Path:
        return self.measured.draft / MEASURED / signal

    def own(self, records: np.ndarray, **signal_of_field: str) -> np.ndarray:
        """Those of some records that count, renumbered in `frame` and in the fields given."""
        rows = records[(records["frame"] >= self.frames[0]) & (records["frame"] < self.frames[1])]
        rows["frame"] += self.frame_shift
        for field, signal in signal_of_field.items():
            rows[field] = self.numberings[signal].of(rows[field])
        return rows

    def records(self, path: Path, **signal_of_field: str) -> Iterator[np.ndarray]:
        """The same for a `RecordLog`, in pieces."""
        return (self.own(piece, **signal_of_field) for piece in read_records(path))


def in_turn(measured: Sequence[MeasuredChunk], signals: Iterable[str]) -> list[Chunk]:
    """The first chunk, the one that it handed over to, and so on."""
    unused = {name: count(1) for name in signals}
    numberings = {name: Numbering(numbers, {}) for name, numbers in unused.items()}
    chunks, own, start_s, first, shift = [], measured[0], -math.inf, 0, 0
    while end := own.handover:
        chunks.append(Chunk(own, start_s, end.time_s, (first, end.frame), shift, numberings))
        numberings = {
            name: Numbering(unused[name], {new: earlier[old] for new, old in pairs.items()})
            for name, earlier in numberings.items()
            for pairs in [end.continued.get(name, {})]
        }
        own, start_s, first = measured[end.chunk], end.time_s, end.later_frame
        shift += end.frame - end.later_frame
    return [*chunks, Chunk(own, start_s, math.inf, (first, math.inf), shift, numberings)]


def write_records(path: Path, pieces: Iterator[np.ndarray]) -> None:
    """Make a `RecordLog` of at least one piece."""
    first = next(pieces)
    log = RecordLog(path, first.dtype)
    log.extend(first)
    for piece in pieces:
        log.extend(piece)
    log.flush()


def join_records(
    chunks: Sequence[Chunk], signal: str, folder: Path, name: str, **signal_of_field: str
) -> None:
    """Join a signal's file `name` into `folder`. Each field given holds a signal's tracks."""
    pieces = (c.records(c.folder(signal) / name, **signal_of_field) for c in chunks)
    write_records(folder / name, (piece for own in pieces for piece in own))

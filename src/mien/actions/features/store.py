"""Records on disk: a file for each track, and a description of their fields and feature sets."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mien.actions.features.record import (
    GABOR,
    REASON_FIELDS,
    REASON_NAMES,
    RECORD,
    RECORD_SETS,
    fields_of,
    record_type,
    versions,
)
from mien.errors import MienError
from mien.face.warp import WARP_VERSION

FORMAT = 2
_FORMAT_FILE = "format.json"
_ROWS_IN_PIECE = 2048
_FORMAT_1_FIELDS = [
    *(["time_s", "<f8"], ["frame", "<i4"], ["track", "<i4"]),
    *(["yaw_deg", "<f2"], ["pitch_deg", "<f2"], ["outer_eye_px", "<f2"], ["opening", "<f2", [2]]),
    *(["eyes_reason", "u1", [2]], ["brows_reason", "u1"], ["mouth_reason", "u1"]),
    [GABOR, "i1", [2, 216]],
]


class FeatureWriter:
    """Appends records to a file for each track."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: list[bytes] = []
        folder.mkdir(parents=True, exist_ok=True)
        described = {
            "format": FORMAT,
            "fields": RECORD.descr,
            "feature_sets": {name: own for name, own in versions().items() if name in RECORD_SETS},
            "warp": WARP_VERSION,
            "reasons": REASON_NAMES,
        }
        (folder / _FORMAT_FILE).write_text(json.dumps(described), encoding="utf-8")

    def add(self, record: np.ndarray) -> None:
        self._held.append(record.tobytes())
        if len(self._held) == _ROWS_IN_PIECE:
            self.close()

    def extend(self, records: np.ndarray) -> None:
        self._held.append(records.tobytes())
        self.close()

    def close(self) -> None:
        """Write what is held. Nothing is kept for a track, so a crowd costs no memory."""
        records = np.frombuffer(b"".join(self._held), RECORD)
        self._held = []
        for track in np.unique(records["track"]).tolist():
            with (self._folder / f"{track}.records").open("ab") as file:
                file.write(records[records["track"] == track].tobytes())


def stored_records(folder: Path) -> Iterator[np.ndarray]:
    """All that a `FeatureWriter` of this run wrote into `folder`, in pieces, track after track."""
    for path in sorted(folder.glob("*.records"), key=lambda path: int(path.stem)):
        yield from _pieces(path, RECORD)


def _pieces(path: Path, record: np.dtype) -> Iterator[np.ndarray]:
    with path.open("rb") as file:
        while len(piece := np.fromfile(file, record, _ROWS_IN_PIECE)):
            yield piece


class Features:
    """The stored records of some tracks, with those `feature_sets` that this release can read.

    Features of another frontal warp are refused, so that none are mixed in training or scoring.
    """

    def __init__(self, folder: Path, tracks: Sequence[int]) -> None:
        try:
            described = _migrated(json.loads((folder / _FORMAT_FILE).read_text(encoding="utf-8")))
            self._stored = np.dtype([tuple(field) for field in described["fields"]])
            stored_sets = described["feature_sets"].items()
            self.feature_sets = [name for name, own in stored_sets if versions().get(name) == own]
            same = (described["format"], described["warp"]) == (FORMAT, WARP_VERSION)
            self._reasons = np.array(list(map(REASON_NAMES.index, described["reasons"])), np.uint8)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise MienError(f"{folder} holds no face features: code the video again.") from error
        if not same or GABOR not in self.feature_sets:
            raise MienError(
                f"The face features in {folder} are of another version of Mien: "
                "code the video again."
            )
        self._paths = [folder / f"{track}.records" for track in tracks]

    def __iter__(self) -> Iterator[np.ndarray]:
        """The records in pieces, track after track."""
        for path in self._paths:
            if not path.is_file() or path.stat().st_size % self._stored.itemsize:
                raise MienError(f"{path} is missing or cut short: code the video again.")
            yield from map(self._current, _pieces(path, self._stored))

    def _current(self, stored: np.ndarray) -> np.ndarray:
        """Fields go by their names, and so do reasons. A field that wasn't stored is zero."""
        records = np.zeros(len(stored), record_type(self.feature_sets))
        for name in set(fields_of(records)) & set(fields_of(stored)):
            records[name] = self._reasons[stored[name]] if name in REASON_FIELDS else stored[name]
        return records


def _migrated(described: dict[str, Any]) -> dict[str, Any]:
    if described["format"] != 1:
        return described
    return {
        "format": FORMAT,
        "fields": _FORMAT_1_FIELDS,
        "feature_sets": {GABOR: described["basis"]},
        "warp": 1,
        "reasons": described["reasons"],
    }

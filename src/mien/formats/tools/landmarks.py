"""The 68 facial landmarks, which a result keeps in its private folder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien.errors import MienError
from mien.formats.numeric import rounded, write_numbers
from mien.formats.registry import FORMATS, Format
from mien.formats.selection import ExportSelection
from mien.results import Result

POINTS = 68


def are_stored(result: Result) -> bool:
    return "face" in result.run["signals"] and result.records("face").is_dir()


class Landmarks:
    """Finds the points of the faces table's rows, by frame and centre. Ask in order of time."""

    def __init__(self, result: Result) -> None:
        from mien.pipeline.measure.face_store import FaceStore

        self._records = FaceStore(result.records("face")).records()
        self._held: np.ndarray = next(self._records, np.zeros(0))

    def of(self, faces: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The columns `x_0` to `y_67`, in pixels."""
        frames, held = faces["frame"], self._held
        offsets_px = np.zeros((0, POINTS, 2))
        if len(frames):
            while held["frame"][-1] <= frames[-1]:
                if (more := next(self._records, None)) is None:
                    break
                self._held = held = np.concatenate([held[held["frame"] >= frames[0]], more])
            places = {key: place for place, key in enumerate(_keys(held))}
            offsets_px = held["landmark_offsets_px"][[places[key] for key in _keys(faces)]]
        return {
            f"{name}_{point}": rounded(faces[f"{name}_px"] + offsets_px[:, point, axis], 1)
            for axis, name in enumerate("xy")
            for point in range(POINTS)
        }


def _keys(rows: np.ndarray | dict[str, np.ndarray]) -> Iterator[tuple]:
    return zip(*(rows[name].tolist() for name in ("frame", "x_px", "y_px")), strict=True)


def with_empty_last(
    pieces: Iterator[dict[str, np.ndarray]], names: list[str]
) -> Iterator[dict[str, np.ndarray]]:
    """The pieces that have rows, and then one with none, so that there is always a header."""
    yield from (piece for piece in pieces if len(piece["frame"]))
    yield dict.fromkeys(["frame", "number", "time_s", *names], np.zeros(0, int))


def write(path: Path, selection: ExportSelection) -> None:
    if not are_stored(selection.result):
        raise MienError(
            f"{selection.result.folder} has lost its private folder, with the landmarks"
        )
    landmarks, names = Landmarks(selection.result), ["x_px", "y_px"]
    pieces = (
        {"frame": faces["frame"], "time_s": faces["time_s"], "person": faces["number"]}
        | landmarks.of(faces)
        for faces in with_empty_last(selection.columns("faces", names), names)
    )
    write_numbers(path, pieces, header=True)


FORMATS.add(
    Format(
        "landmarks",
        ".csv",
        "68 points of each face, in pixels",
        needs=("faces",),
        write=write,
        advice=lambda selection: selection.numbering("the column person", 1),
    )
)

"""Per-frame values, a piece at a time: packed for the page, or as arrays for drawing."""

import base64
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from mien.results import Result
from mien.results.columns import numpy_columns

Columns = dict[str, np.ndarray]

# The only columns that reach the page. None describes the shape of a face.
_BOX = "left_px|top_px|width_px|height_px"
_SHOWN = {
    "faces": f"{_BOX}|yaw_deg|pitch_deg|roll_deg|.+_score",
    "people": f"{_BOX}|(.+_)?[xy]_px|speed|motion_energy",
    "zones": "motion_energy",
}
_LARGEST, _NULL = 32767, -32768


def pieces(result: Result, table: str) -> Iterator[tuple[str, Columns]]:
    """A person's or zone's name, with their next rows: `frame`, `time_s` and the shown columns."""
    owner = "zone" if table == "zones" else "person"
    for batch in result.batches(table):
        names = [name for name in batch.schema.names if re.fullmatch(_SHOWN[table], name)]
        columns = numpy_columns(batch.select([owner, "frame", "time_s", *names]))
        owners = columns.pop(owner)
        for name in dict.fromkeys(owners):
            if name is not None:
                rows = np.flatnonzero(owners == name)
                yield name, {column: values[rows] for column, values in columns.items()}


def packed_frames(result: Result) -> dict[str, str]:
    timeline = result.timeline
    return {
        "numbers": _text(timeline.frames, "<i4"),
        "times": _text(timeline.times_s, "<f8"),
        "ends": _text(timeline.ends_s, "<f8"),
    }


def packed_pieces(result: Result) -> Iterator[dict[str, Any]]:
    """Each value as 16 bits, in steps of its column's `scale`. `rows` count decoded frames."""
    for table in _SHOWN:
        for owner, columns in pieces(result, table):
            rows = result.timeline.frames.searchsorted(columns.pop("frame"))
            del columns["time_s"]
            values = np.array(list(columns.values()), np.float32)
            known = np.isfinite(values)
            largest = np.abs(values).max(axis=1, where=known, initial=1e-9)
            scales = largest.astype(float) / _LARGEST
            steps = np.where(known, np.rint(values / scales[:, None]), _NULL)
            yield {
                "table": table,
                "owner": owner,
                "columns": list(columns),
                "scales": scales.tolist(),
                "rows": _text(rows, "<i4"),
                "values": [_text(column, "<i2") for column in steps],
            }


def _text(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()

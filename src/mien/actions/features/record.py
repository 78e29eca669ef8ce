"""The record that describes one face in one frame, with its feature sets side by side."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from mien.actions.features import gabor
from mien.actions.features.mesh import BLOCKS, MESH, TRUNK, mesh_basis, mesh_codes
from mien.actions.features.pca import basis
from mien.actions.features.regions import REGIONS, measure_halves
from mien.face import REASONS, Face, FrontalWarp
from mien.head import LOW_FRAME_RATE
from mien.video import Frame

GABOR = "gabor"  # the feature set of the frontal picture: Gabor magnitudes, with grey levels
NO_BODY = "no_body"
REASON_NAMES = (None, *REASONS, NO_BODY, LOW_FRAME_RATE)
REASON_FIELDS = ("pose_reason", "eyes_reason", "brows_reason", "mouth_reason")
WIDTHS = {
    GABOR: sum(sum(region.components) for region in REGIONS.values()),
    **{name: sum(count for *_, count in blocks) for name, blocks in BLOCKS.items()},
}
# Sides are those of the picture: side 0 is its left, and so the person's right.
_FIELDS: list[tuple] = [
    ("time_s", "<f8"),
    ("frame", "<i4"),
    ("track", "<i4"),
    ("yaw_deg", "<f2"),  # from the line of sight
    ("pitch_deg", "<f2"),
    ("roll_deg", "<f2"),
    ("outer_eye_px", "<f2"),
    ("opening", "<f2", (2,)),
    ("pose_reason", "u1"),
    ("eyes_reason", "u1", (2,)),
    ("brows_reason", "u1"),
    ("mouth_reason", "u1"),
]


def record_type(feature_sets: Iterable[str]) -> np.dtype:
    return np.dtype([*_FIELDS, *((name, "i1", (2, WIDTHS[name])) for name in feature_sets)])


RECORD_SETS = (GABOR, MESH)
RECORD, PICTURE_RECORD = record_type(RECORD_SETS), record_type([*RECORD_SETS, TRUNK])


def versions() -> dict[str, str]:
    """What each feature set means in this release. Stored features and models name theirs."""
    return {GABOR: basis().identity, **dict.fromkeys(BLOCKS, mesh_basis().identity)}


def steps_of(feature_set: str) -> np.ndarray:
    """What one step of each component's code is worth."""
    return basis().steps if feature_set == GABOR else mesh_basis().steps[feature_set]


def frontal_picture(frame: Frame, face: Face) -> np.ndarray:
    """The view that the regions are laid out on."""
    return _warp()(frame, face, pinned=True)


@cache
def _warp() -> FrontalWarp:
    return FrontalWarp(gabor.WIDTH, gabor.HEIGHT, mm_per_px=1.45, eye_row=40)


def describe(frame: Frame, face: Face, *, picture: bool = False) -> np.ndarray:
    """One `RECORD` or `PICTURE_RECORD`, as an array of length 1. Threads may call this at once."""
    reasons, code = face.reasons, REASON_NAMES.index
    record = (
        frame.time_s,
        frame.index,
        face.track,
        *face.pose.view_deg(),
        face.pose.angles_deg()[2],
        face.outer_eye_px,
        (face.right_eye_opening, face.left_eye_opening),
        code(reasons.pose),
        (code(reasons.right_eye), code(reasons.left_eye)),
        code(reasons.brows),
        code(reasons.mouth),
        basis().encode(measure_halves(frontal_picture(frame, face), face.landmarks_mm)),
        mesh_codes(face, MESH),
    )
    if picture:
        return np.array([(*record, mesh_codes(face, TRUNK))], PICTURE_RECORD)
    return np.array([record], RECORD)


def fields_of(records: np.ndarray) -> tuple[str, ...]:
    return records.dtype.names or ()


def with_fields(records: np.ndarray, added: Mapping[str, np.ndarray]) -> np.ndarray:
    """A copy of the records, with a field for each array."""
    return _packed({name: records[name] for name in fields_of(records)} | dict(added))


def alike(pieces: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each piece with only the fields that all of them have."""
    names = [
        n for own in pieces[:1] for n in fields_of(own) if all(n in fields_of(p) for p in pieces)
    ]
    return [_packed({name: piece[name] for name in names}) for piece in pieces]


def _packed(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    row = [(name, values.dtype, values.shape[1:]) for name, values in columns.items()]
    records = np.empty(len(columns["time_s"]), row)
    for name, values in columns.items():
        records[name] = values
    return records

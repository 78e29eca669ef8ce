"""The tables of a result, and what each column means."""

import re
from dataclasses import dataclass

import pyarrow as pa

FORMAT = 1


@dataclass(frozen=True)
class Column:
    """In a name, `{action}` or `{part}` stands for each facial action or body part."""

    name: str
    type: pa.DataType
    meaning: str


def text(name: str, meaning: str) -> Column:
    return Column(name, pa.string(), meaning)


def count(name: str, meaning: str) -> Column:
    return Column(name, pa.int64(), meaning)


def number(name: str, meaning: str) -> Column:
    return Column(name, pa.float64(), meaning)


_FRAME = (
    count("frame", "frame number in the whole recording, from 0"),
    number("time_s", "presentation time since the recording's first frame"),
)
_PERSON = text("person", "the same individual in every table; empty for the scene itself")
_ACTION = text("action", "what happened")
_BOX = (
    number("left_px", "left edge of the box, in pixels as a player shows them"),
    number("top_px", "top edge of the box"),
    number("width_px", "width of the box"),
    number("height_px", "height of the box"),
)

BOX = [column.name for column in _BOX]

TABLES: dict[str, tuple[Column, ...]] = {
    "events": (
        _PERSON,
        _ACTION,
        number("onset_s", "time of the event's first frame"),
        number("apex_s", "time of its strongest frame"),
        number("offset_s", "time of its last frame"),
        count("onset_frame", "its first frame"),
        count("apex_frame", "its strongest frame"),
        count("offset_frame", "its last frame, which belongs to it"),
        number("intensity", "the margin at the apex, where 1 is a typical training example's"),
        number("confidence", "how sure Mien is that it happened, 0 to 1"),
        number("duration_s", "from the onset to the end of the offset frame"),
        number("interval_s", "from the last such event's apex to this one's; empty over a gap"),
        number("amplitude", "share of the resting eye opening that the lids closed"),
        Column("partial", pa.bool_(), "whether a blink left the eyes partly open"),
        text("amplitude_reason", "why a blink has neither: too_small, or nearly_shut before it"),
        text("status", "machine, or what a reviewer did: accepted, moved or added"),
    ),
    "unobservable": (
        _PERSON,
        text("what", "an action, head_pose or movement"),
        number("start_s", "start of the span"),
        number("end_s", "end of the span, which doesn't belong to it"),
        text("reason", "why it could not be measured"),
    ),
    "summary": (
        _PERSON,
        _ACTION,
        count("count", "events; empty if there are none and none could have been seen"),
        number("observable_s", "seconds in which the action could have been seen"),
        number("rate_per_min", "events in observable time, for each observable minute"),
        number("mean_duration_s", "mean duration of the events"),
        number("total_duration_s", "time spent in the action"),
        count("count_unobservable", "events outside observable time, left out of the rate"),
    ),
    "frames": (*_FRAME, number("duration_s", "time until the next frame, or until a gap")),
    "faces": (
        *_FRAME,
        _PERSON,
        number("x_px", "centre of the face, from the left"),
        number("y_px", "centre of the face, from the top"),
        *_BOX,
        number("yaw_deg", "positive toward the image's left"),
        number("pitch_deg", "positive up"),
        number("roll_deg", "positive clockwise in the image"),
        number("x_mm", "head position to the camera's right, for a face of average size"),
        number("y_mm", "head position below the camera's axis"),
        number("z_mm", "head position away from the camera"),
        number("outer_eye_px", "distance between the outer eye corners"),
        number("left_eye_opening", "gap between the lids of the person's left eye"),
        number("right_eye_opening", "gap between the lids of the person's right eye"),
        number("focal_px", "the focal length behind the pose: given, fitted or the default"),
        number("{action}_score", "probability of the action in this frame"),
        text("pose_reason", "why the pose is empty"),
        text("eyes_reason", "why the eyes' values are empty"),
        text("brows_reason", "why the brows' values are empty"),
        text("mouth_reason", "why the mouth's values are empty"),
    ),
    "people": (
        *_FRAME,
        _PERSON,
        *_BOX,
        number("x_px", "centre of the body, from the left"),
        number("y_px", "centre of the body, from the top"),
        number("speed", "speed of the body's centre, in picture heights a second"),
        number("motion_energy", "share of the picture that the body changed in the last 0.1 s"),
        number("{part}_x_px", "centre of the body part, from the left"),
        number("{part}_y_px", "centre of the body part, from the top"),
        number("{part}_speed", "speed of the part's centre, in picture heights a second"),
        number("{part}_motion_energy", "the share of the picture that this part changed"),
        text("reason", "why movement is empty"),
    ),
    "regions": (
        *_FRAME,
        _PERSON,
        text("part", "head, torso, lower_arms or legs; empty if it is not a person's"),
        count("component", "the mixture component, which keeps its number over frames"),
        number("pixels", "area of the region"),
        number("x_px", "spatial mean, from the left"),
        number("y_px", "spatial mean, from the top"),
        number("var_x_px2", "spatial variance across"),
        number("cov_xy_px2", "spatial covariance"),
        number("var_y_px2", "spatial variance down"),
        number("colour_y", "mean luma"),
        number("colour_u", "mean blue difference"),
        number("colour_v", "mean red difference"),
    ),
    "zones": (
        *_FRAME,
        text("zone", "the zone's name in the settings"),
        number("motion_energy", "share of the picture that changed in the zone in the last 0.1 s"),
    ),
}


def arrow_schema(table: str) -> pa.Schema:
    """The columns that a table always has."""
    return pa.schema([(c.name, c.type) for c in TABLES[table] if "{" not in c.name])


def meaning(table: str, name: str) -> str:
    """What a column of a table means. Raises KeyError for one that isn't described."""
    for column in sorted(TABLES[table], key=lambda column: "{" in column.name):
        if re.fullmatch(re.sub(r"\{\w+\}", ".+", column.name), name):
            return column.meaning
    raise KeyError(f"{table}.{name}")


def as_markdown() -> str:
    """The manual's page of columns."""
    lines = ["# Columns", "", "`{action}` and `{part}` stand for each facial action and body part."]
    for table, columns in TABLES.items():
        lines += ["", f"## {table}", "", "| column | meaning |", "|---|---|"]
        lines += [f"| `{column.name}` | {column.meaning} |" for column in columns]
    return "\n".join(lines) + "\n"

"""Bodies: who is in view, where their joints are, and how much they move."""

from mien.pipeline.context import FrameMeasurer, Interpreting, Joining, Measuring
from mien.results import Coding
from mien.results.events import PRESENT, ZONE_PREFIX
from mien.results.schema import BOX, BOX_COLUMNS, FRAME, PERSON, count, number, text
from mien.signal import SIGNALS, Lane, Signal, Table

_PEOPLE = (
    *FRAME,
    PERSON,
    *BOX_COLUMNS,
    number("x_px", "centre of the body, from the left"),
    number("y_px", "centre of the body, from the top"),
    number("speed", "speed of the body's centre, in picture heights a second, net of the camera"),
    number("motion_energy", "share of the picture that the body changed in the last 0.1 s"),
    number("{part}_x_px", "centre of the body part, from the left"),
    number("{part}_y_px", "centre of the body part, from the top"),
    number("{part}_speed", "speed of the part's centre, in picture heights a second"),
    number("{part}_motion_energy", "the share of the picture that this part changed"),
    text("reason", "why movement is empty"),
    number("stature_px", "about how tall the person would be in the picture if they stood up"),
    number(
        "camera_dx_px", "how far the camera moved their place to the right since the last frame"
    ),
    number("camera_dy_px", "how far it moved their place down"),
)
_KEYPOINTS = (
    *FRAME,
    PERSON,
    number(
        "{joint}_x_px", "the joint, from the left; empty if it is hidden or outside the picture"
    ),
    number("{joint}_y_px", "the joint, from the top"),
    number("{joint}_confidence", "probability that the joint is in view"),
    text("reason", "why all joints are empty"),
)
_REGIONS = (
    *FRAME,
    PERSON,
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
)


def _measure(given: Measuring) -> FrameMeasurer:
    from mien.pipeline.measure.bodies import BodyMeasurer

    return BodyMeasurer(given)


def _join(given: Joining) -> None:
    from mien.pipeline.measure.bodies import join_bodies

    join_bodies(given)


def _interpret(recording: Interpreting) -> Coding:
    from mien.pipeline.interpret.people import write_people

    return write_people(recording)


SIGNALS.add(
    Signal(
        name="body",
        version=4,
        needs=("shots", "foreground"),
        uses=("face",),
        measure=_measure,
        join=_join,
        settings=("regions", "excluded"),
        interpret=_interpret,
        tables=(
            Table("people", _PEOPLE, shown="|".join([*BOX, "(.+_)?[xy]_px"])),
            Table("keypoints", _KEYPOINTS, shown=".+_[xy]_px"),
            Table("regions", _REGIONS, is_private=True),  # they can redraw a face
        ),
        lanes=(
            Lane("motion", "people", ("motion_energy",), "movement"),
            Lane("speed", "people", ("speed",), "movement"),
        ),
        events={PRESENT: "#8493a5", ZONE_PREFIX: "#7f9c2c"},
        measures=("movement",),
    )
)

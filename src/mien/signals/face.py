"""Faces: head pose, gaze, eye opening and facial actions."""

from mien.pipeline.context import FrameMeasurer, Interpreting, Joining, Measuring
from mien.results import Coding, Span, spans
from mien.results.events import PRESENT
from mien.results.schema import BOX, BOX_COLUMNS, FRAME, PERSON, number, text
from mien.signal import SIGNALS, Lane, Signal, Table

NO_FACE = "no_face"

_COLUMNS = (
    *FRAME,
    PERSON,
    number("x_px", "centre of the face, from the left"),
    number("y_px", "centre of the face, from the top"),
    *BOX_COLUMNS,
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
    number("gaze_yaw_deg", "where the eyes look, with the zero and sign of `yaw_deg`"),
    number("gaze_pitch_deg", "positive up; both are also empty while the eyes are shut"),
    number("look_at_camera_score", "probability that the eyes look into the camera"),
    number("expressivity", "mean intensity of the actions above this person's plainest look"),
    number("side_difference", "how far left and right differ above that look, summed over actions"),
    number("side_sum", "left plus right intensity above that look, summed over the same actions"),
    number("{action}_score", "probability of the action in this frame"),
    number("{action}_intensity", "how far it is above this person's rest; 1 is a typical example"),
    number("{action}_left", "the same for the person's left side; empty past 20° of turn"),
    number("{action}_right", "the same for their right side"),
    text("pose_reason", "why the pose is empty"),
    text("eyes_reason", "why the eyes' values are empty"),
    text("brows_reason", "why the brows' values are empty"),
    text("mouth_reason", "why the mouth's values are empty"),
)


def _measure(given: Measuring) -> FrameMeasurer:
    from mien.pipeline.interpret.faces import chosen_model
    from mien.pipeline.measure.faces import FaceMeasurer

    chosen_model(given.settings)  # a bad model or choice is refused before any video is decoded
    return FaceMeasurer(given)


def _join(given: Joining) -> None:
    from mien.pipeline.measure.faces import join_faces

    join_faces(given)


def _interpret(recording: Interpreting) -> Coding:
    from mien.pipeline.interpret.association import face_trails
    from mien.pipeline.interpret.faces import chosen_model, write_faces

    if "body" in recording.found:
        owned = recording.found["body"]
    else:
        owned = [(str(number), trail) for number, trail in enumerate(face_trails(recording), 1)]
    tracks_of = recording.run["face_tracks"] = {}
    for person, trail in owned:
        tracks_of.setdefault(person, []).extend(trail.tracks)
    coding, model = write_faces(recording, tracks_of), chosen_model(recording.settings)
    return coding + _without_face(recording, coding, model.with_events)


def _without_face(recording: Interpreting, faces: Coding, actions: list[str]) -> Coding:
    """Say so for each action wherever someone is present and their face was not found."""
    unseen = []
    for person in recording.coding.persons:
        present = map(recording.timeline.extent, recording.coding.events_of(person, PRESENT))
        found = ((span.start_s, span.end_s) for span in faces.spans_of(person, "head_pose"))
        missing = spans.subtract(present, found)
        unseen += [Span(person, w, *i, NO_FACE) for w in ("head_pose", *actions) for i in missing]
    return Coding(spans=unseen)


SIGNALS.add(
    Signal(
        name="face",
        version=4,
        needs=("shots",),
        after=("body",),
        measure=_measure,
        join=_join,
        settings=("focal_length_px",),
        reads_ahead=True,
        interpret=_interpret,
        # No column that describes the shape of a face reaches the report.
        tables=(Table("faces", _COLUMNS, shown="|".join([*BOX, ".+_score"])),),
        lanes=(
            Lane(
                "head",
                "faces",
                ("yaw_deg", "pitch_deg", "roll_deg"),
                "head_pose",
                unit="°",
                is_signed=True,
                colours=("#2fa97c", "#e2604f", "#2f8fdd"),
            ),
        ),
        measures=("head_pose",),
    )
)

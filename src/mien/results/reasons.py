"""Why something was not measured, in plain words. Tables hold the codes."""

from collections import Counter
from collections.abc import Iterable

from mien.phrases import listed
from mien.results.events import NOT_IN_VIEW, Coding, Span
from mien.results.spans import SLIVER_S

SENTENCES = {
    NOT_IN_VIEW: "The person was not in view.",
    "not_reviewed": "Nobody has coded this time by hand.",
    # The recording
    "damaged": "The video is damaged here.",
    "no_picture": "The video has no picture here.",
    "frozen": "The picture was frozen.",
    "light_change": "A flash or a change of light spoilt the picture.",
    "camera_move": "The camera moved.",
    "no_background": "Someone filled the picture, so camera motion could not be told from theirs.",
    # Faces
    "no_face": "No face was found.",
    "cut_off": "That part was outside the picture.",
    "turned_away": "The head was turned too far from the camera.",
    "covered": "Something hid that part of the face, such as a hand, hair, dark glasses or glare.",
    "too_small": "The face was too small in the picture.",
    "too_dark": "The face was too dark.",
    "blurred": "The picture of the face was too blurred or too compressed.",
    # Bodies
    "no_body": "No body was found.",
    "hidden": "The person was hidden.",
    "overlapping": "The person overlapped someone else in the picture.",
    "touching": "The person overlapped someone else in the picture.",  # as format 1 names it
    "first_frame": "There was no earlier frame to compare with.",
    "hands_unseen": "No wrist was in view.",
    # Heads and gaze
    "gaze_unseen": "The direction of gaze could not be seen.",
    "partner_unseen": "The face of the other person was not found.",
    "other_tile": "The two were in different tiles of the picture.",
    "low_frame_rate": "The video has too few frames a second.",
    "tracking_lost": "The head could not be followed from frame to frame.",
    # Speech
    "no_sound": "The recording has no sound here.",
    "unclear_speaker": "The lips moved during a voice, but not in time with it.",
    "one_channel": "Two voices at once can be told apart only on a channel each.",
    # Measures
    "not_measured": "It was not measured in this recording.",
    "too_short": "There was too little time to measure it in.",
    "no_expression": "The face showed too little expression.",
    "no_turns": "No turn was taken.",
    "no_pauses": "No turn had a pause.",
    "not_speaking": "The person did not speak.",
    "not_listening": "The person did not listen to anyone.",
    "no_variation": "One of the two did not move or smile at all.",
    "not_together": "The two could not be observed at the same time.",
    "no_clear_lag": "No lag stood out from chance.",
}


def sentence(reason: str) -> str:
    """A reason's code as a sentence. One that is in words already only gets their form."""
    words = reason.replace("_", " ").rstrip(".")
    return SENTENCES.get(reason) or f"{words[:1].upper()}{words[1:]}."


def lost_seconds(spans: Iterable[Span]) -> list[tuple[str, float]]:
    """For each reason but absence, the seconds that it cost; the largest first."""
    seconds: Counter[str] = Counter()
    for span in spans:
        if span.reason not in (None, NOT_IN_VIEW):
            seconds.update({span.reason: span.end_s - span.start_s})
    return list(seconds.most_common())


def losses(coding: Coding, least_share: float = 0.1) -> list[str]:
    """A line for each person and reason that cost over `least_share` of their time in view."""
    grouped: dict[tuple[str | None, str, int], list[str]] = {}
    for person, what in coding.subjects:
        own = [span for span in coding.spans_of(person, what) if span.reason != NOT_IN_VIEW]
        in_view_s = sum(span.end_s - span.start_s for span in own)
        for reason, lost_s in lost_seconds(own):
            if lost_s > least_share * in_view_s:
                # Actions of one region lose much the same time, and share a line.
                is_whole = lost_s > in_view_s - SLIVER_S
                percent = 100 if is_whole else min(5 * round(20 * lost_s / in_view_s), 95)
                grouped.setdefault((person, reason, percent), []).append(what.replace("_", " "))
    return [
        f"{'The scene' if person is None else f'Person {person}'}: {listed(whats, 4)} could not be "
        f"measured {'at all' if percent == 100 else f'for about {percent}% of the time'}. "
        f"{sentence(reason)}"
        for (person, reason, percent), whats in grouped.items()
    ]

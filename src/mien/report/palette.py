"""One colour for each person and action, the same in the page, in videos and in plots."""

from itertools import cycle

from mien.results import Coding
from mien.results.events import PRESENT

# Mid tones, which show on white, on black and over a picture. Names always go with them.
_PERSONS = ("#2f8fdd", "#ee8a26", "#2fa97c", "#d864a4", "#9579e0", "#b5a021", "#22aebf", "#e2604f")
_ACTIONS = {
    PRESENT: "#8493a5",
    "blink": "#3585d0",
    "eyes_closed": "#8a70d6",
    "brow_raise": "#199e82",
    "brow_lower": "#d95f3b",
    "smile": "#d69a0e",
}
_OTHER_ACTIONS = ("#cc62a0", "#1fa2b8", "#7f9c2c", "#a9794f")

# Also the colours of the axes that each angle turns about.
ANGLES = {"yaw_deg": "#2fa97c", "pitch_deg": "#e2604f", "roll_deg": "#2f8fdd"}


def person_colours(coding: Coding) -> dict[str, str]:
    return dict(zip(coding.persons, cycle(_PERSONS)))


def action_colours(coding: Coding) -> dict[str, str]:
    """In the order in which actions are shown."""
    own = {action: colour for action, colour in _ACTIONS.items() if action in coding.actions}
    return own | dict(zip([a for a in coding.actions if a not in own], cycle(_OTHER_ACTIONS)))

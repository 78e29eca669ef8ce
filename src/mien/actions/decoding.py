"""From one person's trace to their rest baselines, and then to scores, intensities and events."""

from collections.abc import Container, Mapping
from typing import NamedTuple

import numpy as np

from mien.actions.detectors import blinks
from mien.actions.detectors.baseline import Rest, find_rest, named_rest
from mien.actions.detectors.blinks import BLINK, EYES_CLOSED, WINK
from mien.actions.detectors.sustained import LONGEST_DIP_S, SMOOTHING_S, SustainedDetector
from mien.actions.features.record import REASON_NAMES
from mien.actions.filters import Episode, Side, unbroken, window_mean
from mien.actions.model import Model
from mien.actions.trace import trace_of
from mien.face.face import LIGHT_CHANGE, TURNED_AWAY
from mien.head import LOW_FRAME_RATE
from mien.results import Event
from mien.results.series import runs
from mien.results.spans import Interval

# An event is one-sided if the weaker side has under this share of the stronger one's intensity.
WEAKER_SHARE = 0.3
# Light and noise make sides differ by up to this share of a typical action. What is over that is
# a movement of one side, and counts though the other side's stillness would halve it.
USUAL_ASYMMETRY = 0.25
USUAL_MOUTH_ASYMMETRY = 0.6  # lips and jaw also shift sideways as a whole
SHORTEST_ONE_SIDED_S = 0.45  # speech and grimaces pull the mouth aside for less
# An event that lies wholly this near to a flash or a change of light may be made by it.
LIGHT_REACH_S = 0.6
# Falling lids pass through the look of these, so an event with this share in blinks is none.
NARROWING, _MOST_LIDS_DOWN = frozenset({"squint", "cheek_raise"}), 0.4
_BELOW_HALF = 0.499


class Decoded(NamedTuple):
    """`columns` are those of `faces.parquet`, NaN where an action can't be seen, and `reasons` say
    why for each action with events, as places in `REASON_NAMES`.

    A score is at least 0.5 in the frames of its action's events, and below that in all others.
    """

    columns: dict[str, np.ndarray]
    reasons: dict[str, np.ndarray]
    events: list[Event]
    lids_down: np.ndarray
    """The frames of blinks, winks and closures."""


class _Course(NamedTuple):
    """One action over a trace. `values` has `score`, `intensity`, and any `left` and `right`."""

    values: dict[str, np.ndarray]
    reasons: np.ndarray
    episodes: list[Episode]


def rest_of(trace: np.ndarray, model: Model, span_s: Interval | None = None) -> dict[str, Rest]:
    """The baseline of each sustained action: from the resting span, if one is named, or else found.

    An action whose region is never seen, or is not seen in that span, is left out.
    """
    times_s = trace["time_s"]
    named = (span_s[0] <= times_s) & (times_s <= span_s[1]) if span_s else True
    rests: dict[str, Rest] = {}
    for action, detector in model.sustained.items():
        columns = [model.classifiers.index(c) for c in (detector.classifier, *detector.rivals)]
        seen = np.flatnonzero((trace["reason"][:, columns[0]] == 0) & named)
        if not len(seen):
            continue
        still, change = (trace[name][seen[:, None], columns] for name in ("still", "change"))
        views_deg, asymmetry = trace["view_deg"][seen], trace["asymmetry"][seen, columns[0]]
        if span_s:
            rests[action] = named_rest(views_deg, still[:, 0], change[:, 0], asymmetry)
        else:
            rests[action] = find_rest(
                times_s[seen], views_deg, still, change, asymmetry, detector.rest_tilt
            )
    return rests


def decode(
    trace: np.ndarray,
    model: Model,
    rests: Mapping[str, Rest],
    *,
    longest_blink_s: float = blinks.LONGEST_BLINK_S,
    person: str | None = None,
    only: Container[str] | None = None,
) -> Decoded:
    """`rests` must have each sustained action that the trace ever shows the region of."""
    times_s = np.ascontiguousarray(trace["time_s"])
    courses = {
        action: _course(trace, times_s, model, action, rests)
        for action in model.detectors
        if only is None or action in only
    }
    if BLINK in courses:
        courses |= _lids(trace, times_s, courses, longest_blink_s, winks=model.finds_winks)
    lids_down = _covered(
        len(trace), [e for a in blinks.LID_ACTIONS if a in courses for e in courses[a].episodes]
    )
    for action in NARROWING & model.built_in & courses.keys():
        own = courses[action]
        kept = [
            e for e in own.episodes if lids_down[e.onset : e.offset + 1].mean() < _MOST_LIDS_DOWN
        ]
        courses[action] = own._replace(episodes=kept)
    decoded = Decoded({}, {}, [], lids_down)
    for action in (action for action in model.actions if action in courses):
        values, reasons, episodes = courses[action]
        if model.has_events(action):
            decoded.reasons[action] = reasons
            episodes = _steadily_lit(times_s, reasons, episodes)
            values["score"] = _agreeing(values["score"], episodes)
        decoded.columns.update({f"{action}_{name}": own for name, own in values.items()})
        decoded.events.extend(_event(trace, times_s, action, each, person) for each in episodes)
    return decoded


def events_in(records: np.ndarray, model: Model) -> list[Event]:
    """The events in one person's records, under the default settings."""
    trace = trace_of([records], model)
    return decode(trace, model, rest_of(trace, model)).events


def _course(
    trace: np.ndarray, times_s: np.ndarray, model: Model, action: str, rests: Mapping[str, Rest]
) -> _Course:
    detector = model.detectors[action]
    column = model.classifiers.index(detector.classifier)
    is_sided = detector.classifier.asymmetry is not None and isinstance(detector, SustainedDetector)
    names = ("score", "intensity", *(("left", "right") if is_sided else ()))
    values = {name: np.full(len(trace), np.nan, np.float32) for name in names}
    reasons, episodes = trace["reason"][:, column], []
    if action == BLINK:
        too_slow = (reasons == 0) & blinks.too_slow(times_s)
        reasons = np.where(too_slow, REASON_NAMES.index(LOW_FRAME_RATE), reasons)
    # A short loss of view is bridged, but not one in which the light changed.
    stretches = trace["track"] + np.cumsum(reasons == REASON_NAMES.index(LIGHT_CHANGE))
    for rows in unbroken(times_s, reasons == 0, stretches):
        own_s, change = times_s[rows], trace["change"][rows, column]
        if isinstance(detector, SustainedDetector):
            rest = rests[action]
            levels = detector.levels(own_s, trace["view_deg"][rows], change, rest)
            if is_sided:
                gaps = _smoothed(own_s, trace["asymmetry"][rows, column] - rest.asymmetry)
                for side, sign in (("left", 0.5), ("right", -0.5)):
                    values[side][rows] = np.maximum(levels + sign * gaps, 0) / detector.typical
                is_mouth = detector.classifier.view.region == "mouth"
                usual = (USUAL_MOUTH_ASYMMETRY if is_mouth else USUAL_ASYMMETRY) * detector.typical
                levels = levels + _one_sided_part(own_s, levels, gaps, usual)
            # Between two blinks, lids that look down would pass for a dip in one closure.
            dip_s = 0.0 if action == EYES_CLOSED else LONGEST_DIP_S
            scores, found = detector.decode(
                own_s, levels, rest, events=model.has_events(action), longest_dip_s=dip_s
            )
            intensities = np.maximum(levels, 0) / detector.typical
        else:
            intensities = detector.intensities(own_s, change)
            scores, found = detector.decode(own_s, change)
        values["score"][rows], values["intensity"][rows] = scores, intensities
        for each in found:
            onset, apex, offset = rows[list(each[:3])].tolist()
            side_of_event = _side(values, slice(onset, offset + 1)) if is_sided else None
            episodes.append(Episode(onset, apex, offset, *each[3:5], side_of_event))
    return _Course(values, reasons, episodes)


def _smoothed(times_s: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A value beside a NaN becomes NaN too."""
    unknown = np.isnan(values)
    both = np.column_stack([np.where(unknown, 0, values), unknown])
    means, missing = window_mean(times_s, both, 2 * SMOOTHING_S, 2 * SMOOTHING_S).T
    return np.where(missing > 0, np.nan, means)


def _one_sided_part(
    times_s: np.ndarray, levels: np.ndarray, gaps: np.ndarray, usual_gap: float
) -> np.ndarray:
    """What takes the mean of both sides toward the stronger one. It at most doubles the level."""
    gaps = np.abs(np.nan_to_num(gaps))
    part, lasting = np.minimum.reduce([gaps - usual_gap, gaps / 2, levels]), np.zeros(len(gaps))
    for start, stop in runs(part > 0):
        if times_s[stop - 1] - times_s[start] >= SHORTEST_ONE_SIDED_S:
            lasting[start:stop] = part[start:stop]
    return lasting


def _side(values: Mapping[str, np.ndarray], during: slice) -> Side | None:
    """None also if the sides could be compared in under half of the event."""
    left, right = values["left"][during], values["right"][during]
    if np.isnan(left).mean() > 0.5:
        return None
    left, right = np.nansum(left), np.nansum(right)
    if right < WEAKER_SHARE * left:
        return "left"
    return "right" if left < WEAKER_SHARE * right else None


def _lids(
    trace: np.ndarray,
    times_s: np.ndarray,
    courses: Mapping[str, _Course],
    longest_blink_s: float,
    *,
    winks: bool,
) -> dict[str, _Course]:
    """Code each fall of the lids once: as a blink, a wink or a closure."""
    values, reasons, falls = courses[BLINK]
    falls = [fall for fall in falls if blinks.lids_close(times_s, trace["opening"], fall)]
    settled = {}
    if winks:
        falls = [f._replace(side=_winking_side(trace, times_s, courses, f)) for f in falls]
        one_sided, falls = [f for f in falls if f.side], [f for f in falls if not f.side]
    if EYES_CLOSED in courses:
        closed = courses[EYES_CLOSED]
        # Models of format 1, which find no winks, keep the rule that they were made with.
        openings = trace["opening"] if winks else None
        falls, closures = blinks.settle(times_s, falls, closed.episodes, longest_blink_s, openings)
        settled[EYES_CLOSED] = closed._replace(episodes=closures)
    if winks:
        settled[WINK] = _winks(trace, courses[BLINK], one_sided, settled.get(EYES_CLOSED))
    return settled | {BLINK: _Course(values, reasons, falls)}


def _winking_side(
    trace: np.ndarray, times_s: np.ndarray, courses: Mapping[str, _Course], fall: Episode
) -> Side | None:
    """The landmarks name the eye, and the picture must agree if closures have sides."""
    side = blinks.winking_side(times_s, trace["openings"], fall)
    if side and EYES_CLOSED in courses and side in (values := courses[EYES_CLOSED].values):
        return side if _side(values, slice(fall.apex, fall.apex + 1)) == side else None
    return side


def _winks(
    trace: np.ndarray, blink: _Course, found: list[Episode], closed: _Course | None
) -> _Course:
    """They can be seen where blinks can and the eyes can be compared."""
    shut = _covered(len(trace), closed.episodes if closed else [])
    found = [wink for wink in found if not shut[wink.apex]]
    during = _covered(len(trace), found)
    uncompared = np.isnan(trace["openings"][:, 0]) & (blink.reasons == 0)
    reasons = np.where(uncompared, REASON_NAMES.index(TURNED_AWAY), blink.reasons)
    values = {n: np.where(reasons == 0, own * during, np.nan) for n, own in blink.values.items()}
    return _Course(values, reasons, found)


def _covered(frames: int, episodes: list[Episode]) -> np.ndarray:
    covered = np.zeros(frames, bool)
    for episode in episodes:
        covered[episode.onset : episode.offset + 1] = True
    return covered


def _steadily_lit(
    times_s: np.ndarray, reasons: np.ndarray, episodes: list[Episode]
) -> list[Episode]:
    """Without those that begin and end right beside a change of light, and touch it."""
    lit = np.flatnonzero(reasons == REASON_NAMES.index(LIGHT_CHANGE))
    if not len(lit):
        return episodes

    def is_suspect(episode: Episode) -> bool:
        first, stop = lit.searchsorted([episode.onset - 1, episode.offset + 2])
        if first == stop:
            return False
        before_s = times_s[lit[first]] - times_s[episode.onset]
        return max(before_s, times_s[episode.offset] - times_s[lit[stop - 1]]) < LIGHT_REACH_S

    return [episode for episode in episodes if not is_suspect(episode)]


def _agreeing(scores: np.ndarray, episodes: list[Episode]) -> np.ndarray:
    agreeing = np.minimum(scores, _BELOW_HALF)
    for episode in episodes:
        during = slice(episode.onset, episode.offset + 1)
        agreeing[during] = np.maximum(scores[during], 0.5)
    return agreeing


def _event(
    trace: np.ndarray, times_s: np.ndarray, action: str, episode: Episode, person: str | None
) -> Event:
    depth = blinks.Depth()
    if action == BLINK:
        size_px = trace["outer_eye_px"][episode.apex]
        depth = blinks.depth(times_s, trace["opening"], episode, size_px)
    onset_s, apex_s, offset_s = times_s[list(episode[:3])].tolist()
    return Event(
        person,
        action,
        onset_s,
        apex_s,
        offset_s,
        intensity=episode.intensity,
        confidence=episode.confidence,
        side=episode.side,
        **depth._asdict(),
    )

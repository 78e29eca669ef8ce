"""The shipped detectors, on margins whose events are known exactly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.actions import Model
from mien.actions.decoding import decode, rest_of
from mien.actions.detectors import blinks
from mien.actions.detectors.baseline import Rest
from mien.actions.features.record import REASON_NAMES
from mien.actions.filters import Episode, above
from mien.actions.trace import trace_of
from synthetic.animated_face import Move

MODEL = Model.load().chosen(["blink", "eyes_closed", "wink", "brow_raise", "brow_lower", "smile"])
COLUMNS = list(MODEL.detectors)
RATES = [10, 12.5, 25, 30, 60, 120, 240]
# What a full movement adds to the margins of the actions that it shows in.
GAINS = {
    "lids": {"blink": 3.0, "eyes_closed": 2.6},
    "gaze_down": {"blink": 1.3, "eyes_closed": 0.8},
    "brow_raise": {"brow_raise": 2.0, "brow_lower": -1.5},
    "brow_lower": {"brow_lower": 2.0, "brow_raise": -1.0},
    "smile": {"smile": 3.6},
}


def made_trace(moves, duration_s, fps, noise=0.04, seed=0):
    model, rng = MODEL, np.random.default_rng(seed)
    trace = np.zeros(round(duration_s * fps), trace_of([], model).dtype)
    trace["frame"] = np.arange(len(trace))
    trace["time_s"], trace["opening"] = trace["frame"] / fps, 0.3
    trace["outer_eye_px"] = 100
    for move in moves:
        amounts = np.array([move.at(time_s) for time_s in trace["time_s"]])
        for action, gain in GAINS[move.part].items():
            trace["change"][:, COLUMNS.index(action)] += gain * amounts
        trace["opening"] -= {"lids": 0.25, "gaze_down": 0.12}.get(move.part, 0) * amounts
    trace["change"] += rng.normal(0, noise, trace["change"].shape)
    trace["openings"], trace["still"] = trace["opening"][:, None], trace["change"] - 1.7
    trace["change"] += rng.normal(0, 3, len(model.classifiers))  # each person has their own level
    return trace


def decoded(trace, span_s=None, **settings):
    return decode(trace, MODEL, rest_of(trace, MODEL, span_s), **settings)


def actions_in(trace, **settings):
    return [e.action for e in sorted(decoded(trace, **settings).events, key=lambda e: e.onset_s)]


def blink(onset_s, length_s=0.25, amplitude=1.0):
    return Move("lids", onset_s, onset_s + length_s, amplitude, 0.05, 0.09)


@pytest.mark.parametrize("fps", RATES)
def test_each_movement_is_one_event_with_its_own_ends(fps):
    script = [
        ("blink", blink(1.02)),
        ("blink", blink(2.52, 0.6)),
        ("eyes_closed", blink(4.02, 3.0)),
        ("brow_raise", Move("brow_raise", 8.02, 9.02, 1, 0.2, 0.2)),
        ("brow_lower", Move("brow_lower", 10.02, 12.02, 1, 0.2, 0.2)),
        ("smile", Move("smile", 13.02, 15.02, 1, 0.3, 0.3)),
    ]
    events = decoded(made_trace([move for _, move in script], 17, fps)).events
    events.sort(key=lambda event: event.onset_s)
    assert [event.action for event in events] == [action for action, _ in script]
    for event, (_, move) in zip(events, script, strict=True):
        # Speech lifts the lip corners a little, so a smile counts from halfway up its ramp.
        slack_s = 0.1 + (move.rise_s / 2 if event.action == "smile" else 0)
        assert (event.onset_s, event.offset_s) == pytest.approx(move[1:3], abs=slack_s + 0.75 / fps)
        assert event.onset_s <= event.apex_s <= event.offset_s


@pytest.mark.parametrize("fps", RATES[2:])
def test_a_long_flutter_is_blinks_and_no_closure(fps):
    flutter = [blink(1 + 0.25 * number, 0.2) for number in range(7)]
    assert actions_in(made_trace(flutter, 8, fps)) == ["blink"] * 7


@pytest.mark.parametrize("fps", RATES[2:])
def test_a_half_blink_counts_and_says_so(fps):
    full, half = decoded(made_trace([blink(2), blink(4, amplitude=0.5)], 6, fps)).events
    assert (full.partial, half.partial) == (False, True)
    assert (full.amplitude, half.amplitude) == pytest.approx((1, 0.5), abs=0.05)
    assert half.intensity == pytest.approx(full.intensity / 2, rel=0.15)


@pytest.mark.parametrize("length_s", [0.8, 1.5, 5.0])
def test_looking_down_is_neither_blink_nor_closure(length_s):
    glance = Move("gaze_down", 2, 2 + length_s)
    assert actions_in(made_trace([glance], 12, 30)) == []
    assert actions_in(made_trace([glance, blink(2 + length_s / 2, 0.2, 0.55)], 12, 30)) == ["blink"]


@pytest.mark.parametrize(
    ("length_s", "longest_s", "action"),
    [
        (0.7, 0.5, "eyes_closed"),
        (0.9, 1.0, "blink"),
        (1.2, 1.0, "eyes_closed"),
        (1.6, 2.0, "blink"),
        (2.6, 3.0, "blink"),
        (0.25, 0.5, "blink"),
    ],
)
def test_the_cut_off_between_blink_and_closure_can_be_set(length_s, longest_s, action):
    trace = made_trace([blink(3, length_s)], 12, 30)
    assert actions_in(trace, longest_blink_s=longest_s) == [action]


@pytest.mark.parametrize("part", ["brow_raise", "brow_lower", "smile", "lids"])
def test_rest_survives_an_action_held_for_most_of_the_clip(part):
    (event,) = decoded(made_trace([Move(part, 1, 19)], 20, 25)).events
    assert event.action == {"lids": "eyes_closed"}.get(part, part)
    assert (event.onset_s, event.offset_s) == pytest.approx((1, 19), abs=0.1)


def test_an_action_with_no_rest_at_all_is_found_with_less_confidence():
    (always,) = decoded(made_trace([Move("smile", -1, 11)], 10, 25)).events
    (seen,) = decoded(made_trace([Move("smile", 3, 7)], 10, 25)).events
    assert (always.action, always.onset_s, always.offset_s) == ("smile", 0, 9.96)
    assert 0.5 < always.confidence < seen.confidence


@pytest.mark.parametrize("look", np.arange(-2, 2.5, 0.25))
def test_a_face_that_nearly_shows_an_action_at_rest_has_no_events_from_small_moves(look):
    """However the rest looks, a blink-sized nudge to the margin neither starts nor ends one."""
    nudges = [Move("smile", 2, 3, 0.08), Move("smile", 6, 7, -0.08)]
    trace = made_trace(nudges, 12, 25, noise=0.02)
    trace["still"][:, COLUMNS.index("smile")] += 1.7 + look
    assert [(e.onset_s, e.offset_s) for e in decoded(trace).events] in ([], [(0, 11.96)])


def test_a_named_resting_span_overrules_what_would_be_found():
    trace = made_trace([Move("brow_raise", 5, 11)], 10, 25)
    assert actions_in(trace) == ["brow_raise"]
    assert actions_in(trace, span_s=(6, 9)) == ["brow_lower"]


def test_nothing_is_coded_where_the_face_cannot_be_seen():
    trace = made_trace([Move("smile", 2, 8), blink(5)], 12, 25)
    hidden = (trace["time_s"] >= 4) & (trace["time_s"] < 6)
    trace["reason"][hidden] = 1
    columns, _, events, _ = decoded(trace)
    assert all((np.isnan(values) == hidden).all() for values in columns.values())
    assert [(e.action, round(e.onset_s), round(e.offset_s)) for e in events] == [
        ("smile", 2, 4),
        ("smile", 6, 8),
    ]


@given(st.integers(0, 10_000), st.sampled_from(RATES), st.integers(1, 400))
def test_scores_and_events_never_disagree(seed, fps, count):
    rng = np.random.default_rng(seed)
    trace = made_trace([], count / fps, fps)
    trace["change"] = trace["still"] = rng.normal(0, 0.5, trace["change"].shape).cumsum(0)
    trace["reason"] = rng.random((count, 1)) < 0.05
    columns, reasons, events, _ = decoded(trace)
    for action in MODEL.actions:
        covering = np.zeros(count, int)
        for event in events:
            assert event.onset_s <= event.apex_s <= event.offset_s and 0.5 <= event.confidence <= 1
            during = (event.onset_s <= trace["time_s"]) & (trace["time_s"] <= event.offset_s)
            covering += during & (event.action == action)
        seen = reasons[action] == 0
        assert covering.max() <= 1
        assert ((columns[f"{action}_score"][seen] >= 0.5) == (covering[seen] == 1)).all()


def test_no_amplitude_is_given_for_lids_that_were_not_apart():
    depth = blinks.depth(np.arange(10) / 25, np.full(10, 0.08), Episode(4, 5, 6, 1, 1), 100)
    assert depth == (None, None, "nearly_shut")


def test_eyes_that_open_wide_dont_blink():
    trace = made_trace([blink(2)], 4, 25)
    trace["opening"] = 0.6 - trace["opening"]
    assert actions_in(trace) == []


def test_a_blink_in_a_small_face_counts_but_has_no_amplitude():
    trace = made_trace([blink(2)], 4, 25)
    trace["outer_eye_px"] = 50
    (event,) = decoded(trace).events
    assert (event.amplitude, event.partial, event.amplitude_reason) == (None, None, "too_small")


def test_no_event_spans_a_cut():
    trace = made_trace([Move("smile", 2, 8)], 12, 25)
    trace["track"] = trace["time_s"] >= 5
    assert [(round(e.onset_s), round(e.offset_s)) for e in decoded(trace).events] == [
        (2, 5),
        (5, 8),
    ]


def test_a_flash_makes_no_event_and_ends_none_for_good():
    trace = made_trace(
        [Move("smile", 1, 7), Move("brow_lower", 3.6, 4.6), blink(4.1), blink(9)], 12, 25
    )
    trace["reason"][np.abs(trace["time_s"] - 4.05) < 0.08] = REASON_NAMES.index("light_change")
    assert actions_in(trace) == ["smile", "smile", "blink"]


def test_blinks_are_unobservable_at_five_frames_a_second():
    columns, reasons, events, _ = decoded(made_trace([blink(2), Move("smile", 3, 5)], 8, 5))
    assert {REASON_NAMES[code] for code in reasons["blink"]} == {"low_frame_rate"}
    assert np.isnan(columns["blink_score"]).all() and [e.action for e in events] == ["smile"]


def test_intensity_is_zero_at_rest_and_follows_the_movement():
    moves = [Move("smile", 2, 3, 0.3), Move("smile", 5, 6, 0.9)]
    rest, slight, full = decoded(made_trace(moves, 8, 10, noise=0)).columns["smile_intensity"][
        [10, 25, 55]
    ]
    assert rest < 0.02 and full == pytest.approx(3 * slight, rel=0.05)


@pytest.mark.parametrize("fps", [15, 30])
@pytest.mark.parametrize(("dip", "count"), [(0.8, 1), (0.2, 2)])
def test_only_a_deep_dip_parts_an_action_in_two(fps, dip, count):
    smile = MODEL.sustained["smile"]
    times_s, rest = np.arange(6 * fps) / fps, Rest(0.0, smile.ceiling, np.zeros(2))
    levels = np.interp(times_s, [0.8, 1, 2, 2.2, 2.8, 3, 4, 4.2], [0, 2, 2, dip, dip, 2, 2, 0])
    assert len(smile.decode(times_s, smile.threshold * levels, rest)[1]) == count


def test_brief_actions_are_counted_alike_at_half_the_frame_rate():
    smile, counts = MODEL.sustained["smile"], []
    for fps in (30, 15):
        times_s, rest = np.arange(400 * fps) / fps, Rest(0.0, smile.ceiling, np.zeros(2))
        widths_s = np.linspace(0.04, 0.14, 200)[(times_s // 2.013).astype(int)]
        levels = 2 * smile.threshold * np.exp(-0.5 * ((times_s % 2.013 - 1) / widths_s) ** 2)
        counts.append(len(smile.decode(times_s, levels, rest)[1]))
    assert 50 < counts[0] < 180
    assert counts[1] == pytest.approx(counts[0], rel=0.04)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_the_times_above_a_level_hold_just_the_samples_above_it(values):
    values, times_s = np.round(values, 1), np.arange(len(values), dtype=float)
    found = above(times_s, values, 0.55)
    inside = ((found[:, :1] <= times_s) & (times_s <= found[:, 1:])).any(axis=0)
    assert (inside == (values > 0.55)).all()
    inner_s = found[(found > 0) & (found < times_s[-1])]
    assert np.interp(inner_s, times_s, values) == pytest.approx(0.55)
